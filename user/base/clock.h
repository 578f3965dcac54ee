#pragma once

#include <stdint.h>

/* The clock that the probes stamp records with. */
uint64_t monotonic_ns(void);

/* Nanoseconds since 1970 at a monotonic time. */
uint64_t wall_ns(uint64_t monotonic);
