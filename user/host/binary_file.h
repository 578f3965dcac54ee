/* Finds the very file that a process has mapped, from whichever mount namespace. */
#pragma once

#include "user/model/stack/code_map.h"

/* While the process may still be alive. `proc_id` is 0 if it cannot be seen. */
void binary_locate(const struct code_range *range, uint32_t proc_id, uint32_t user);

/* Whether `binary->fd` is open, after another look if it was not. */
bool binary_find(struct binary *binary);

void binary_forget_file(struct binary *binary);

/* memtrace's own vDSO, which is that of every 64-bit process. */
void binary_use_own_vdso(struct binary *binary);

/* Where one line of mountinfo, which is parsed in place, shows a file of that device. */
bool mount_leads_to(char *line, uint64_t device, const char *device_path, char path[PATH_MAX]);
