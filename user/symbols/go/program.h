/* For the worker: tells a Go program by its sections, and finds its table. */
#pragma once

#include <gelf.h>

#include "user/symbols/go/table.h"

/* False for any other program, and for a release before 1.18. `table` reads from `fd`, which stays the
 * caller's. */
bool go_program_find_table(Elf *elf, int fd, struct go_table *table);
