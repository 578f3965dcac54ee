/* What the worker may do. */
#pragma once

#include <stdint.h>

/* Those that it takes to reach any process's files. */
uint64_t confine_capabilities(void);

/*
 * For good: only those capabilities, a cap on memory, no sockets, no exec, and no way to open a file but
 * openat2. libdw opens whatever path a binary names, with open(), and has no switch against that.
 */
void confine_self(void);
