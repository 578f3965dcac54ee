/*
 * The kernel stamps its log with the scheduler's clock, which drifts from the probes' monotonic one by
 * seconds a day. Which came first, an Xid or a free, can only be told once the two are lined up.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What to add to a stamp, now. False if the kernel would not say. */
bool log_clock_offset(int64_t *offset_ns);
