/* An instance is named after a function only if that function's `prototype` is in the instance's chain. */
#include "user/symbols/runtime/v8/objects.h"

#define MOST_ANCESTORS 8
#define MOST_TRANSITIONS 256
#define MOST_MEMBER_WORDS 1024
#define LONGEST_NAME 100

/* A scope with more variables has a table in place of their names. */
#define MOST_LISTED_LOCALS 74

static uint64_t field_of(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t word;

	(void)v8_read(heap, object, offset, &word, sizeof(word));
	return word;
}

/* A gap if it is no object. */
static struct v8_shape shape_of(struct v8_heap *heap, uint64_t object)
{
	const struct v8_shape *shape = v8_shape(heap, field_of(heap, object, 0));

	return shape ? *shape : (struct v8_shape){.kind = V8_GAP};
}

static bool copy_text(struct v8_heap *heap, uint64_t string, char *name, size_t size)
{
	struct v8_shape shape = shape_of(heap, string);
	unsigned char units[2 * LONGEST_NAME];

	if (shape.kind == V8_TEXT && (shape.type & V8_STRING_FORM) == V8_STRING_THIN) {
		string = field_of(heap, string, V8_STRING_FIRST);
		shape = shape_of(heap, string);
	}

	size_t width = shape.type & V8_STRING_ONE_BYTE ? 1 : 2;
	size_t bytes = smaller(field_of(heap, string, V8_ARRAY_LENGTH) >> 32, LONGEST_NAME) * width;

	if (shape.kind == V8_TEXT && (shape.type & V8_STRING_FORM) == V8_STRING_SEQUENTIAL &&
	    v8_read(heap, string, V8_ARRAY_DATA, units, bytes))
		text_of_part(name, size, &(struct routine_part){units, bytes, width});
	return name[0];
}

/* A compiled function's scope lists its name after its variables. */
static bool name_function(struct v8_heap *heap, uint64_t function, char *name, size_t size)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t scope =
		field_of(heap, field_of(heap, function, layout->function_shared), layout->shared_name);

	if (shape_of(heap, scope).type != layout->scope_type)
		return copy_text(heap, scope, name, size);

	uint64_t locals = field_of(heap, scope, (1ULL + V8_SCOPE_LOCAL_COUNT) * V8_WORD) >> 32;
	uint64_t index = layout->scope_first_local + locals + (locals > MOST_LISTED_LOCALS ? 1 : locals);

	return copy_text(heap, field_of(heap, scope, (1 + index) * V8_WORD), name, size);
}

static bool constructs(struct v8_heap *heap, uint64_t function, uint64_t prototype)
{
	struct v8_shape shape = shape_of(heap, function);

	if (shape.kind != V8_CLOSURE || shape.size <= V8_FUNCTION_PROTOTYPE)
		return false;

	uint64_t own = field_of(heap, function, V8_FUNCTION_PROTOTYPE);

	return own == prototype ||
	       (shape_of(heap, own).kind == V8_SHAPE && field_of(heap, own, V8_MAP_PROTOTYPE) == prototype);
}

/* For an instance of a derived class, it is the base class. */
static uint64_t constructor_in_map(struct v8_heap *heap, uint64_t map)
{
	for (int i = 0; i < MOST_TRANSITIONS && shape_of(heap, map).kind == V8_SHAPE; i++)
		map = field_of(heap, map, V8_MAP_CONSTRUCTOR);
	return map;
}

static uint64_t constructor_among(struct v8_heap *heap, uint64_t holder, uint64_t prototype)
{
	const size_t few_descriptors = 32;
	struct v8_shape shape = shape_of(heap, holder);
	struct v8_size size = v8_size_of(heap, &shape, field_of(heap, holder, V8_WORD));
	size_t count = size.may_be_more ? few_descriptors : smaller(size.bytes / V8_WORD, MOST_MEMBER_WORDS);
	uint64_t words[MOST_MEMBER_WORDS];

	if (shape.kind == V8_GAP || !v8_read(heap, holder, 0, words, count * V8_WORD))
		return 0;
	for (size_t i = 1; i < count; i++)
		if (words[i] != words[i - 1] && constructs(heap, words[i], prototype))
			return words[i];
	return 0;
}

/* The value of its `constructor` property is in one of three places. */
static uint64_t constructor_of(struct v8_heap *heap, uint64_t prototype)
{
	const uint64_t holders[] = {field_of(heap, field_of(heap, prototype, 0), V8_MAP_DESCRIPTORS),
				    prototype, field_of(heap, prototype, V8_OBJECT_PROPERTIES)};
	uint64_t function = 0;

	for (size_t i = 0; i < ARRAY_SIZE(holders) && !function; i++)
		function = constructor_among(heap, holders[i], prototype);
	return function;
}

static void name_instance(struct v8_heap *heap, uint64_t map, uint64_t prototype, char *name, size_t size)
{
	uint64_t function = constructor_in_map(heap, map);

	if (constructs(heap, function, prototype) && name_function(heap, function, name, size))
		return;
	for (int i = 0; i < MOST_ANCESTORS; i++) {
		struct v8_shape shape = shape_of(heap, prototype);

		if (shape.type == V8_ODDBALL_TYPE) /* null */
			text_format(name, size, "Object");
		if (shape.kind != V8_INSTANCE ||
		    name_function(heap, constructor_of(heap, prototype), name, size))
			return;
		prototype = field_of(heap, shape.map, V8_MAP_PROTOTYPE);
	}
}

void v8_name_type(void *context, const struct tally_entry *entry, char *name, size_t size)
{
	static const char *const names[V8_KINDS] = {
		[V8_GAP] = "",
		[V8_INSTANCE] = "",
		[V8_TEXT] = "(string)",
		[V8_NUMBER] = "(number)",
		[V8_BIGINT] = "(bigint)",
		[V8_SYMBOL] = "(symbol)",
		[V8_CLOSURE] = "(closure)",
		[V8_CONTEXT] = "(context)",
		[V8_ELEMENTS] = "(array)",
		[V8_PROPERTIES] = "(object properties)",
		[V8_MAP_TABLE] = "Map",
		[V8_SET_TABLE] = "Set",
		[V8_WEAK_TABLE] = "WeakMap or WeakSet",
		[V8_SHAPE] = "(object shape)",
		[V8_SYSTEM] = "(system)",
	};

	if (entry->key < V8_KINDS)
		text_format(name, size, "%s", names[entry->key]);
	else
		name_instance(context, entry->note, entry->key, name, size);
}
