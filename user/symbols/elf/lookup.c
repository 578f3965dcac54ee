#include "user/symbols/elf/lookup.h"

#include <dwarf.h>

#include "user/symbols/elf/elf_strings.h"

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

/* libdw's own search reads all the symbols, each time. */
static void index_symbols(struct elf_reader *reader)
{
	int total = dwfl_module_getsymtab(reader->module);

	for (int number = 1; number < total; number++) {
		GElf_Sym symbol;
		GElf_Addr start;
		const char *name =
			dwfl_module_getsym_info(reader->module, number, &symbol, &start, NULL, NULL, NULL);

		if (!name || !name[0] || !symbol.st_size || symbol.st_shndx == SHN_UNDEF)
			continue;

		int type = GELF_ST_TYPE(symbol.st_info), binding = GELF_ST_BIND(symbol.st_info);

		if (type == STT_SECTION || type == STT_FILE || type == STT_TLS)
			continue;
		reader->symbols = must_grow(reader->symbols, reader->symbol_count, sizeof(*reader->symbols));
		reader->symbols[reader->symbol_count++] = (struct indexed_symbol){
			start, symbol.st_size, number, binding == STB_GLOBAL ? 2 : binding == STB_WEAK};
	}
	if (reader->symbol_count)
		qsort(reader->symbols, reader->symbol_count, sizeof(*reader->symbols), compare);
	reader->indexed = true;
}

/* The number of the symbol whose extent holds `address`, or -1. */
static int find_symbol(struct elf_reader *reader, uint64_t address)
{
	if (!reader->indexed)
		index_symbols(reader);

	size_t low = 0, high = reader->symbol_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (reader->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low && high - --low <= MOST_NESTED)
		if (address - reader->symbols[low].start < reader->symbols[low].size)
			return reader->symbols[low].number;
	return -1;
}

/* Never the nearest symbol: in a stripped library that is some unrelated export. */
static const char *enclosing_symbol(struct elf_reader *reader, uint64_t address)
{
	int number = find_symbol(reader, address);
	GElf_Addr start;
	GElf_Sym symbol;
	Elf *elf;
	const char *name = number < 0 ? NULL
				      : dwfl_module_getsym_info(reader->module, number, &symbol, &start, NULL,
								&elf, NULL);

	return name && symbol_name_ends(elf, &symbol, name) ? name : NULL;
}

struct place {
	const char *file;
	unsigned line;
};

static void add_name(struct lookup *lookup, const char *symbol, struct place place)
{
	struct found_name *name = &lookup->names[lookup->count++];
	auto_free char *function = demangle(symbol ?: "");

	set_text(name->function, "%s", function);
	text_clean(name->file, sizeof(name->file), place.file ?: "", sizeof(name->file));
	name->line = place.line;
}

/* The index of units by address is optional, and clang leaves it out. */
static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
	Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);

	if (unit && dwarf_haspc(unit, address - *bias) == 1)
		return unit;
	for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
		if (dwarf_haspc(unit, address - *bias) == 1)
			return unit;
	return NULL;
}

static struct place line_at(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line = 0;

	if (!row || dwarf_lineno(row, &line))
		return (struct place){0};
	return (struct place){dwarf_linesrc(row, NULL, NULL), line};
}

static struct place inlined_at(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return (struct place){0};
	return (struct place){dwarf_filesrc(files, file, NULL, NULL), line};
}

static const char *function_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *linkage =
		dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

	return linkage && linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R')
		       ? linkage
		       : dwarf_diename(function);
}

/*
 * The function that holds `address`, then each one inlined into it. dwarf_getscopes() would miss
 * those that are defined inside a namespace, as all of Rust's are.
 */
static size_t functions_at(Dwarf_Die *parent, uint64_t address, Dwarf_Die *chain, size_t room,
			   unsigned nesting)
{
	Dwarf_Die child;

	if (!room || nesting > 64 || dwarf_child(parent, &child))
		return 0;
	do {
		int tag = dwarf_tag(&child);
		bool function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
		size_t found = 0;

		if (function && dwarf_haspc(&child, address) == 1) {
			chain[0] = child;
			return 1 + functions_at(&child, address, chain + 1, room - 1, nesting + 1);
		}
		if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block)
			found = functions_at(&child, address, chain, room, nesting + 1);
		if (found)
			return found;
	} while (dwarf_siblingof(&child, &child) == 0);
	return 0;
}

/* Its own table is there even in a stripped program, and has the names that Go's tracebacks give. */
static bool look_up_go(struct lookup *lookup)
{
	static struct go_place places[MAX_INLINE_DEPTH];

	lookup->count = go_places_at(&lookup->reader->go_table, lookup->offset, places, MAX_INLINE_DEPTH);
	for (size_t i = 0; i < lookup->count; i++) {
		struct found_name *name = &lookup->names[i];

		text_clean(name->function, sizeof(name->function), places[i].function, GO_NAME_SIZE);
		text_clean(name->file, sizeof(name->file), places[i].file, GO_NAME_SIZE);
		name->line = places[i].line;
	}
	return lookup->count;
}

void look_up(struct lookup *lookup)
{
	struct elf_reader *reader = lookup->reader;
	struct place place = {0};
	Dwarf_Die *unit = NULL;
	Dwarf_Addr bias = 0;

	if (look_up_go(lookup))
		return;
	reader->search = lookup->use_debug_files ? &lookup->search : NULL;

	const char *symbol = enclosing_symbol(reader, lookup->offset);

	if (lookup->use_debug_files && lookup->want_lines) {
		elf_reader_prepare_dwarf(reader);
		unit = unit_at(reader->module, lookup->offset, &bias);
	}
	if (unit) {
		Dwarf_Die chain[MAX_INLINE_DEPTH];
		size_t depth = functions_at(unit, lookup->offset - bias, chain, MAX_INLINE_DEPTH, 0);

		place = line_at(unit, lookup->offset - bias);
		for (; depth > 1; depth--) {
			add_name(lookup, function_name(&chain[depth - 1]), place);
			place = inlined_at(unit, &chain[depth - 1]);
		}
		if (depth && !symbol)
			symbol = function_name(chain);
	}
	add_name(lookup, symbol, place);
	reader->search = NULL;
}
