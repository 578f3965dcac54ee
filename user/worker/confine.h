/* What the worker may do. */
#pragma once

#include <fcntl.h>
#include <stdint.h>

/* Marks memtrace's own opens. openat2 would tell them apart too, but systemd's RestrictSUIDSGID refuses it.
 */
#define OWN_OPEN O_NOCTTY

/* Those that it takes to reach any process's files. */
uint64_t confine_capabilities(void);

/*
 * For good: only those capabilities, a cap on memory, none of the probes' maps, no sockets, no exec, and no
 * open without OWN_OPEN. libdw opens whatever path a binary names, with open(), and has no switch against
 * that. Returns 0 or a negative errno.
 */
int confine_self(void);
