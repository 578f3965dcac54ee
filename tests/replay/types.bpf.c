/* Compiled for its BTF alone, by which a tape names each field of a record. */
#include "bpf/compat/kernel.h"
#include "tests/unit/wire_sizes.h"

union {
	struct wire_process process;
	struct wire_exit exit;
	struct wire_mapping mapping;
	struct wire_stack stack;
	struct wire_call call;
	struct wire_failure failure;
	struct wire_near_limit near_limit;
	struct wire_detail detail;
	struct wire_levels levels;
	struct wire_cgroup cgroup;
	struct wire_touch touch;
	struct wire_signal signal;
	struct wire_resume resume;
	struct wire_kill kill;
	struct wire_oom_kill oom_kill;
	struct wire_reclaim reclaim;
	struct wire_xid xid;
	struct wire_gpu_call gpu_call;
	struct wire_gpu_mapping gpu_mapping;
	struct wire_gpu_fault gpu_fault;
	struct wire_throw throw;
	struct wire_outcry outcry;
	struct wire_output output;
	struct wire_write write;
	struct wire_thread thread;
	struct storm_tally storm;
	struct probe_counters counters;
	enum wire_kind kind;
} records;
