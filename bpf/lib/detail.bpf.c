/*
 * --detail auto: a process that grows to halfway to a limit is switched to full detail, so that what takes it
 * the rest of the way has a name. The probes decide by themselves, as a leak can be over in milliseconds.
 */
#include "bpf/lib/ring.h"

#define STAYS_CLEAR (30000 * MS)

/* When the places run short, a process that has stopped growing gives way until it grows again. */
#define STAYS_LEVEL (60000 * MS)
#define GROWTH (WHOLE_LEVEL / 100)
#define GROWTH_OF_A_CHILD (WHOLE_LEVEL / 20)

struct place_at_full {
	__u64 clear_ns;
	__u64 grew_ns;
	__u32 highest;
	__u32 reserved;
};

/* Its size is the cap: Linux 5.10 has no atomic with which to count. */
DEFINE_MAP(at_full, HASH, __u32, struct place_at_full, MAX_AT_FULL);

__u32 places_short; /* set when a process was turned away; the loader clears it */
__u32 growers[MAX_GROWERS]; /* host pids that the loader wants taken as halfway, however far they are */

static __always_inline __u32 switch_level(void)
{
	__u32 before_warning = warn_level_of(config.warn_percent) / 10 * 6;

	return before_warning < WHOLE_LEVEL / 2 ? before_warning : WHOLE_LEVEL / 2;
}

static __always_inline bool send_detail(struct process *process, __u32 host_pid, bool full)
{
	struct wire_detail *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	if (!record)
		return false;
	fill_header(&record->header, WIRE_DETAIL, process);
	record->header.host_pid = host_pid;
	record->full = full;
	ring_send_now(record);
	process->full_detail = full;
	return true;
}

__noinline int consider_full_detail(__u64 task, __u32 level)
{
	if (config.detail != DETAIL_AUTO || level < switch_level())
		return 0;

	__u32 host_pid = BPF_CORE_READ((struct task_struct *)task, tgid);
	struct process *process = find_process(host_pid);

	if (!process || process->full_detail || level < process->resume_level)
		return 0;

	struct place_at_full place = {.grew_ns = bpf_ktime_get_ns(), .highest = level};
	long error = bpf_map_update_elem(&at_full, &host_pid, &place, BPF_NOEXIST);

	if (error == -E2BIG)
		places_short = true;
	else if (!error && (!find_process(host_pid) || !send_detail(process, host_pid, true)))
		bpf_map_delete_elem(&at_full, &host_pid);
	return 0;
}

static __always_inline bool is_grower(__u32 host_pid)
{
	for (int i = 0; i < MAX_GROWERS; i++)
		if (growers[i] == host_pid)
			return true;
	return false;
}

/* Called by the sweep, with the level of the limit that the process is nearest to. */
__noinline int reconsider_full_detail(__u64 task, __u32 host_pid, __u32 level)
{
	if (level < switch_level() && is_grower(host_pid)) {
		level = switch_level();
		consider_full_detail(task, level);
	}

	struct place_at_full *place = bpf_map_lookup_elem(&at_full, &host_pid);
	struct process *process = find_process(host_pid);
	__u64 now = bpf_ktime_get_ns();
	bool clear = level < switch_level() / 5 * 4;

	if (process && clear)
		process->resume_level = 0;
	if (!place || !process)
		return 0;
	if (level >= place->highest + GROWTH) {
		place->highest = level;
		place->grew_ns = now;
	}
	place->clear_ns = !clear ? 0 : place->clear_ns ?: now;
	if (clear ? now < place->clear_ns + STAYS_CLEAR : !places_short || now < place->grew_ns + STAYS_LEVEL)
		return 0;
	if (!send_detail(process, host_pid, false))
		return 0;
	process->resume_level = clear ? 0 : level + GROWTH;
	bpf_map_delete_elem(&at_full, &host_pid);
	return 0;
}

/*
 * What a child is born with is no growth, or a server's workers would take every place. One that shares its
 * parent's memory has none of its own until it execs.
 */
__noinline int inherit_level(__u64 child, __u32 shares_memory)
{
	struct process *process = find_process(BPF_CORE_READ((struct task_struct *)child, tgid));

	if (config.detail != DETAIL_AUTO || !process)
		return 0;
	process->cgroup_level = shares_memory ? 0 : cgroup_level_of(child);
	process->resume_level = shares_memory ? ~0U : highest_level(process) + GROWTH_OF_A_CHILD;
	return 0;
}

/* At exit and at exec, which the loader hears of anyway. */
__noinline int leave_full_detail(__u32 host_pid)
{
	if (config.detail == DETAIL_AUTO)
		bpf_map_delete_elem(&at_full, &host_pid);
	return 0;
}
