/* Addresses named lately. It outlasts the closing of their files, as a build runs one compiler again and
 * again. */
#pragma once

#include "user/symbols/elf/elf_file.h"
#include "user/symbols/elf/lookup.h"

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
