/* What has been read of a binary. It is kept on the binary, and can be dropped at any quiet moment. */
#pragma once

#include <elfutils/libdwfl.h>

#include "user/model/stack.h"

struct known_address {
	uint64_t offset;
	struct frame_name *names; /* without their module or build id */
	size_t count;
	UT_hash_handle hh;
};

struct elf_file {
	struct binary *binary;
	int fd;
	void *image;
	Elf *elf; /* NULL if the file is missing or is not ELF */
	uint64_t low; /* the ELF addresses that it spans */
	uint64_t high;
	Dwfl *names; /* this file alone, at its ELF addresses */
	Dwfl_Module *module;
	bool sought_debug_file;
	struct known_address *known;
	struct elf_file *prev, *next;
};

/* NULL if it cannot be read. */
struct elf_file *elf_file_of(struct binary *binary);

void elf_file_close(struct binary *binary);
void elf_file_close_all(void);

/* What to subtract from an address in `range` to get its ELF address. */
bool elf_file_bias(const struct elf_file *file, const struct code_range *range, uint64_t *bias);

/* An empty session that finds files only through elf_file_report(), and never asks a server. */
Dwfl *elf_file_session(void);
Dwfl_Module *elf_file_report(struct elf_file *file, Dwfl *session, uint64_t bias);
