/*
 * What addresses have been named lately. libdw goes through a whole symbol table for each, and a build runs the
 * same compiler again and again, so this outlasts the file's being closed.
 */
#pragma once

#include "user/symbols/elf_file.h"
#include "user/symbols/lookup.h"

struct known_address {
	struct known_key {
		struct binary_id binary;
		uint64_t content;
		uint64_t user;
		uint64_t offset;
	} key;
	struct frame_name *names; /* without their module or build id */
	size_t count;
	UT_hash_handle hh;
};

/* What these return lasts until the next is added. */
const struct known_address *known_names_find(const struct elf_file *file, uint64_t offset);
const struct known_address *known_names_add(const struct elf_file *file, const struct lookup *lookup);

void known_names_forget(void);
