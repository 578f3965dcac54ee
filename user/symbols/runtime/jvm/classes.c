#include "user/symbols/runtime/jvm/classes.h"

#include "user/symbols/runtime/jvm/tables.h"

#define WORD sizeof(uint64_t)
#define CLASS_BYTES 256
#define PRIMARY_SUPERS 8
#define LONGEST_NAME 512

#define COMPACT_HEADER 8
#define NARROW_HEADER 12
#define WIDE_HEADER 16
#define COMPACT_CLASS_SHIFT 42
#define COMPACT_UNUSED_BITS 0x780
#define ADDRESS_BITS 47
#define UNLOCKED 1
#define LOCK_BITS 7

/* An instance's layout helper is its size, with this bit if it is special. An array's is negative. */
#define SLOW_PATH 1

static const struct {
	const char *name;
	enum class_shape shape;
} shapes[] = {
	{"java/lang/Class", SHAPE_MIRROR},
	{"jdk/internal/vm/StackChunk", SHAPE_STACK_CHUNK},
	{"jdk/internal/vm/FillerObject", SHAPE_FILLER},
	{"Ljdk/internal/vm/FillerArray;", SHAPE_FILLER},
	{"[Ljdk/internal/vm/FillerElement;", SHAPE_FILLER},
};

bool jvm_classes_open(struct jvm_classes *classes)
{
	const struct inspection *inspection = classes->inspection;
	const struct jvm_heap_layout *heap = &classes->layout->heap;

	classes->object_class = inspect_word(inspection, inspection->base + heap->object_class);
	classes->base = inspect_word(inspection, inspection->base + heap->class_base);
	classes->shift = jvm_read_int(inspection, inspection->base + heap->class_shift);
	classes->alignment = jvm_read_int(inspection, inspection->base + heap->alignment);
	classes->mirror_size_offset = jvm_read_int(inspection, inspection->base + heap->mirror_size_offset);
	classes->has_narrow_references = jvm_read_switch(inspection, heap->narrow_references);
	classes->header_size = jvm_read_switch(inspection, heap->compact_headers)  ? COMPACT_HEADER
			       : jvm_read_switch(inspection, heap->narrow_classes) ? NARROW_HEADER
										   : WIDE_HEADER;
	return classes->object_class && classes->shift < 32 && classes->alignment >= WORD &&
	       !(classes->alignment & (classes->alignment - 1));
}

bool jvm_may_be_mark(const struct jvm_classes *classes, uint64_t mark, bool is_at_rest)
{
	if (classes->header_size == COMPACT_HEADER)
		return is_at_rest ? (mark & (LOCK_BITS | COMPACT_UNUSED_BITS)) == UNLOCKED : mark & UNLOCKED;
	return is_at_rest ? (mark & LOCK_BITS) == UNLOCKED && !(mark >> COMPACT_CLASS_SHIFT)
			  : mark & UNLOCKED && !(mark >> ADDRESS_BITS);
}

/* As the class file has it, such as "[Ljava/lang/String;". Empty if it cannot be read. */
static void read_name(struct jvm_classes *classes, uint64_t klass, char name[LONGEST_NAME])
{
	const struct jvm_layout *layout = classes->layout;
	uint64_t symbol = inspect_word(classes->inspection, klass + layout->class_name);
	uint16_t length = jvm_read_int(classes->inspection, symbol + layout->symbol_length);

	length = length < LONGEST_NAME ? length : 0;
	(void)inspect_memory(classes->inspection, symbol + layout->symbol_text, name, length);
	name[length] = '\0';
	classes->reads += 3;
}

static uint64_t field_of(const unsigned char *klass, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	if (offset <= CLASS_BYTES - size)
		memcpy(&value, klass + offset, size);
	return value;
}

/* A class lists its ancestors from Object on, and says where in that list it is itself, if it fits. */
static bool is_class(const struct jvm_classes *classes, uint64_t address, const unsigned char *klass)
{
	const struct jvm_heap_layout *heap = &classes->layout->heap;
	uint64_t own_place = field_of(klass, heap->class_own_place, sizeof(uint32_t));

	return field_of(klass, heap->class_supers, WORD) == classes->object_class &&
	       (own_place == heap->class_super_cache ||
		(own_place - heap->class_supers < PRIMARY_SUPERS * WORD &&
		 field_of(klass, own_place, WORD) == address));
}

/* 0 if it is no class. */
static uint64_t read_note(struct jvm_classes *classes, uint64_t address)
{
	unsigned char klass[CLASS_BYTES];
	char name[LONGEST_NAME];
	enum class_shape shape = SHAPE_PLAIN;

	classes->reads++;
	if (!inspect_memory(classes->inspection, address, klass, sizeof(klass)) ||
	    !is_class(classes, address, klass))
		return 0;

	int32_t helper = (int32_t)field_of(klass, classes->layout->heap.class_helper, sizeof(helper));

	if (helper < 0 ? (helper & 0xff) > 3 : helper < (int32_t)WORD)
		return 0;
	read_name(classes, address, name);
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		shape = strcmp(name, shapes[i].name) == 0 ? shapes[i].shape : shape;
	return (uint64_t)shape << 32 | (uint32_t)helper;
}

struct tally_entry *jvm_class_of(struct jvm_classes *classes, const uint64_t header[2], bool may_read)
{
	uint64_t narrow = classes->header_size == COMPACT_HEADER ? header[0] >> COMPACT_CLASS_SHIFT
								 : (uint32_t)header[1];
	uint64_t address =
		classes->header_size == WIDE_HEADER ? header[1] : classes->base + (narrow << classes->shift);
	size_t slot = address * 0x9e3779b97f4a7c15ULL >> (64 - CLASS_CACHE_BITS);
	struct tally_entry *klass = classes->known[slot];

	if (klass && klass->key == address)
		return klass;
	if (!may_read || address % WORD || classes->refused[slot] == address)
		return NULL;
	klass = tally_known(classes->tally, address);
	if (!klass) {
		uint64_t note = read_note(classes, address);

		klass = note ? tally_find(classes->tally, address) : NULL;
		if (!klass) {
			classes->refused[slot] = address;
			return NULL;
		}
		klass->note = note;
	}
	return classes->known[slot] = klass;
}

uint32_t jvm_length_offset(const struct jvm_classes *classes, const struct tally_entry *klass)
{
	if ((int32_t)klass->note < 0)
		return classes->header_size;
	/* It is the first int, which comes behind a long unless it fits into the header's last word. */
	if (shape_of(klass) == SHAPE_STACK_CHUNK)
		return classes->header_size == NARROW_HEADER ? NARROW_HEADER : classes->header_size + WORD;
	return shape_of(klass) == SHAPE_MIRROR ? classes->mirror_size_offset : 0;
}

uint64_t jvm_object_size(const struct jvm_classes *classes, const struct tally_entry *klass, uint32_t length)
{
	uint32_t helper = klass->note;
	uint64_t size = helper & ~SLOW_PATH;

	if ((int32_t)helper < 0) {
		size = (helper >> 16 & 0xff) + ((uint64_t)length << (helper & 0xff));
	} else if (shape_of(klass) == SHAPE_MIRROR) {
		size = length * WORD;
	} else if (shape_of(klass) == SHAPE_STACK_CHUNK) {
		/* Behind the frames is a bit for each place that could hold a reference. */
		uint64_t bits = (uint64_t)length << classes->has_narrow_references;

		size += (length + (bits + 63) / 64) * WORD;
	}
	return (size + classes->alignment - 1) & ~(classes->alignment - 1ULL);
}

void jvm_name_class(void *classes, const struct tally_entry *klass, char *name, size_t size)
{
	char internal[LONGEST_NAME];

	read_name(classes, klass->key, internal);
	jvm_type_name(internal, name, size);
}
