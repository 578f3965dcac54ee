/* For the worker: where the runtime keeps its heap profile. Only its code says, once a program is stripped.
 */
#pragma once

#include "user/model/heap/go_heap.h"
#include "user/symbols/go/table.h"

#define GO_LAST_VARIABLE UINT32_MAX

/* The ELF address of a variable that x86-64 code names, after `skipped` others. 0 if there is none. */
uint64_t go_variable_in(const uint8_t *code, size_t size, uint64_t address, unsigned skipped);

/* `code_shift` is what to add to an ELF address in the code for its place in the file. */
bool go_find_variables(const struct go_table *table, uint64_t code_shift, struct go_variables *variables);
