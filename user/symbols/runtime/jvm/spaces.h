/* The parts of HotSpot's heap that hold objects from end to end, under G1, Serial and Parallel. */
#pragma once

#include "user/symbols/runtime/jvm/jvm.h"

#define MOST_SPACES 4096

struct jvm_spaces {
	size_t count;
	uint64_t weight; /* how many regions each stands for, where there were too many to read */
	struct jvm_space {
		uint64_t bottom;
		uint64_t top;
		enum space_kind {
			SPACE_SURVIVED, /* old, or a survivor space */
			SPACE_EDEN,
			SPACE_HUMONGOUS, /* one object, which goes on past `top` */
		} kind;
	} each[MOST_SPACES];
	bool has_collected;
};

/* Empty under any other collector. The caller frees it. */
struct jvm_spaces *jvm_spaces_read(const struct inspection *inspection, const struct jvm_heap_layout *layout);

/* Objects and regions come in patterns, which evenly spaced samples could fall in step with. */
static inline uint64_t jvm_scatter(uint64_t number)
{
	number = (number ^ number >> 29) * 0x9e3779b97f4a7c15ULL;
	return number ^ number >> 32;
}
