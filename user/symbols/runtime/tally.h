/* For the worker: adds up the bytes of a heap's objects by type, and makes a census of that. */
#pragma once

#include "user/model/finding/keepers.h"

struct tally_entry {
	uint64_t key; /* whatever the objects of one type share, such as the address of their class */
	uint64_t bytes;
	uint64_t note; /* the language's own; 0 at first */
};

struct tally;

/* Leaves `name` empty if it is unknown. The bytes then count only toward the total. */
typedef void type_namer(void *context, const struct tally_entry *entry, char *name, size_t size);

/* The caller frees it. */
struct tally *tally_new(void);

/* Adds the entry if it is new. It never moves. NULL for a key of 0, or if there is no more room. */
struct tally_entry *tally_find(struct tally *tally, uint64_t key);

/* NULL if it has not been added. */
struct tally_entry *tally_known(struct tally *tally, uint64_t key);

/* Sets the types and the total. Only the biggest entries are named, and those of one name are added up. */
void tally_finish(const struct tally *tally, type_namer *name_of, void *context, struct census *census);
