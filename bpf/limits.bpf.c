/* Warns once when a process crosses --warn-at of a limit, and again only after it has come clear. */
#include "bpf/ring.h"
#include "bpf/usage.h"

/* A crossing is forgotten at this share of the warning level, but not sooner than this. */
#define CLEAR_PERCENT 90
#define QUIET_TIME (60000 * MS)

/* `regs` is 0 for a task other than the running one. */
__noinline int send_near_limit(__u64 task_address, __u64 regs, __u32 limit)
{
	struct task_struct *task = (void *)task_address;

	announce((__u64)task, ARRIVAL_UPDATE);

	__u64 ticket = regs ? send_stack(regs) : 0;
	struct process *process = find_process(BPF_CORE_READ(task, tgid));
	struct wire_near_limit *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_NEAR_LIMIT, process);
	fill_origin(&record->origin, (void *)regs, 0, ticket);
	record->header.host_pid = BPF_CORE_READ(task, tgid);
	read_usage(task, &record->usage);
	record->limit = limit;
	ring_send_now(record);
	return true;
}

static __always_inline void check(struct process *process, __u64 task, __u64 regs, enum wire_limit limit,
				  __u64 used, __u64 allowed)
{
	/* Counted in pages or mappings, so that even an unlimited limit times 100 fits. */
	__u64 level = (allowed * config.warn_percent + 99) / 100;

	if (process->crossed & 1 << limit) {
		if (used < level * CLEAR_PERCENT / 100 &&
		    bpf_ktime_get_ns() > process->warned_ns[limit] + QUIET_TIME)
			process->crossed &= ~(1 << limit);
	} else if (used >= level && allowed) {
		process->crossed |= 1 << limit;
		process->warned_ns[limit] = bpf_ktime_get_ns();
		if (!send_near_limit(task ?: (__u64)current_task(), regs, limit))
			process->crossed &= ~(1 << limit);
	}
}

/* Runs after each call, and keeps the peaks as well. */
__noinline int check_limits(__u64 regs)
{
	struct process *process = find_process(current_host_pid());
	__u64 pages = CURRENT(mm, total_vm);
	__u32 mappings = CURRENT(mm, map_count);

	if (!process)
		return 0;
	if (pages * WIRE_PAGE > process->totals.peak_virtual)
		process->totals.peak_virtual = pages * WIRE_PAGE;
	if (mappings > process->totals.peak_mappings)
		process->totals.peak_mappings = mappings;
	if (pages > process->trial_pages)
		pages -= process->trial_pages;
	check(process, 0, regs, LIMIT_ADDRESS_SPACE, pages,
	      usable_addresses(CURRENT(mm, task_size)) / WIRE_PAGE);
	check(process, 0, regs, LIMIT_MAP_COUNT, mappings, max_map_count);
	check(process, 0, regs, LIMIT_RLIMIT_AS, pages,
	      CURRENT(signal, rlim[RLIMIT_AS].rlim_cur) / WIRE_PAGE);
	check(process, 0, regs, LIMIT_RLIMIT_DATA, CURRENT(mm, data_vm),
	      CURRENT(signal, rlim[RLIMIT_DATA].rlim_cur) / WIRE_PAGE);
	return 0;
}

/* For a process that was running already, and may make no further call. */
__noinline int check_limits_of(__u64 task_address)
{
	struct task_struct *task = (void *)task_address;
	struct process *process = find_process(BPF_CORE_READ(task, tgid));
	struct wire_usage usage;

	if (!process)
		return 0;
	read_usage(task, &usage);
	check(process, task_address, 0, LIMIT_ADDRESS_SPACE, usage.virtual / WIRE_PAGE,
	      usage.address_space / WIRE_PAGE);
	check(process, task_address, 0, LIMIT_MAP_COUNT, usage.mappings, usage.max_mappings);
	check(process, task_address, 0, LIMIT_RLIMIT_AS, usage.virtual / WIRE_PAGE,
	      usage.rlimit_as / WIRE_PAGE);
	check(process, task_address, 0, LIMIT_RLIMIT_DATA, usage.data / WIRE_PAGE,
	      usage.rlimit_data / WIRE_PAGE);
	return 0;
}
