/* For the worker: a binary, opened with libelf and libdw. */
#pragma once

#include <elfutils/libdwfl.h>

#include "user/symbols/elf/debug_file.h"
#include "user/symbols/go/table.h"

#define MAX_CODE_SEGMENTS 16
#define MAX_BUILD_ID_BYTES 64

/* As much of the file as memtrace itself keeps. */
struct elf_outline {
	struct code_segment {
		uint64_t offset;
		uint64_t size;
		uint64_t address;
	} code[MAX_CODE_SEGMENTS]; /* a size of 0 for none */
	unsigned char build_id[MAX_BUILD_ID_BYTES];
	uint8_t build_id_size;
	bool has_musl_inside;
	bool has_go;
	bool has_unknown_go;
};

struct elf_reader {
	int fd;
	Elf *elf;
	uint64_t low; /* the ELF addresses that it spans */
	uint64_t high;
	Dwfl *names; /* this file alone, at its ELF addresses */
	Dwfl_Module *module;
	struct indexed_symbol *symbols; /* in order of address, from the first look-up on */
	size_t symbol_count;
	bool indexed;
	const struct debug_search *search; /* during a look-up that may use debug files */
	bool sought_debug_file;
	char *debug_path;
	bool dwarf_prepared;
	int shared_fd; /* dwz moves what several files have in common there */
	Elf *shared_elf;
	Dwarf *shared;
	struct go_table go_table; /* holds no function, unless this is a Go program */
};

/* NULL if it cannot be read, or is not ELF. `path_fd` stays the caller's. */
struct elf_reader *elf_reader_open(int path_fd, struct elf_outline *outline);
void elf_reader_close(struct elf_reader *reader);

/* Before any use of its DWARF. */
void elf_reader_prepare_dwarf(struct elf_reader *reader);

/* An empty session that finds files only through elf_reader_report(), and never asks a server. */
Dwfl *elf_reader_session(void);
Dwfl_Module *elf_reader_report(struct elf_reader *reader, Dwfl *session, uint64_t bias);
