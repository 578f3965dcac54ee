#include "bpf/probes/errands.h"

SEC("raw_tp")
int on_errand(void *context)
{
	void *key = context;
	struct errand *found = bpf_map_lookup_elem(&errands, &key);

	STAY_ON_THE_TASKS_STACK(context, &errand_runner);
	if (!found)
		return 0;

	__u64 kind = found->kind, first = found->arguments[0], second = found->arguments[1],
	      third = found->arguments[2];

	bpf_map_delete_elem(&errands, &key);
	switch (kind) {
	case ERRAND_EXIT:
		return after_exit();
	case ERRAND_SIGNAL_SENT:
		return after_signal_sent(first, second);
	case ERRAND_SIGNAL_TAKEN:
		return after_signal_taken(first, second, third);
	case ERRAND_KERNEL_KILL:
		return after_kernel_kill(first);
	case ERRAND_VICTIM:
		return after_victim(first);
	case ERRAND_RECLAIM:
		return after_reclaim();
	case ERRAND_FAULT:
		return config.detail == DETAIL_LIGHT ? 0 : after_fault(first, second, third);
	default:
		return config.detail == DETAIL_LIGHT ? 0 : after_resident_change(first, second, third);
	}
}
