/* Whether this kernel switches tasks in the middle of a probe, which it then skips for the others. */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>

/* At any moment, as with preempt=full. */
bool kernel_preempts(void);

/* Now and then, at a tick. The setting is not asked for, as it can change at any time. */
bool kernel_has_lazy_preemption(const struct btf *kernel);

/* In either way, in a tracepoint's program. */
bool kernel_preempts_tracepoints(const struct btf *kernel);
