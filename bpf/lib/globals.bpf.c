/* The variables that the loader sets and reads. */
#include "bpf/lib/common.h"

/* The kernel lends its tracing helpers only to programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "GPL";

const volatile struct wire_config config = {};
const volatile __u64 page_bytes = SMALL_PAGE_BYTES;

__u32 max_map_count; /* the loader keeps it equal to the sysctl */
__u32 own_host_pid; /* 0 until the first census: nothing joins before that */
__u32 own_pid_level;
__u64 user_regs_offset;
