/*
 * Decides which processes are traced, and follows them through fork, exec and exit.
 *
 * A process is traced while it has an entry in `processes`. The census adds those that were there
 * first, fork adds their children, and with --all or --cgroup anyone else joins at its first call.
 */
#include "bpf/lib/paths.h"
#include "bpf/lib/ring.h"
#include "bpf/lib/usage.h"
#include "bpf/probes/errands.h"
#include "bpf/probes/growth.h"
#include "bpf/probes/relays.h"

/* The pids given to -p, in memtrace's namespace. Emptied after the census, as pids are reused. */
DEFINE_MAP(targets, HASH, __u32, __u32, MAX_TARGETS);

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, 4);
} target_cgroup SEC(".maps");

/* Too large for the BPF stack; only the loader's own thread runs the census. */
static struct wire_process census_entry;

static __always_inline void reset_for_image(struct process *process, struct mm_struct *mm)
{
	process->image.id = mix(mix(BPF_CORE_READ(mm, start_stack), BPF_CORE_READ(mm, start_code)),
				BPF_CORE_READ(mm, end_code));
	process->image.bits = BPF_CORE_READ(mm, task_size) > COMPAT_ADDRESS_SPACE ? 64 : 32;
	process->signatures = 0;
	process->brk = BPF_CORE_READ(mm, brk);
	process->resident_pages[0] = resident_bytes(mm, MM_ANONPAGES) / PAGE_BYTES;
	process->resident_pages[1] = resident_bytes(mm, MM_SHMEMPAGES) / PAGE_BYTES;
	process->code_pages = BPF_CORE_READ(mm, exec_vm);
	process->totals.peak_virtual = BPF_CORE_READ(mm, total_vm) * PAGE_BYTES;
	process->totals.peak_mappings = BPF_CORE_READ(mm, map_count);
}

/* Returns whether the process is new. */
__noinline int add_process(__u64 task_address)
{
	static const struct process fresh;
	struct task_struct *task = (void *)task_address;
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	__u32 host_pid = BPF_CORE_READ(task, tgid);

	if (!own_host_pid || host_pid == own_host_pid || !mm || BPF_CORE_READ(task, flags) & PF_KTHREAD)
		return false;
	if (bpf_map_update_elem(&processes, &host_pid, &fresh, BPF_NOEXIST)) {
		if (!find_process(host_pid))
			count_loss(NULL);
		return false;
	}

	struct process *process = find_process(host_pid);

	/* Its exit hook may have run already, and then nobody would remove it. */
	if (!process || !BPF_CORE_READ(task, signal, live.counter)) {
		bpf_map_delete_elem(&processes, &host_pid);
		return false;
	}
	reset_for_image(process, mm);
	note_peak_virtual(process, BPF_CORE_READ(mm, hiwater_vm) * PAGE_BYTES);
	process->totals.minor_faults = BPF_CORE_READ(task, signal, min_flt);
	process->totals.major_faults = BPF_CORE_READ(task, signal, maj_flt);
	process->full_detail = config.detail == DETAIL_FULL;
	keep_compat_vdso((__u64)mm);
	return true;
}

static __always_inline void describe(struct task_struct *task, __u32 arrival, struct wire_process *out)
{
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	struct cgroup_subsys_state *memory = memory_css(task);
	struct process *process = find_process(BPF_CORE_READ(task, tgid));

	if (process) {
		process->known_cgroup = cgroup_stamp(task);
		process->known_name = name_stamp(task);
	}
	out->image_id = process ? process->image.id : 0;
	out->header.lost = process ? process->lost : 0;
	out->header.kind = WIRE_PROCESS;
	out->header.host_pid = BPF_CORE_READ(task, tgid);
	read_task(task, &out->task);
	out->arrival = arrival;
	out->forker_host_pid = current_host_pid();
	out->parent_host_pid = BPF_CORE_READ(task, real_parent, tgid);
	out->bits = !mm ? 0 : BPF_CORE_READ(mm, task_size) > COMPAT_ADDRESS_SPACE ? 64 : 32;
	out->mappings = BPF_CORE_READ(mm, map_count);
	out->uid = BPF_CORE_READ(task, cred, fsuid.val);
	out->mount_namespace = BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum);
	/* Under cgroup v1 the unified tree is often unused, and the memory controller's says more. */
	if (!BPF_CORE_READ(cgroup, level) && memory)
		cgroup = BPF_CORE_READ(memory, cgroup);
	read_cgroup_path(cgroup, &out->cgroup);
}

__noinline int announce_arrival(__u64 task_address, __u32 arrival, __u64 gpu_devices)
{
	struct task_struct *task = (void *)task_address;
	struct process *process = find_process(BPF_CORE_READ(task, tgid));
	struct wire_process *record = ring_reserve(sizeof(*record), URGENCY_ARRIVAL);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_PROCESS, process);
	describe(task, arrival, record);
	record->gpu_devices = gpu_devices;
	ring_send_batched(record, sizeof(*record));
	return 0;
}

__noinline int adopt_current(void)
{
	__u64 task = (__u64)current_task();

	if (config.scope == SCOPE_CGROUP && bpf_current_task_under_cgroup(&target_cgroup, 0) != 1)
		return false;
	if (add_process(task)) {
		announce_arrival(task, ARRIVAL_JOINED, open_gpu_devices(task));
		send_layout();
	}
	return true;
}

/* For a task other than the running one, which the helper cannot judge. */
__noinline int in_traced_cgroup(__u64 task)
{
	struct cgroup *cgroup = BPF_CORE_READ((struct task_struct *)task, cgroups, dfl_cgrp);

	if (config.scope != SCOPE_CGROUP)
		return config.scope == SCOPE_ALL;
	for (int i = 0; i < MAX_ANCESTORS && cgroup; i++) {
		if (BPF_CORE_READ(cgroup, kn, id) == config.cgroup_id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

__noinline int descends_from_target(__u64 task_address)
{
	struct task_struct *task = (void *)task_address;

	for (int i = 0; i < MAX_ANCESTORS; i++) {
		__u32 pid = visible_id(BPF_CORE_READ(task, group_leader), 0);

		if (!pid)
			return false;
		if (bpf_map_lookup_elem(&targets, &pid))
			return true;
		task = BPF_CORE_READ(task, real_parent);
	}
	return false;
}

SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	__u32 host_pid = BPF_CORE_READ(child, tgid);

	STAY_ON_THE_TASKS_STACK(ctx, &relayed);
	if (host_pid == current_host_pid())
		return on_new_thread((__u64)child);

	struct process *inherited = traced_process();

	if (!inherited || !add_process((__u64)child))
		return 0;

	struct process *process = find_process(host_pid);

	/* The parent's warning covers a child that is born near the same limit. */
	for (int i = 0; process && i < LIMIT_COUNT; i++) {
		process->watches[i].level = inherited->watches[i].level;
		process->watches[i].crossed = inherited->watches[i].crossed;
	}

	bool shares_memory = BPF_CORE_READ(child, mm) == BPF_CORE_READ(parent, mm);

	inherit_level((__u64)child, shares_memory);
	inherit_runtime(host_pid);
	announce((__u64)child, shares_memory ? ARRIVAL_SHARED : ARRIVAL_FORKED);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, __u32 old_host_tid)
{
	struct process *process = traced_process();
	struct mm_struct *mm = BPF_CORE_READ(task, mm);

	STAY_ON_THE_TASKS_STACK(ctx, &relayed);
	if (!process)
		return 0;
	bpf_map_delete_elem(&threads, &old_host_tid);
	__builtin_memset(&process->trouble, 0, sizeof(process->trouble));
	__builtin_memset(process->watches, 0, sizeof(process->watches));
	process->trial_pages = process->resume_level = process->cgroup_level = process->cgroup_step = 0;
	process->full_detail = config.detail == DETAIL_FULL;
	leave_full_detail(current_host_pid());
	forget_growth(process->image.id);
	process->managed_start = process->managed_end = 0;
	process->totals.ignored_hints = process->runs_go = process->faulted_tid = 0;
	reset_for_image(process, mm);
	keep_compat_vdso((__u64)mm);
	announce((__u64)task, ARRIVAL_EXEC);
	send_layout();
	return 0;
}

/* Not inlined, to spare the stack that on_quit() needs. */
static __noinline int end_process(struct process *process)
{
	struct task_struct *task = current_task();
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	__u32 host_pid = current_host_pid();

	/* Several last threads can get here together. The one that removes the entry speaks. */
	struct process_totals totals = process->totals;
	struct trouble trouble = process->trouble;
	struct program_image image = process->image;
	__u32 lost = process->lost, has_spoken = process->has_spoken;

	if (bpf_map_delete_elem(&processes, &host_pid))
		return 0;
	leave_full_detail(host_pid);
	forget_growth(image.id);

	/* The thread's own code would mislead: the siblings of a clean exit die by signal 9. */
	__u32 status = BPF_CORE_READ(signal, flags) & SIGNAL_GROUP_EXIT
			       ? BPF_CORE_READ(signal, group_exit_code)
			       : BPF_CORE_READ(task, group_leader, exit_code);

	if (has_spoken)
		end_output(status);
	if (!status && !ring_has_room(URGENCY_ARRIVAL))
		return count_loss(NULL);

	struct wire_exit *record = ring_reserve(sizeof(*record), URGENCY_DEATH);

	if (!record)
		return count_loss(NULL);
	fill_header(&record->header, WIRE_EXIT, NULL);
	record->header.lost = lost;
	record->totals = totals;
	record->totals.peak_resident = BPF_CORE_READ(signal, maxrss) * PAGE_BYTES;
	record->trouble = trouble;
	read_task(task, &record->task);
	record->image = image;
	record->parent_host_pid = BPF_CORE_READ(task, real_parent, tgid);
	record->status = status;
	record->gpu_devices = record->status ? open_gpu_devices((__u64)task) : 0;
	ring_send_now(record);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context)
{
	return find_process(current_host_pid()) || find_thread() ? hand_over(context, ERRAND_EXIT, 0, 0, 0)
								 : 0;
}

__noinline int after_exit(void)
{
	struct task_struct *task = current_task();
	__u32 host_pid = current_host_pid(), host_tid = bpf_get_current_pid_tgid();
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	struct process *process = find_process(host_pid);

	if (process && BPF_CORE_READ(task, exit_code) && in_exit_group(user_regs(task)))
		on_quit();
	/* Even with no process: a sibling that began to exit later can have got here first. */
	if (find_thread())
		bpf_map_delete_elem(&threads, &host_tid);
	if (!process)
		return 0;
	if (process->faulted_tid == host_tid)
		process->faulted_tid = 0;
	__sync_fetch_and_add(&process->totals.minor_faults, BPF_CORE_READ(task, min_flt));
	__sync_fetch_and_add(&process->totals.major_faults, BPF_CORE_READ(task, maj_flt));
	/* A thread that has faulted must get here before the end is told, or its quit would come too late. */
	return BPF_CORE_READ(signal, live.counter) || process->faulted_tid ? 0 : end_process(process);
}

/* Adds the processes in scope, and lists every traced one. */
SEC("iter/task")
int census(struct bpf_iter__task *context)
{
	struct task_struct *self = current_task();
	struct task_struct *task = process_of_iterator(context);

	own_pid_level = BPF_CORE_READ(self, thread_pid, level);
	own_host_pid = current_host_pid();
	if (!task)
		return 0;
	if (config.scope == SCOPE_PIDS ? descends_from_target((__u64)task) : in_traced_cgroup((__u64)task))
		add_process((__u64)task);
	if (!find_process(BPF_CORE_READ(task, tgid)))
		return 0;
	describe(task, ARRIVAL_FOUND, &census_entry);
	census_entry.gpu_devices = open_gpu_devices((__u64)task);
	bpf_seq_write(context->meta->seq, &census_entry, sizeof(census_entry));
	return 0;
}
