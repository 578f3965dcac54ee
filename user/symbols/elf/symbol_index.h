/* For the worker: a module's symbols in order of address. libdw's own search reads them all, each time. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

struct symbol_index {
	struct indexed_symbol *symbols;
	size_t count;
	bool built;
};

/* The number of the symbol whose extent holds `address`, or -1. The first call builds the index. */
int symbol_index_find(struct symbol_index *index, Dwfl_Module *module, uint64_t address);

void symbol_index_release(struct symbol_index *index);
