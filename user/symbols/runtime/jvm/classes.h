/* What the header of an object in HotSpot's heap says: its class, and with that its size. */
#pragma once

#include "user/symbols/runtime/jvm/jvm.h"
#include "user/symbols/runtime/tally.h"

#define CLASS_CACHE_BITS 12

/* The note of a class's entry in the tally has this above its layout helper. */
enum class_shape {
	SHAPE_PLAIN = 1,
	SHAPE_MIRROR, /* a java.lang.Class, which also holds the static fields */
	SHAPE_STACK_CHUNK, /* the frames of a virtual thread */
	SHAPE_FILLER, /* what a collector puts in a gap */
};

struct jvm_classes {
	const struct inspection *inspection;
	const struct jvm_layout *layout;
	struct tally *tally;
	uint64_t reads; /* of the process's memory so far */
	uint64_t object_class;
	uint64_t base; /* of compressed pointers to classes */
	uint32_t shift;
	uint32_t header_size; /* 8 if it is compact, 12 with a compressed pointer, or 16 */
	uint32_t alignment;
	uint32_t mirror_size_offset;
	bool has_narrow_references;
	struct tally_entry *known[1 << CLASS_CACHE_BITS];
	uint64_t refused[1 << CLASS_CACHE_BITS];
};

static inline enum class_shape shape_of(const struct tally_entry *klass)
{
	return klass->note >> 32;
}

/* For a struct that has its first three members and is otherwise zero. False if the figures make no sense. */
bool jvm_classes_open(struct jvm_classes *classes);

/* Whether an object may begin with this word. Unless `is_at_rest`, a collection may be marking or moving it.
 */
bool jvm_may_be_mark(const struct jvm_classes *classes, uint64_t mark, bool is_at_rest);

/* Of an object's first two words. NULL if it is no class, or is not yet known and may not be read. */
struct tally_entry *jvm_class_of(struct jvm_classes *classes, const uint64_t header[2], bool may_read);

/* The offset of the 32 bits that the size of such an object depends on; 0 if it is fixed. */
uint32_t jvm_length_offset(const struct jvm_classes *classes, const struct tally_entry *klass);
uint64_t jvm_object_size(const struct jvm_classes *classes, const struct tally_entry *klass, uint32_t length);

/* A type_namer, whose context is the classes. */
void jvm_name_class(void *classes, const struct tally_entry *klass, char *name, size_t size);
