#include "user/symbols/runtime/v8/objects.h"

#define MAP_IS_CALLABLE 2
#define PROPERTIES_LENGTH_MASK 1023

/* The global context, which has a few words more than its length says, is longer than this. */
#define LONGEST_PLAIN_CONTEXT 200

bool v8_read(struct v8_heap *heap, uint64_t object, uint64_t offset, void *out, size_t size)
{
	if (!heap->reads_left || !v8_is_pointer(object)) {
		memset(out, 0, size);
		return false;
	}
	heap->reads_left--;
	return inspect_unswapped(heap->inspection, object - V8_OBJECT_TAG + offset, out, size);
}

static bool is_array_of_words(const struct v8_layout *layout, unsigned type)
{
	return type >= layout->array_type && type < layout->bytes_type;
}

static enum v8_kind kind_of(const struct v8_layout *layout, unsigned type, bool is_callable)
{
	const struct v8_object_layout *objects = &layout->objects;
	const unsigned types[V8_KINDS] = {
		[V8_GAP] = objects->free_type,
		[V8_NUMBER] = V8_NUMBER_TYPE,
		[V8_BIGINT] = V8_BIGINT_TYPE,
		[V8_SYMBOL] = V8_SYMBOL_TYPE,
		[V8_ELEMENTS] = layout->doubles_type,
		[V8_PROPERTIES] = layout->properties_type,
		[V8_MAP_TABLE] = objects->map_table_type,
		[V8_SET_TABLE] = objects->set_table_type,
		[V8_WEAK_TABLE] = objects->weak_table_type,
		[V8_SHAPE] = layout->map_type,
	};

	if (type < V8_STRING_TYPES)
		return V8_TEXT;
	if (type >= layout->first_object_type)
		return is_callable ? V8_CLOSURE : V8_INSTANCE;
	for (enum v8_kind kind = 0; kind < V8_KINDS; kind++)
		if (types[kind] == type)
			return kind;
	if (type + 1 == objects->free_type)
		return V8_GAP;
	if (type == objects->dictionary_type)
		return V8_PROPERTIES;
	if (type >= layout->first_context_type && type <= layout->last_context_type)
		return V8_CONTEXT;
	return is_array_of_words(layout, type) ? V8_ELEMENTS : V8_SYSTEM;
}

static struct v8_shape *slot_of(struct v8_heap *heap, uint64_t map)
{
	struct v8_shape *pair = &heap->shapes[map * 0x9e3779b97f4a7c15ULL >> (64 - SHAPE_BITS) & ~1ULL];

	return pair + (pair->map && pair->map != map);
}

const struct v8_shape *v8_known_shape(struct v8_heap *heap, uint64_t map)
{
	const struct v8_shape *shape = slot_of(heap, map);

	return map && shape->map == map ? shape : NULL;
}

static bool is_map_of_maps(struct v8_heap *heap, uint64_t map)
{
	uint16_t type;

	if (map != heap->map_of_maps &&
	    (!v8_read(heap, map, V8_MAP_TYPE, &type, sizeof(type)) || type != heap->layout->map_type))
		return false;
	heap->map_of_maps = map;
	return map;
}

const struct v8_shape *v8_shape(struct v8_heap *heap, uint64_t map)
{
	struct v8_shape *shape = slot_of(heap, map);
	union {
		uint64_t words[V8_MAP_CONSTRUCTOR / V8_WORD];
		uint16_t halves[V8_MAP_CONSTRUCTOR / 2];
		uint8_t bytes[V8_MAP_CONSTRUCTOR];
	} fields;

	if (map && shape->map == map)
		return shape;
	if (!v8_read(heap, map, 0, &fields, sizeof(fields)) || !is_map_of_maps(heap, fields.words[0]))
		return NULL;

	uint16_t type = fields.halves[V8_MAP_TYPE / 2];
	enum v8_kind kind = kind_of(heap->layout, type, fields.bytes[V8_MAP_BITS] & MAP_IS_CALLABLE);
	struct tally_entry *entry = tally_find(
		heap->tally, kind == V8_INSTANCE ? fields.words[V8_MAP_PROTOTYPE / V8_WORD] : kind);

	if (entry && !entry->note)
		entry->note = map;
	*shape = (struct v8_shape){map, entry, kind, type, fields.bytes[V8_MAP_WORDS] * V8_WORD};
	return shape;
}

static struct v8_size with_data(uint64_t bytes)
{
	return (struct v8_size){V8_ARRAY_DATA + (bytes + V8_WORD - 1) / V8_WORD * V8_WORD, false};
}

struct v8_size v8_size_of(const struct v8_heap *heap, const struct v8_shape *shape, uint64_t second_word)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t length = second_word >> 32;

	if (shape->size)
		return (struct v8_size){shape->size, false};
	if (shape->kind == V8_TEXT)
		return with_data(shape->type & V8_STRING_ONE_BYTE ? length : 2 * length);
	if (shape->kind == V8_GAP)
		return (struct v8_size){larger(length * layout->objects.free_unit & -V8_WORD, V8_WORD),
					false};
	if (shape->kind == V8_BIGINT)
		return with_data((uint64_t)((uint32_t)second_word >> 1) * V8_WORD);
	if (shape->kind == V8_CONTEXT)
		return (struct v8_size){with_data(length * V8_WORD).bytes, length > LONGEST_PLAIN_CONTEXT};
	if (shape->type == layout->bytes_type)
		return with_data(length);
	if (shape->type == layout->properties_type)
		return with_data((length & PROPERTIES_LENGTH_MASK) * V8_WORD);
	if (shape->type == layout->doubles_type || is_array_of_words(layout, shape->type))
		return with_data(length * V8_WORD);
	/* The rest is V8's own, and laid out anew in each version. */
	return (struct v8_size){V8_ARRAY_DATA, true};
}
