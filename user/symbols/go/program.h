/* For the worker: tells a Go program by its sections, and finds its table. */
#pragma once

#include <gelf.h>

#include "user/symbols/go/table.h"

enum go_release {
	GO_NONE,
	GO_UNKNOWN, /* a release whose table is not understood, as any before 1.18 */
	GO_KNOWN,
};

/* `table` reads from `fd`, which stays the caller's. */
enum go_release go_program_find_table(Elf *elf, int fd, struct go_table *table);
