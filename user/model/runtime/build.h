/* One file that a runtime's code is in, as far as memtrace knows it, and a process's use of it. */
#pragma once

#include "user/model/stack/binary.h"
#include "user/model/stack/stack.h"

#define RUNTIME_VERSION_SIZE 48

enum recognition {
	RUNTIME_ABSENT, /* the file is no runtime's */
	RUNTIME_TOO_EARLY, /* the process has not yet set up what says where things are */
	RUNTIME_UNKNOWN_VERSION,
	RUNTIME_KNOWN,
};

struct runtime_build {
	struct binary_id file;
	uint64_t file_offset; /* of its first mapping of code */
	uint64_t code_address; /* the ELF address of that */
	uint32_t user; /* who runs it */
	uint64_t id;
	enum recognition recognition;
	char version[RUNTIME_VERSION_SIZE]; /* "Python 3.12" */
	struct runtime_layout layout;
};

/* What a live runtime says of its own memory. Whatever is unknown is 0. */
struct runtime_reading {
	uint64_t limits[POOLS];
	uint64_t errors[POOLS]; /* how often it has thrown one for that limit */
	uint64_t used[POOLS]; /* a rough figure, with garbage in it */
	uint64_t heap_kept; /* what collection could not free */
	uint64_t heap_room; /* what that may grow to */
	uint64_t notes[32]; /* the language's own, kept from one reading to the next */
};

/* An error that a thread is about to throw. */
struct runtime_throw {
	struct stack *stack; /* NULL while there is none */
	enum runtime_pool pool;
	char message[128]; /* clean */
};

/* What has been made of its readings so far. */
struct runtime_watch {
	uint64_t first_ns;
	uint64_t read_ns;
	uint64_t next_ns;
	uint64_t errors[POOLS]; /* that have been counted, or are older than the trace */
	uint64_t mark_bytes; /* an earlier `heap_kept`, from which the rate is taken */
	uint64_t mark_ns;
	uint64_t warned_ns; /* 0 once it may be warned of again */
};

/* A process has this only if it has loaded a runtime. */
struct runtime_use {
	struct runtime_build build;
	uint64_t base; /* what to add to the build's ELF addresses */
	struct runtime_reading reading;
	struct runtime_throw thrown;
	struct runtime_watch watch;
};

/* Whether the heap has got far enough for a closer watch to be worth its cost. */
static inline bool heap_is_half_full(const struct runtime_reading *reading)
{
	return reading->heap_room && reading->heap_kept >= reading->heap_room / 2;
}
