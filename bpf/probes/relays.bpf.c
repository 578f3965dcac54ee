/*
 * From Linux 7.0 a tracepoint's program can be preempted, and until it resumes the kernel skips that program
 * for every other task on the CPU. A fork, an exec or an exit must not be missed, so their handlers are not
 * attached themselves. Several relays are attached in the place of each. All run for an event, in order, but
 * for those that are preempted, and the first that runs jumps to the handler.
 */
#include "bpf/probes/relays.h"

/* By thread and hook, the latest relay that ran. An entry stays behind only if the last relay was skipped. */
DEFINE_MAP(batons, LRU_HASH, __u64, __u32, 4096);

static __always_inline int relay(void *context, __u32 hook, __u32 place)
{
	__u64 key = bpf_get_current_pid_tgid() << 32 | hook;
	__u32 *baton = bpf_map_lookup_elem(&batons, &key);
	/* One from the same relay or a later one is of an earlier event. */
	bool is_handled = baton && *baton < place;

	if (place == RELAYS - 1)
		bpf_map_delete_elem(&batons, &key);
	else if (baton)
		*baton = place;
	else if (bpf_map_update_elem(&batons, &key, &place, BPF_ANY))
		return 0; /* the next one will take it */
	if (!is_handled)
		bpf_tail_call(context, &relayed, hook);
	return 0;
}

#define RELAY(name, hook, place)                                                                             \
	SEC("raw_tp")                                                                                        \
	int name##_relay_##place(void *context)                                                              \
	{                                                                                                    \
		return relay(context, hook, place);                                                          \
	}

/* clang-format off */
#define RELAY_TO(name, hook) RELAY(name, hook, 0) RELAY(name, hook, 1) RELAY(name, hook, 2) RELAY(name, hook, 3)

RELAY_TO(on_exit, 0)
RELAY_TO(on_exec, 1)
RELAY_TO(on_fork, 2)
/* clang-format on */

_Static_assert(RELAYS == 4 && RELAYED_HOOKS == 3, "each has its program");
