/* The running kernel's description of its own types. */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>

#include "user/base/memory.h"

#define auto_btf cleanup(kernel_types_free)

void kernel_types_free(struct btf **types);

bool kernel_has_struct(const struct btf *kernel, const char *name);

/* Writes to `fd`, as BTF, those of the kernel's types that `probes` names. Returns 0 or -errno. */
int kernel_types_write_needed(const struct btf *kernel, const struct btf *probes, int fd);
