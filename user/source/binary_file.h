/* Finds the very file that a process has mapped, from whichever mount namespace. */
#pragma once

#include "user/model/code_map.h"

/* While the process may still be alive. `proc_id` is 0 if it cannot be seen. */
void binary_locate(const struct code_range *range, uint32_t proc_id);

/* A descriptor to read from, which the caller closes, or a negative errno. */
int binary_open(struct binary *binary);

void binary_forget_file(struct binary *binary);

/* memtrace's own vDSO, which is that of every 64-bit process. */
void binary_use_own_vdso(struct binary *binary);
