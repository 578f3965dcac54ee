/*
 * State and services that the probes share.
 *
 * The services are global functions that take addresses as plain numbers. The verifier checks a
 * global function once, whoever calls it and however often, which keeps loading quick and lets
 * nested loops reach far past the 8,000 turns that Linux 5.10 would follow.
 */
#pragma once

#include "bpf/compat/arch.h"

#define MS 1000000ULL
#define MAX_CGROUP_DEPTH 32
#define MAX_ANCESTORS 64

struct limit_watch {
	__u64 allowed;
	__u64 mark_ns; /* when the level was `mark` */
	__u64 clear_ns;
	__u64 budget;
	__u32 mark;
	__u32 level : 31; /* 0 while it is far from the limit */
	__u32 crossed : 1;
};

struct process {
	struct process_totals totals; /* first, for the loader to read */
	struct trouble trouble;
	struct program_image image;
	__u64 brk;
	__u64 code_pages;
	__u64 stack_budget;
	struct limit_watch watches[LIMIT_COUNT];
	__u64 known_cgroup; /* what the loader was last told */
	__u64 known_name;
	__u64 cgroup_budget;
	__u64 sigterm_budget;
	__u32 cgroup_level; /* its own share of its tightest cgroup */
	__u32 cgroup_step;
	__u32 trial_pages; /* an arena that glibc has reserved, and may give straight back */
	__u32 trial_tid;
	__u64 resident_pages[2]; /* anonymous and shared, as they were last seen */
	__s64 sampled_bytes; /* its size when a page fault last had the limits looked at */
	__u64 reclaim_ns;
	__u64 managed_start; /* all of its managed memory lies between these */
	__u64 managed_end;
	__u64 refused_prefetch; /* its bytes, until one of a like size succeeds */
	__u64 frameless[2]; /* just past the system calls of wrappers that were found to have no frame */
	__u32 lost;
	__u32 resume_level; /* below it, it is not switched to full detail again */
	__u32 full_detail;
	__u32 runs_go; /* some stack of its has been found to be Go's */
	__u32 signatures; /* of failures, since its exec */
	__u32 signalled_by_other; /* a bit for each signal */
	__u32 has_spoken; /* on its standard error */
	__u32 faulted_tid; /* the latest thread to handle a fault, until it exits */
};

/* A write barrier's fault, kept back until it turns out to be more than that. */
struct held_fault {
	__u64 address; /* 0 for none */
	__u64 ip;
	__u64 sp;
	__u64 error_code;
};

/* Only for threads that have failed a call, taken a fault, reclaimed memory or called UVM. */
struct thread {
	struct trouble trouble;
	struct survey survey;
	struct held_fault held;
	__u64 barrier_tick; /* when `held` was last found to need no stack */
	__u64 survey_cursor;
	__u64 major_faults; /* at its last reclaim */
	__u64 uvm_status; /* of the ioctl that it is in */
	__u32 handlers_running;
	__u32 has_faulted;
};

#define DEFINE_MAP(name, kind, key_type, value_type, entries)                                                \
	struct {                                                                                             \
		__uint(type, BPF_MAP_TYPE_##kind);                                                           \
		__uint(max_entries, entries);                                                                \
		__type(key, key_type);                                                                       \
		__type(value, value_type);                                                                   \
	} name SEC(".maps")

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096); /* the loader sets it */
} ring SEC(".maps") __weak;

DEFINE_MAP(processes, HASH, __u32, struct process, WIRE_MAX_PROCESSES) __weak;
DEFINE_MAP(threads, LRU_HASH, __u32, struct thread, 8192) __weak;
DEFINE_MAP(counters, PERCPU_ARRAY, __u32, struct probe_counters, 1) __weak;

extern const volatile struct wire_config config;
extern __u64 user_regs_offset;
extern __u32 own_host_pid;
extern __u32 own_pid_level;
extern __u32 max_map_count;

/* areas.bpf.c */
extern __u64 find_area(__u64 mm, __u64 address);
extern int survey_areas(__u64 mm, __u64 low, __u64 high);
/* breakpoints.bpf.c */
extern int on_new_thread(__u64 task);
/* cgroups.bpf.c */
extern __u64 nearest_full_cgroup(__u64 task);
extern __u64 tightest_cgroup_limit(__u64 task);
extern __u64 limited_cgroup_from(__u64 memcg);
extern __u32 cgroup_level_of(__u64 task);
extern int check_cgroups(void);
/* code.bpf.c */
extern int send_mapping(__u64 vma, __u32 traits);
extern int send_file_mapping(__u64 vma, __u32 traits);
extern int send_layout(void);
extern int keep_compat_vdso(__u64 mm);
/* detail.bpf.c */
extern int consider_full_detail(__u64 task, __u32 level);
extern int reconsider_full_detail(__u64 task, __u32 host_pid, __u32 level);
extern int inherit_level(__u64 child, __u32 shares_memory);
extern int leave_full_detail(__u32 host_pid);
/* gpu/calls.bpf.c */
extern int on_ioctl(__u64 regs, __u64 returned);
extern int on_managed_change(__u64 regs, __u32 call, __u64 start, __u64 end, int fd);
/* gpu/files.bpf.c */
extern __u64 gpu_device_of(__u64 file);
extern __u64 open_gpu_devices(__u64 task);
/* limits.bpf.c */
extern int watch_own_limit(__u64 regs, __u32 limit, __u32 level, __u64 allowed);
extern int watch_limit_of(__u64 task, __u32 limit, __u32 level, __u64 allowed);
/* output.bpf.c */
extern int on_write(__u64 regs, __u32 fd, __u64 address, __u64 count, __u32 has_vectors);
extern int announces_gos_end(__u64 address, __u64 size);
extern int note_abort(void);
extern int end_output(__u32 status);
/* processes.bpf.c */
extern int adopt_current(void);
extern int announce_arrival(__u64 task, __u32 arrival, __u64 gpu_devices);
extern int in_traced_cgroup(__u64 task);
/* signals.bpf.c */
extern int on_sigreturn(__u64 regs, __u64 ip);
extern int on_quit(void);
/* runtimes/go.bpf.c */
extern __u64 goroutine_callers(__u64 regs);
extern int send_goroutine(__u64 regs, __u64 ticket);
/* runtimes/jvm/throws.bpf.c */
extern int on_jvm_breakpoint(void);
/* runtimes/uses.bpf.c */
extern int notice_runtime(__u64 vma);
extern int inherit_runtime(__u32 child_host_pid);
/* runtimes/walk.bpf.c */
extern int send_frames(__u64 regs, __u64 ticket, __u32 needed);
extern __u64 frames_site(__u64 regs, __u64 now);
/* stacks.bpf.c */
extern __u64 call_site(__u64 regs);
extern __u64 copy_needed_stack(__u64 regs);
extern __u64 copy_sampled_stack(__u64 regs, __u64 site, __u64 now);
extern __u64 copy_rare_stack(__u64 regs, __u64 site);
extern int copy_other_stack(__u64 ip, __u64 sp, __u64 ticket);

/* Called beside the copy and not from it, as calls may nest only eight deep. */
static __always_inline __u64 with_frames(__u64 regs, __u64 ticket, bool needed)
{
	if (ticket)
		send_frames(regs, ticket, needed);
	return ticket;
}

/* For a call. Its size may be any, so its stack cannot be estimated from another line's. */
static __always_inline __u64 site_with_frames(__u64 regs, __u64 now)
{
	return call_site(regs) ^ frames_site(regs, now);
}

/* A stack that a finding needs. Returns its ticket, or 0 when the ring is too full. */
static __always_inline __u64 send_stack(__u64 regs)
{
	return with_frames(regs, copy_needed_stack(regs), true);
}

/* A stack that may never be looked at. Returns 0 when over budget. */
static __always_inline __u64 sample_stack_at(__u64 regs, __u64 site, __u64 now)
{
	return with_frames(regs, copy_sampled_stack(regs, site, now), false);
}

static __always_inline __u64 sample_stack(__u64 regs, __u64 site)
{
	return sample_stack_at(regs, site, bpf_ktime_get_ns());
}

/* Only for a site's first few, and then seldom. */
static __always_inline __u64 sample_rare_stack(__u64 regs, __u64 site)
{
	return with_frames(regs, copy_rare_stack(regs, site), false);
}

static __always_inline void announce(__u64 task, __u32 arrival)
{
	announce_arrival(task, arrival, 0);
}

/* An iterator's task if it stands for a process: the leader, or any thread once the leader has exited. */
static __always_inline struct task_struct *process_of_iterator(struct bpf_iter__task *context)
{
	/* Through memory, to make it a plain number for the verifier. */
	struct task_struct *task = (void *)read_word(field_address(context, struct bpf_iter__task, task));
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);

	return task && BPF_CORE_READ(task, mm) && (task == leader || !BPF_CORE_READ(leader, mm)) ? task
												 : NULL;
}

static __always_inline __u32 current_host_pid(void)
{
	return bpf_get_current_pid_tgid() >> 32;
}

static __always_inline struct process *find_process(__u32 host_pid)
{
	return bpf_map_lookup_elem(&processes, &host_pid);
}

/* The running process if it is traced. With --all and --cgroup this is where a newcomer joins. */
static __always_inline struct process *traced_process(void)
{
	struct process *process = find_process(current_host_pid());

	if (process || config.scope == SCOPE_PIDS || !adopt_current())
		return process;
	return find_process(current_host_pid());
}

static __always_inline struct thread *find_thread(void)
{
	__u32 host_tid = bpf_get_current_pid_tgid();

	return bpf_map_lookup_elem(&threads, &host_tid);
}

static __always_inline struct thread *need_thread(void)
{
	static const struct thread fresh;
	__u32 host_tid = bpf_get_current_pid_tgid();

	bpf_map_update_elem(&threads, &host_tid, &fresh, BPF_NOEXIST);
	return bpf_map_lookup_elem(&threads, &host_tid);
}

static __always_inline struct probe_counters *cpu_counters(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&counters, &zero);
}

/* bpf_task_pt_regs() came in 5.15, so the system-call hook measures where the registers lie. */
static __always_inline struct pt_regs *user_regs(struct task_struct *task)
{
	return (struct pt_regs *)((__u64)BPF_CORE_READ(task, stack) + user_regs_offset);
}

static __always_inline __u32 highest_level(struct process *process)
{
	__u32 highest = process->cgroup_level;

	for (int i = 0; i < LIMIT_COUNT; i++)
		highest = process->watches[i].level > highest ? process->watches[i].level : highest;
	return highest;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/*
 * Allows `burst` events at once, then one each `interval`. The budget is a single time: when all
 * that was spent will have been earned back.
 */
static __always_inline bool spend(__u64 *budget, __u64 now, __u64 interval, __u64 burst)
{
	__u64 earned_at = *budget > now ? *budget : now;

	if (earned_at - now >= interval * burst)
		return false;
	*budget = earned_at + interval;
	return true;
}

static __always_inline __u64 page_up(__u64 address)
{
	return (address + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1);
}

static __always_inline void note_peak_virtual(struct process *process, __u64 bytes)
{
	if (bytes > process->totals.peak_virtual)
		process->totals.peak_virtual = bytes;
}

/*
 * Since 6.13 a program's stack is kept for each CPU, unless it makes a tail call. The kernel guards only the
 * stubs and relays against running twice on one CPU, so a handler must have its stack on the task's own.
 */
#define STAY_ON_THE_TASKS_STACK(ctx, programs)                                                               \
	do {                                                                                                 \
		if (!config.ring_bytes)                                                                      \
			bpf_tail_call(ctx, programs, 0);                                                     \
	} while (0)
