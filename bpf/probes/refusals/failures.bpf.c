/*
 * What happens when a call fails: copy all that the kernel's checks looked at, so that the
 * loader can repeat them even after the process has gone.
 *
 * Failures with one signature (call, error, rough size and place) are counted in `storms`. Only
 * the first few, and then a few a second, are sent. A process that fails in very many places or
 * threads goes on with signatures that leave the place out, so that no count is evicted.
 */
#include "bpf/lib/ring.h"
#include "bpf/probes/refusals/obstacles.h"
#include "bpf/probes/refusals/trouble.h"

#define STORM_BURST 2
#define STORM_INTERVAL (200 * MS)
#define PLACED_SIGNATURES 128

/* The most that any call keeps free below vm.max_map_count. */
#define MAP_COUNT_SLACK 5

/* Below the usual vm.mmap_min_addr nothing can be mapped. */
#define LOWEST_ADDRESS 0x10000

#define MREMAP_MAYMOVE 1
#define MREMAP_FIXED 2

DEFINE_MAP(storms, LRU_HASH, __u64, struct storm_tally, 8192);

static __always_inline void note_failure(struct trouble *trouble, const struct call_request *request,
					 __u64 signature, __u64 now)
{
	bool has_fallback = is_arena_reservation(request);

	/* malloc tries a new arena as its last resort: the failure before that one is what counts. */
	if (has_fallback && trouble->bytes && !trouble->recovered_ns && now - trouble->failed_ns < 10 * MS)
		return;
	/* This only passes on what a refused shmget returned. */
	if (request->call == CALL_SHMAT && request->fd < 0 && trouble->call == CALL_SHMGET)
		return;
	trouble->signature = signature;
	trouble->failed_ns = now;
	trouble->recovered_ns = trouble->granted = 0;
	trouble->bytes = has_fallback ? 0 : request->length;
	trouble->call = request->call;
	trouble->forbade_code = is_forbidden(request) && request->prot & PROT_EXEC;
	trouble->host_tid = bpf_get_current_pid_tgid();
}

__noinline __u64 size_class(__u64 bytes)
{
	/* Sets every bit below the highest. */
	for (int shift = 1; shift < 64; shift *= 2)
		bytes |= bytes >> shift;
	return bytes;
}

static __always_inline bool kernel_chose_the_place(const struct call_request *request)
{
	if (request->call == CALL_MMAP)
		return !(request->flags & (MAP_FIXED | MAP_FIXED_NOREPLACE));
	if (request->call == CALL_MREMAP)
		return (request->flags & (MREMAP_MAYMOVE | MREMAP_FIXED)) == MREMAP_MAYMOVE;
	return request->call == CALL_SHMAT && !request->address;
}

static __always_inline void survey_window(struct wire_failure *record, struct thread *thread, __u64 mm)
{
	const struct call_request *request = &record->request;
	const struct usage *usage = &record->usage;
	__u64 low = LOWEST_ADDRESS, high = BPF_CORE_READ((struct mm_struct *)mm, task_size);
	__u64 named = request->address + (kernel_chose_the_place(request) ? 0 : request->length);

	if (high > DEFAULT_ADDRESS_SPACE && named <= DEFAULT_ADDRESS_SPACE)
		high = DEFAULT_ADDRESS_SPACE;
	if (request->compat && high > COMPAT_ADDRESS_SPACE) {
		high = COMPAT_ADDRESS_SPACE;
	} else if (!request->compat && request->call == CALL_MMAP && request->flags & MAP_32BIT) {
		low = MAP_32BIT_LOW;
		high = MAP_32BIT_HIGH;
	}
	__builtin_memset(&record->window, 0, sizeof(record->window));
	record->window.low = low;
	record->window.high = high;
	if (request->error != ENOMEM || !kernel_chose_the_place(request) || request->length > high - low)
		return;
	/* If even the average gap is large enough there was room, and the walk can be spared. */
	if (high - low > usage->virtual &&
	    (high - low - usage->virtual) / (usage->mappings + 1) > 2 * request->length)
		return;
	survey_areas(mm, low, high);
	record->window = thread->survey;
}

static __always_inline void survey_range(struct wire_failure *record, struct thread *thread, __u64 mm)
{
	const struct call_request *request = &record->request;
	__u64 low = request->address & ~(PAGE_BYTES - 1);
	__u64 high = page_up(request->address + request->length);

	if (request->call == CALL_BRK)
		low = page_up(request->address);
	else if (request->call == CALL_MREMAP)
		high = page_up(request->address + request->old_length);
	else if (request->call == CALL_FORK)
		high = request->error == ENOMEM && !(request->flags & CLONE_VM) ? ~0ULL : low;
	else if (request->call == CALL_SHMGET || kernel_chose_the_place(request))
		high = low;
	survey_areas(mm, low, high);
	record->range = thread->survey;
	read_area((void *)find_area(mm, low), &record->area);
}

static __always_inline void read_circumstances(struct wire_failure *record, struct task_struct *task)
{
	const struct call_request *request = &record->request;
	struct percpu_counter *committed = (void *)config.committed_address;
	struct mm_struct *mm = BPF_CORE_READ(task, mm);

	read_usage(task, &record->usage);
	record->heap_and_data = BPF_CORE_READ(mm, brk) - BPF_CORE_READ(mm, start_brk) +
				BPF_CORE_READ(mm, end_data) - BPF_CORE_READ(mm, start_data);
	record->committed = BPF_CORE_READ(committed, count) * PAGE_BYTES;
	record->peak_virtual =
		BPF_CORE_READ(mm, mm_users.counter) > 1 ? BPF_CORE_READ(mm, hiwater_vm) * PAGE_BYTES : 0;
	record->may_lock = has_capability(task, CAP_IPC_LOCK);
	record->locks_future = !!(BPF_CORE_READ(mm, def_flags) & VM_LOCKED);
	record->has_fallback = request->call == CALL_BRK || is_arena_reservation(request);
	record->huge_file = false;
	if (request->call == CALL_MMAP && !(request->flags & MAP_ANONYMOUS)) {
		struct file *file = file_of_descriptor(request->fd);

		record->huge_file = BPF_CORE_READ(file, f_inode, i_sb, s_magic) == HUGETLBFS_MAGIC;
	}
}

static __noinline void fill_failure(struct wire_failure *record, __u64 request, __u64 regs, __u64 signature,
				    __u64 ticket)
{
	struct storm_tally *storm = bpf_map_lookup_elem(&storms, &signature);

	fill_header(&record->header, WIRE_FAILURE, find_process(current_host_pid()));
	fill_origin(&record->origin, (void *)regs, 0, ticket);
	bpf_probe_read_kernel(&record->request, sizeof(record->request), (void *)request);
	record->signature = signature;
	record->ordinal = storm ? storm->count : 1;
	if (storm)
		storm->was_sent = true;
	read_circumstances(record, current_task());
}

static __always_inline __u64 need_storm(struct process *process, const struct call_request *request,
					struct pt_regs *regs)
{
	static const struct storm_tally fresh;
	struct task_struct *task = current_task();
	bool crowded = (__u32)BPF_CORE_READ(task, mm, map_count) + MAP_COUNT_SLACK >= max_map_count;
	__u64 anywhere = mix(current_host_pid(), BPF_CORE_READ(task, group_leader, start_time));

	anywhere = mix(mix(anywhere, process->image.id), request->call | request->error << 8 | crowded << 24);
	anywhere = mix(anywhere, size_class(request->length));

	__u64 signature = mix(mix(mix(anywhere, bpf_get_current_pid_tgid()), read_ip(regs)), read_sp(regs));

	if (bpf_map_lookup_elem(&storms, &signature))
		return signature;
	if (process->signatures < PLACED_SIGNATURES)
		__sync_fetch_and_add(&process->signatures, 1);
	else
		signature = anywhere;
	if (!bpf_map_lookup_elem(&storms, &signature))
		bpf_map_update_elem(&storms, &signature, &fresh, BPF_NOEXIST);
	return signature;
}

/* Returns its signature if it is to be sent, and otherwise 0. */
__noinline __u64 count_failure(__u64 request_address, __u64 regs)
{
	struct process *process = find_process(current_host_pid());
	struct call_request request;

	if (!process)
		return 0;
	bpf_probe_read_kernel(&request, sizeof(request), (void *)request_address);
	/* A fork or an exec that a kill cuts short fails with ENOMEM, which nobody is left to see. */
	if (request.call >= CALL_COUNT && signal_is_pending(SIGKILL))
		return 0;

	struct thread *thread = need_thread();
	__u64 now = bpf_ktime_get_ns();
	__u64 signature = need_storm(process, &request, (void *)regs);

	note_failure(&process->trouble, &request, signature, now);
	if (thread)
		note_failure(&thread->trouble, &request, signature, now);

	struct storm_tally *storm = bpf_map_lookup_elem(&storms, &signature);

	if (!storm)
		return 0;
	__sync_fetch_and_add(&storm->count, 1);
	storm->last_ns = now;
	/* A repeat is counted anyway, and must not take the room of another's first failure. */
	if (storm->was_sent && !ring_has_room(URGENCY_RARE))
		return 0;
	return spend(&storm->budget, now, STORM_INTERVAL, STORM_BURST) ? signature : 0;
}

static __noinline bool may_send_stack(void)
{
	struct process *process = find_process(current_host_pid());
	struct task_struct *task = current_task();

	/* An exec that is cut short leaves the old program's registers, and memory that has no code yet. */
	return process && BPF_CORE_READ(task, mm, end_code) &&
	       spend(&process->stack_budget, bpf_ktime_get_ns(), MS, 2000);
}

/* A survey takes all the nested calls that are left, and the copy of a stack most of BPF's own. */
__noinline int record_failure(__u64 request, __u64 regs, __u32 filtering)
{
	__u64 signature = count_failure(request, regs);

	if (!signature)
		return 0;
	announce((__u64)current_task(), ARRIVAL_UPDATE);

	__u64 ticket = may_send_stack() ? send_stack(regs) : 0;
	struct thread *thread = find_thread();
	struct wire_failure *record = thread ? ring_reserve(sizeof(*record), URGENCY_FAILURE) : NULL;

	if (!record)
		return count_loss(find_process(current_host_pid()));
	fill_failure(record, request, regs, signature, ticket);
	survey_range(record, thread, current_mm());
	survey_window(record, thread, current_mm());
	read_obstacles(record, filtering);
	ring_send_now(record);
	return 0;
}

/* Its hook is a program of its own, and the walkers of languages' frames would take long to verify again. */
__noinline int record_filtered(__u64 request, __u64 regs)
{
	__u64 signature = count_failure(request, regs);

	if (!signature)
		return 0;
	announce((__u64)current_task(), ARRIVAL_UPDATE);

	__u64 ticket = may_send_stack() ? copy_needed_stack(regs) : 0;
	struct wire_failure *record = ring_reserve(sizeof(*record), URGENCY_FAILURE);

	if (!record)
		return count_loss(find_process(current_host_pid()));
	__builtin_memset(record, 0, __builtin_offsetof(struct wire_failure, path.names));
	fill_failure(record, request, regs, signature, ticket);
	record->obstacles.filtering = FILTER_REFUSED;
	ring_send_now(record);
	return 0;
}
