/* Parses one window of a space of HotSpot's heap, which may begin in the middle of an object. */
#pragma once

#include "user/symbols/runtime/jvm/classes.h"
#include "user/symbols/runtime/jvm/spaces.h"

#define WINDOW_BYTES (16 * KIB)
#define MARGIN_BYTES KIB

/* A call to the kernel takes about as long as copying this much. */
#define COST_OF_A_READ (2 * KIB)

struct jvm_walk {
	struct jvm_classes classes;
	struct jvm_space space;
	uint64_t known_start; /* of the last object that a window of this space has reached */
	bool ended_in_large; /* whether that one is larger than a window */
	uint64_t copied; /* bytes, with the cost of each read */
	uint64_t budget;
	/* What the latest window holds. */
	size_t share_count;
	struct jvm_share {
		struct tally_entry *klass;
		uint64_t bytes;
	} shares[WINDOW_BYTES / sizeof(uint64_t) + 1];
	/* A copy of the heap between these. */
	uint64_t from, to;
	unsigned char bytes[WINDOW_BYTES + 2 * MARGIN_BYTES];
};

struct jvm_object {
	struct tally_entry *klass; /* NULL if there is no object */
	uint64_t size;
};

static inline uint64_t walk_budget_left(const struct jvm_walk *walk)
{
	return subtract_capped(walk->budget, walk->copied + walk->classes.reads * COST_OF_A_READ);
}

void jvm_walk_enter(struct jvm_walk *walk, const struct jvm_space *space);

/* The first object of the space, which may be longer than that. */
struct jvm_object jvm_walk_first(struct jvm_walk *walk);

/* Sets the shares. False if it does not parse. The windows of a space are taken in rising order. */
bool jvm_walk_window(struct jvm_walk *walk, uint64_t start, uint64_t end);
