/* A function of an interpreted or JIT-compiled program, as the bytes that the probes copied of it. */
#pragma once

#include "user/base/containers.h"
#include "user/model/kernel/runtimes.h"

/* Untrusted. What each part means is up to the language, and only the worker looks inside. */
struct routine_part {
	const unsigned char *bytes; /* NULL if it was not sent, or not all of it */
	uint32_t size;
	uint32_t trait;
};

struct routine {
	uint64_t key;
	unsigned references;
	uint64_t sent_ns;
	struct {
		unsigned char *bytes;
		uint32_t size;
		uint32_t trait;
		uint32_t received;
	} parts[ROUTINE_PARTS];
	/* The places in it that have been named. All text is clean. */
	struct named_position {
		uint64_t position;
		char *function;
		char *file;
		unsigned line;
	} * named;
	size_t named_count;
	UT_hash_handle hh;
};

/* Those of one process. */
struct routines {
	struct routine *table;
	size_t bytes;
};

/* Past a cap it is dropped, and its frames have no name. */
void routines_add(struct routines *routines, const struct part_figures *piece, const void *bytes,
		  uint64_t time_ns);

/* Returns a reference, or NULL. */
struct routine *routines_find(const struct routines *routines, uint64_t key);

/* Drops those that no stack has, and that the probes would send again. */
void routines_trim(struct routines *routines, uint64_t now_ns);
void routines_release(struct routines *routines);

/* `routine` may be NULL, here and below. */
struct routine_part routine_part(const struct routine *routine, size_t index);

struct routine *routine_ref(struct routine *routine);
void routine_unref(struct routine *routine);

/* "python" */
const char *runtime_name(unsigned runtime);
