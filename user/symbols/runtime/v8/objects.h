/* What an object in V8's heap is, and how big. Its first word points to a "map", which says so. */
#pragma once

#include "user/symbols/runtime/tally.h"
#include "user/symbols/runtime/v8/parts.h"

#define SHAPE_BITS 13

/* Each is a key of the tally, but for the instances, whose key is their prototype. */
enum v8_kind {
	V8_GAP,
	V8_INSTANCE,
	V8_TEXT,
	V8_NUMBER,
	V8_BIGINT,
	V8_SYMBOL,
	V8_CLOSURE,
	V8_CONTEXT,
	V8_ELEMENTS,
	V8_PROPERTIES,
	V8_MAP_TABLE,
	V8_SET_TABLE,
	V8_WEAK_TABLE,
	V8_SHAPE,
	V8_SYSTEM,
	V8_KINDS,
};

struct v8_shape {
	uint64_t map;
	struct tally_entry *entry; /* NULL if the tally is full */
	enum v8_kind kind;
	uint16_t type;
	uint16_t size; /* 0 if it varies */
};

struct v8_heap {
	const struct inspection *inspection;
	const struct v8_layout *layout;
	struct tally *tally; /* an instance's entry has one of its maps as the note */
	unsigned reads_left;
	uint64_t map_of_maps; /* the last one seen */
	struct v8_shape shapes[1 << SHAPE_BITS];
};

static inline bool v8_is_pointer(uint64_t word)
{
	return word % V8_WORD == V8_OBJECT_TAG && word > V8_WORD;
}

/* Takes a tagged pointer. It fails, and zeroes `out`, once the reads are used up. */
bool v8_read(struct v8_heap *heap, uint64_t object, uint64_t offset, void *out, size_t size);

/* NULL unless it has been met lately. */
const struct v8_shape *v8_known_shape(struct v8_heap *heap, uint64_t map);

/* NULL if it is no map. It holds until the next call. */
const struct v8_shape *v8_shape(struct v8_heap *heap, uint64_t map);

struct v8_size {
	uint64_t bytes;
	bool may_be_more;
};

struct v8_size v8_size_of(const struct v8_heap *heap, const struct v8_shape *shape, uint64_t second_word);

/* Its context is the heap. */
type_namer v8_name_type;
