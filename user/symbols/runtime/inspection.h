/* For the worker: the file of a runtime, and the memory of a process that runs it. Both are untrusted. */
#pragma once

#include <gelf.h>

#include "user/model/runtime/build.h"

struct inspection {
	Elf *elf;
	int file;
	int memory; /* -1 if the process has gone */
	uint32_t proc_id;
	uint64_t base; /* what to add to an ELF address */
	int pagemap; /* for a census; 0 if there is none */
};

enum symbol_table {
	EXPORTED_SYMBOLS = SHT_DYNSYM, /* which stripping leaves */
	ALL_SYMBOLS = SHT_SYMTAB,
};

/* Hears of each symbol that the file defines. Returns whether to go on. */
typedef bool symbol_visitor(const char *name, const GElf_Sym *symbol, void *context);

void inspect_symbols(const struct inspection *inspection, enum symbol_table table, symbol_visitor *visit,
		     void *context);

/* All zero if there is none. Each call reads the whole table. */
GElf_Sym inspect_symbol(const struct inspection *inspection, enum symbol_table table, const char *name);

/* What the file has at an ELF address, before any relocation. Like the next, it zeroes `out` if it fails. */
bool inspect_file(const struct inspection *inspection, uint64_t address, void *out, size_t size);

/* `address` is the process's own. */
bool inspect_memory(const struct inspection *inspection, uint64_t address, void *out, size_t size);

/* The same, but it fails where reading would bring a page back from swap. */
bool inspect_unswapped(const struct inspection *inspection, uint64_t address, void *out, size_t size);

/* 0 if it is not there. */
uint64_t inspect_word(const struct inspection *inspection, uint64_t address);

/* Makes clean text of a part whose trait is the width of a character: Latin-1, UTF-16 or UTF-32. */
void text_of_part(char *out, size_t size, const struct routine_part *part);
