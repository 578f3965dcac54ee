/*
 * The verifier checks each program with all that it calls, and whatever may copy a stack calls the walkers of
 * every runtime. So the tracepoints' programs only rule out what is of no interest. The rest is an errand:
 * they jump to one program, in errands.bpf.c, which is verified once for all of them.
 *
 * A program that hands over must call no function of its own, or some kernels refuse the jump.
 */
#pragma once

#include "bpf/lib/common.h"

enum errand_kind {
	ERRAND_EXIT,
	ERRAND_SIGNAL_SENT,
	ERRAND_SIGNAL_TAKEN,
	ERRAND_KERNEL_KILL,
	ERRAND_VICTIM,
	ERRAND_RECLAIM,
	ERRAND_FAULT,
	ERRAND_RESIDENT_CHANGE,
};

struct errand {
	__u64 kind;
	__u64 arguments[3];
};

/* By the address of the hook's context, which is on the stack, and so differs even if one hook interrupts
 * another. */
DEFINE_MAP(errands, HASH, void *, struct errand, 2048) __weak;
DEFINE_MAP(errand_runner, PROG_ARRAY, __u32, __u32, 1) __weak;

extern int after_exit(void);
extern int after_signal_sent(int number, __u64 target);
extern int after_signal_taken(int number, __u64 info, __u64 action);
extern int after_kernel_kill(__u64 target);
extern int after_victim(__u64 victim);
extern int after_reclaim(void);
extern int after_fault(__u64 address, __u64 news, __u64 earlier_address);
extern int after_resident_change(__u64 mm, int member, __u64 address);

static __always_inline int hand_over(void *context, enum errand_kind kind, __u64 first, __u64 second,
				     __u64 third)
{
	struct errand errand = {kind, {first, second, third}};
	void *key = context;

	if (!bpf_map_update_elem(&errands, &key, &errand, BPF_ANY)) {
		bpf_tail_call(context, &errand_runner, 0);
		bpf_map_delete_elem(&errands, &key);
	}

	struct probe_counters *counts = cpu_counters();

	if (counts)
		__sync_fetch_and_add(&counts->lost, 1);
	return 0;
}
