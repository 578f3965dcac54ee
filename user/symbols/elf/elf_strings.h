/* libdw trusts a table's last string to end. One that does not runs on into what the worker holds of other
 * files. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* Ends them in memory, once libdw has loaded the sections. */
void end_dwarf_strings(Elf *elf);

/* `name` is what libdw gave for that symbol of that file. */
bool symbol_name_ends(Elf *elf, const GElf_Sym *symbol, const char *name);
