/*
 * Every call that maps, unmaps, splits, grows or locks memory, seen as it returns. So are fork, execve and
 * shmget, for their failures.
 *
 * There are two ways in. Where the kernel allows, the loader puts a stub on each call's wrapper, which
 * jumps here and costs other calls nothing. Otherwise the raw sys_exit tracepoint is used: the classic
 * ones miss 32-bit callers and need tracefs. It runs after every system call on the machine, so other
 * calls are ruled out first, by number. Either way the arguments are still in the saved registers.
 */
#include "bpf/lib/paths.h"
#include "bpf/lib/ring.h"
#include "bpf/probes/limits.h"
#include "bpf/probes/refusals/trouble.h"

#define IPC_INDEX_MASK 0x7fff
#define XARRAY_MAX_DEPTH 4

/* shmat is not told the size. The segments are in an xarray, whose inner pointers end in 0b10. */
__noinline __u64 segment_size(__u32 id)
{
	struct task_struct *task = current_task();
	struct ipc_ids *ids = segments_of(BPF_CORE_READ(task, nsproxy, ipc_ns));
	__u64 entry = (__u64)BPF_CORE_READ(ids, ipcs_idr.idr_rt.xa_head);

	for (int depth = 0; depth < XARRAY_MAX_DEPTH && (entry & 3) == 2; depth++) {
		struct xa_node *node = (void *)(entry - 2);
		__u64 slot = (id & IPC_INDEX_MASK) >> (BPF_CORE_READ(node, shift) & 31) & 63;

		entry = read_word(field_address(node, struct xa_node, slots) + slot * 8);
	}

	struct shmid_kernel *segment = (void *)entry;

	return (__u32)BPF_CORE_READ(segment, shm_perm.id) == id ? BPF_CORE_READ(segment, shm_segsz) : 0;
}

/* brk never returns an error: it answers a refusal, like a query, with the old break. */
static __always_inline void decode_brk(struct process *process, struct call_request *request)
{
	__u64 wanted = request->address;

	request->address = wanted == request->result ? process->brk : request->result;
	request->length = wanted > request->address ? wanted - request->address : 0;
	request->error = wanted > request->result ? ENOMEM : 0;
	process->brk = request->result;
}

/* The calls that are no mapping calls. */
static __always_inline void decode_other(struct call_request *request, const __u64 args[5])
{
	switch (request->call) {
	case CALL_SHMGET:
		request->fd = args[0];
		request->length = args[1];
		request->flags = args[2];
		return;
	case CALL_EXECVE:
		request->flags = request->error && signal_is_pending(SIGSEGV) ? EXEC_PAST_RETURN : 0;
		return;
	case CALL_FORK:
		request->flags = args[0];
		break;
	case VFORK_CALL:
		request->flags = CLONE_VM | CLONE_VFORK;
		break;
	case CLONE3_CALL:
		if (request->error)
			bpf_probe_read_user(&request->flags, sizeof(request->flags), (void *)args[0]);
		break;
	default:
		break;
	}
	request->call = CALL_FORK;
}

static __always_inline void decode(struct process *process, struct call_request *request, const __u64 args[5])
{
	request->address = args[0];
	request->length = args[1];
	switch (request->call) {
	case CALL_MMAP:
		request->prot = args[2];
		request->flags = args[3];
		request->fd = args[4];
		break;
	case CALL_MPROTECT:
		request->prot = args[2];
		break;
	case CALL_MREMAP:
		request->old_length = args[1];
		request->length = args[2];
		request->flags = args[3];
		break;
	case CALL_BRK:
		decode_brk(process, request);
		break;
	case CALL_MADVISE:
		request->flags = args[2];
		break;
	case CALL_MLOCKALL:
		request->flags = args[0];
		/* fall through */
	case CALL_MUNLOCKALL:
		request->address = 0;
		/* fall through */
	case CALL_SHMDT:
		request->length = 0;
		break;
	case CALL_SHMAT:
		request->fd = args[0];
		request->address = args[1];
		request->flags = args[2];
		request->length = segment_size(args[0]);
		break;
	default:
		break;
	}
}

/* NULL for a call or a process that is not traced. Not inlined, to spare the stack that on_call() needs. */
static __noinline struct process *read_request(struct pt_regs *regs, __u32 number, long returned,
					       struct call_request *request)
{
	__u64 args[5];

	request->call = read_arguments(regs, number, request->call, request->compat, args);

	struct process *process = request->call == CALL_NONE ? NULL : traced_process();

	if (!process)
		return NULL;
	if (request->compat)
		returned = (int)returned;
	if (returned < 0 && returned >= -MAX_ERRNO)
		request->error = -returned;
	else
		request->result = read_result(regs, number, request->compat, returned);
	if (request->call < CALL_COUNT)
		decode(process, request, args);
	else
		decode_other(request, args);
	return process;
}

static __noinline void send_call(struct process *process, const struct call_request *request, __u64 regs)
{
	__u64 now = bpf_ktime_get_ns(), site = 0, ticket = 0;

	if (process->full_detail && !request->error) {
		site = site_with_frames(regs, now);
		ticket = sample_stack_at(regs, site, now);
	}

	struct wire_call *record = ring_reserve(sizeof(*record), ticket ? URGENCY_RARE : URGENCY_ROUTINE);
	struct mm_struct *mm = CURRENT_OWN(mm);
	struct file *file = NULL;

	if (!record) {
		count_loss(process);
		return;
	}
	fill_header_at(&record->header, WIRE_CALL, process, now);
	fill_origin(&record->origin, NULL, site, ticket);
	record->request = *request;
	record->vm_flags = 0;
	record->mappings = TYPED(mm, map_count);
	if (request->call == CALL_MMAP && !(request->flags & MAP_ANONYMOUS)) {
		file = file_of_descriptor(request->fd);
	} else if (request->call != CALL_MMAP && returns_address(request->call) && !request->error) {
		struct vm_area_struct *vma = (void *)find_area(current_mm(), request->result);

		record->vm_flags = BPF_CORE_READ(vma, vm_flags);
		file = BPF_CORE_READ(vma, vm_file);
	}
	read_file_name(file, record->name);
	ring_send_batched(record, sizeof(*record));
}

static __always_inline void follow_managed_memory(struct process *process, const struct call_request *request,
						  __u64 regs)
{
	bool maps = request->call == CALL_MMAP;
	bool shares_file = maps && (request->flags & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED;
	bool unmaps = request->call == CALL_MUNMAP || (maps && request->flags & MAP_FIXED);
	__u64 start = maps ? request->result : request->address;

	if (shares_file || (unmaps && process->managed_end))
		on_managed_change(regs, request->call, start, page_up(start + request->length),
				  shares_file ? request->fd : -1);
}

static __always_inline void on_success(struct process *process, const struct call_request *request,
				       __u64 regs)
{
	struct mm_struct *mm = CURRENT_OWN(mm);
	__u64 code_pages = TYPED(mm, exec_vm);

	/* Even at light detail the loader must hear that a library has gone. */
	if (process->full_detail || (request->call == CALL_MUNMAP && code_pages < process->code_pages))
		send_call(process, request, regs);
	/* A store would take the line from the caches of the process's other threads. */
	if (process->code_pages != code_pages)
		process->code_pages = code_pages;
	if (request->prot & PROT_EXEC && !(request->flags & MAP_ANONYMOUS))
		send_mapping(find_area(current_mm(),
				       request->call == CALL_MMAP ? request->result : request->address),
			     0);
	if (request->call == CALL_MMAP && request->address &&
	    request->result != (request->address & ~(PAGE_BYTES - 1)))
		process->totals.ignored_hints++;
	if (is_arena_reservation(request)) {
		process->trial_pages = request->length / PAGE_BYTES;
		process->trial_tid = bpf_get_current_pid_tgid();
	} else if (process->trial_pages && process->trial_tid == (__u32)bpf_get_current_pid_tgid()) {
		process->trial_pages = 0;
	}
	follow_managed_memory(process, request, regs);
}

static __always_inline void count_call(struct process *process, __u64 call, bool failed)
{
	struct probe_counters *counts = cpu_counters();

	__sync_fetch_and_add(&process->totals.calls, 1);
	if (!counts || call >= CALL_COUNT)
		return;
	if (failed)
		counts->calls[call][1]++;
	else
		counts->calls[call][0]++;
}

/* Not inlined, so that the verifier's paths through decode() join before it. */
static __noinline void on_call(struct process *process, const struct call_request *request, __u64 regs)
{
	count_call(process, request->call, request->error);
	if (!request->error)
		on_success(process, request, regs);
	else if (config.failed_calls)
		send_call(process, request, regs);
	if (!request->error || is_notable_failure(request))
		check_own_limits(process, regs);
}

static __noinline int after_write(struct pt_regs *regs, __u32 number, __u32 call, bool compat)
{
	__u64 args[5];

	(void)read_arguments(regs, number, call, compat, args);
	if ((__u32)args[0] != STANDARD_ERROR && (__u32)args[0] != STANDARD_OUTPUT)
		return 0;
	/* Older kernels have dropped the stack by the exit, and only that shows whether a fault led to it. */
	if ((__u32)args[0] == STANDARD_ERROR && call != WRITEV_CALL && announces_gos_end(args[1], args[2]))
		on_quit();
	return on_write(plain_number((__u64)regs), args[0], args[1], args[2], call == WRITEV_CALL);
}

static __always_inline int on_return(struct pt_regs *regs, long returned, enum filtering filtering)
{
	__u64 number = call_number(regs);

	if (!user_regs_offset) {
		struct task_struct *task = current_task();

		user_regs_offset = plain_number((__u64)regs) - (__u64)BPF_CORE_READ(task, stack);
	}
	if ((int)number == AFTER_SIGRETURN)
		return on_sigreturn(plain_number((__u64)regs), typed_ip(regs));
	number = without_abi_bit(number);
	/* Or the compiler checks one copy of it and indexes with another. */
	barrier_var(number);
	if (number >= SYSCALL_LIMIT)
		return 0;
	if (is_ioctl(number))
		return on_ioctl(plain_number((__u64)regs), returned);

	enum call native = native_calls[number], compat = compat_calls[number];

	if (!(native | compat))
		return 0;

	struct call_request request = {.compat = in_compat_call()};

	request.call = request.compat ? compat : native;
	if (request.call >= WRITE_CALL)
		return after_write(regs, number, request.call, request.compat);

	struct process *process = read_request(regs, number, returned, &request);

	if (!process)
		return 0;
	if (request.call < CALL_COUNT)
		on_call(process, &request, plain_number((__u64)regs));
	if (!request.error && process->trouble.failed_ns)
		note_success(process, &request);
	else if (request.error && is_notable_failure(&request))
		record_failure(address_of(&request), plain_number((__u64)regs), filtering);
	return 0;
}

/* An array is for one kind of program. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, 4);
} nowhere SEC(".maps"), other_nowhere SEC(".maps"), exit_nowhere SEC(".maps");

SEC("tp_btf/sys_exit")
int BPF_PROG(on_sys_exit, struct pt_regs *regs, long returned)
{
	STAY_ON_THE_TASKS_STACK(ctx, &exit_nowhere);
	return on_return(regs, returned, FILTER_POSSIBLE);
}

SEC("fexit")
int BPF_PROG(on_wrapper_exit, struct pt_regs *regs, long returned)
{
	STAY_ON_THE_TASKS_STACK(ctx, &nowhere);
	(void)on_return(regs, returned, FILTER_NOT_INVOLVED);
	return 0;
}

/* A stub may jump only to a handler for its own prototype, and the wrappers have two. */
SEC("fexit")
int BPF_PROG(on_other_wrapper_exit, struct pt_regs *regs, long returned)
{
	STAY_ON_THE_TASKS_STACK(ctx, &other_nowhere);
	(void)on_return(regs, returned, FILTER_NOT_INVOLVED);
	return 0;
}

#ifdef __TARGET_ARCH_x86
/* The arguments are read by plain loads, which this hook is given no typed registers for. */
DEFINE_MAP(refused_registers, PERCPU_ARRAY, __u32, struct user_pt_regs, 1);

/* A call that a seccomp filter refuses never reaches its wrapper. Any other still has no result by now. */
SEC("fexit")
int on_filtered(void *ctx)
{
	__u64 regs = (__u64)CURRENT_OWN(stack) + user_regs_offset;
	long returned = read_word(field_address(regs, struct pt_regs, ax));

	if (returned == -ENOSYS || returned >= 0 || !user_regs_offset)
		return 0;

	__u32 zero = 0;
	struct pt_regs *copy = bpf_map_lookup_elem(&refused_registers, &zero);

	if (!copy || bpf_probe_read_kernel(copy, sizeof(struct user_pt_regs), (void *)regs))
		return 0;

	__u64 number = without_abi_bit(call_number(copy));

	barrier_var(number);
	if (number >= SYSCALL_LIMIT)
		return 0;

	struct call_request request = {.compat = in_compat_call()};

	request.call = request.compat ? compat_calls[number] : native_calls[number];
	/* brk's handling expects a break, and no error. */
	if (request.call < WRITE_CALL && request.call != CALL_BRK &&
	    read_request(copy, number, returned, &request) && is_notable_failure(&request))
		record_filtered(address_of(&request), plain_number(regs));
	return 0;
}
#endif
