/* For the worker: the function, file and line at one address of a binary. */
#pragma once

#include "user/symbols/elf/elf_reader.h"

#define MAX_INLINE_DEPTH 16

struct lookup {
	struct elf_reader *reader;
	uint64_t offset;
	bool use_debug_files;
	bool want_lines;
	struct debug_search search;
	size_t count;
	/* Innermost first: all but the last were inlined. The text is clean, and empty if unknown. */
	struct found_name {
		char function[1024];
		char file[1024];
		unsigned line;
	} names[MAX_INLINE_DEPTH];
};

void look_up(struct lookup *lookup);

/* A new, clean string: the name that the programmer wrote, from an untrusted C, C++ or Rust symbol. */
char *demangle(const char *symbol);
