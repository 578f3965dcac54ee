/* What it takes to read the heap profile of a Go program, time after time. */
#pragma once

#include "user/base/base.h"

/* ELF addresses. Both are 0 where they cannot be found. */
struct go_variables {
	uint64_t buckets; /* runtime.mbuckets */
	uint64_t rate; /* runtime.MemProfileRate */
};

struct go_heap {
	uint64_t code_address; /* somewhere in the file that has the runtime; 0 if none is known */
	unsigned searches;
	struct go_variables variables;
	uint64_t rate; /* bytes a sample, on average; 0 until the profile has been read */
	uint64_t read_ns; /* of the latest try */
	uint64_t read_at; /* the process's peak of own memory then */
};
