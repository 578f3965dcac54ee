/* Which process has loaded which runtime. The loader fills these tables, once it has inspected a file. */
#pragma once

#include "bpf/lib/ring.h"

DEFINE_MAP(runtime_layouts, HASH, __u64, struct runtime_layout, MAX_RUNTIME_BUILDS) __weak;
DEFINE_MAP(runtime_files, HASH, struct wire_runtime_file, struct wire_runtime_build, MAX_RUNTIME_BUILDS)
__weak;

/* By host pid. An entry that has outlived its program is known by its image. */
DEFINE_MAP(runtime_uses, LRU_HASH, __u32, struct wire_runtime_use, 8192) __weak;

/* NULL unless the running process has a runtime that the loader knows. */
static __always_inline struct wire_runtime_use *current_runtime_use(void)
{
	__u32 host_pid = current_host_pid();
	struct wire_runtime_use *use = bpf_map_lookup_elem(&runtime_uses, &host_pid);
	struct process *process = use ? find_process(host_pid) : NULL;

	return process && use->image_id == process->image.id ? use : NULL;
}
