#include "user/symbols/names.h"

#include <dwarf.h>

#include "user/base/text.h"
#include "user/model/backtrace.h"
#include "user/symbols/demangle.h"
#include "user/symbols/elf_file.h"
#include "user/symbols/unwind.h"

#define MAX_INLINE_DEPTH 16
#define MAX_BUILD_ID_BYTES 64

struct place {
	const char *file;
	unsigned line;
};

static Dwfl_Module *module_of(struct binary *binary)
{
	struct elf_file *file = elf_file_of(binary);
	Dwarf_Addr bias;

	if (file && !file->names) {
		file->names = elf_file_session();
		file->module = elf_file_report(file, file->names, 0);
		(void)dwfl_report_end(file->names, NULL, NULL);
		(void)dwfl_module_getelf(file->module, &bias);
	}
	return file ? file->module : NULL;
}

static char *build_id_of(Dwfl_Module *module)
{
	static const char digits[] = "0123456789abcdef";
	char hex[2 * MAX_BUILD_ID_BYTES + 1] = "";
	const unsigned char *bytes;
	GElf_Addr address;
	int length = module ? dwfl_module_build_id(module, &bytes, &address) : 0;

	for (int i = 0; i < length && length <= MAX_BUILD_ID_BYTES; i++)
		memcpy(hex + 2 * (size_t)i, (char[]){digits[bytes[i] >> 4], digits[bytes[i] & 0xf]}, 2);
	return hex[0] ? must_strdup(hex) : NULL;
}

static void add_name(struct known_address *known, const char *symbol, struct place place, bool inlined)
{
	known->names = must_grow(known->names, known->count, sizeof(*known->names));
	known->names[known->count++] = (struct frame_name){
		.function = symbol && symbol[0] ? demangle(symbol) : NULL,
		.file = text_clean_copy(place.file),
		.line = place.line,
		.inlined = inlined,
	};
}

/* Never the nearest symbol: in a stripped library that is some unrelated export. */
static const char *enclosing_symbol(Dwfl_Module *module, uint64_t address)
{
	GElf_Off offset;
	GElf_Sym symbol;
	const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);

	return name && offset < symbol.st_size ? name : NULL;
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

static void look_up(const struct elf_file *file, struct known_address *known)
{
	Dwfl_Module *module = file->module;
	const char *symbol = enclosing_symbol(module, known->offset);
	Dwarf_Addr bias = 0;
	/* The C library is in every stack. Its lines are seldom wanted, and take long to unpack. */
	Dwarf_Die *unit =
		is_system_library(file->binary->path) ? NULL : unit_at(module, known->offset, &bias);
	struct place place = {0};

	if (unit) {
		Dwarf_Die chain[MAX_INLINE_DEPTH];
		size_t depth = functions_at(unit, known->offset - bias, chain, MAX_INLINE_DEPTH, 0);

		place = line_at(unit, known->offset - bias);
		for (; depth > 1; depth--) {
			add_name(known, function_name(&chain[depth - 1]), place, true);
			place = inlined_at(unit, &chain[depth - 1]);
		}
		if (depth && !symbol)
			symbol = function_name(chain);
	}
	add_name(known, symbol, place, false);
}

/* libdw goes through a whole symbol table for each address, and the same addresses keep coming. */
static const struct known_address *names_at(struct elf_file *file, uint64_t offset)
{
	struct known_address *known;

	HASH_FIND(hh, file->known, &offset, sizeof(offset), known);
	if (!known) {
		known = must_calloc(1, sizeof(*known));
		known->offset = offset;
		look_up(file, known);
		HASH_ADD(hh, file->known, offset, sizeof(offset), known);
	}
	return known;
}

static void name_frame(struct stack *stack, size_t index)
{
	static struct frame_name nameless;
	const struct frame *frame = &stack->frames[index];
	Dwfl_Module *module = frame->has_offset ? module_of(frame->binary) : NULL;
	const struct known_address *known = module ? names_at(frame->binary->elf, frame->offset)
						   : &(struct known_address){.names = &nameless, .count = 1};

	for (const struct frame_name *name = known->names; name < known->names + known->count; name++) {
		stack->names = must_grow(stack->names, stack->name_count, sizeof(*stack->names));
		stack->names[stack->name_count++] = (struct frame_name){
			.frame = index,
			.module = frame->binary ? text_clean_copy(frame->binary->path) : NULL,
			.build_id = build_id_of(module),
			.function = must_strdup(name->function),
			.file = must_strdup(name->file),
			.line = name->line,
			.inlined = name->inlined,
		};
	}
}

void stack_name(struct stack *stack)
{
	if (!stack || stack->name_count)
		return;
	stack_unwind(stack);
	for (size_t i = 0; i < stack->depth; i++)
		name_frame(stack, i);
	/* A file that nobody maps any more was opened only for this. */
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].binary && !stack->frames[i].binary->mapped)
			elf_file_close(stack->frames[i].binary);
}
