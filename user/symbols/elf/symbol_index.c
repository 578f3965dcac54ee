#include "user/symbols/elf/symbol_index.h"

#include <stdlib.h>

#include "user/base/memory.h"

/* How many later symbols may lie inside the one that is sought. */
#define MOST_NESTED 256

struct indexed_symbol {
	uint64_t start;
	uint64_t size;
	int number;
	int rank;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Of several names for one place, the best comes last: the most public, the smallest, the first. */
static int compare(const void *left, const void *right)
{
	const struct indexed_symbol *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->rank, b->rank) ?: COMPARE(b->size, a->size) ?: COMPARE(b->number, a->number);
}

static void build(struct symbol_index *index, Dwfl_Module *module)
{
	int total = dwfl_module_getsymtab(module);

	for (int number = 1; number < total; number++) {
		GElf_Sym symbol;
		GElf_Addr start;
		const char *name = dwfl_module_getsym_info(module, number, &symbol, &start, NULL, NULL, NULL);

		if (!name || !name[0] || !symbol.st_size || symbol.st_shndx == SHN_UNDEF)
			continue;

		int type = GELF_ST_TYPE(symbol.st_info), binding = GELF_ST_BIND(symbol.st_info);

		if (type == STT_SECTION || type == STT_FILE || type == STT_TLS)
			continue;
		index->symbols = must_grow(index->symbols, index->count, sizeof(*index->symbols));
		index->symbols[index->count++] = (struct indexed_symbol){
			start, symbol.st_size, number, binding == STB_GLOBAL ? 2 : binding == STB_WEAK};
	}
	if (index->count)
		qsort(index->symbols, index->count, sizeof(*index->symbols), compare);
	index->built = true;
}

int symbol_index_find(struct symbol_index *index, Dwfl_Module *module, uint64_t address)
{
	if (!index->built)
		build(index, module);

	size_t low = 0, high = index->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low && high - --low <= MOST_NESTED)
		if (address - index->symbols[low].start < index->symbols[low].size)
			return index->symbols[low].number;
	return -1;
}

void symbol_index_release(struct symbol_index *index)
{
	free(index->symbols);
}
