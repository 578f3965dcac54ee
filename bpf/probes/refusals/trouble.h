/* Which failed calls matter, and when a program has got over one. failures.bpf.c takes it from there. */
#pragma once

#include "bpf/lib/common.h"

/* Less than this is got by the way, as by the code that prints the error. */
#define LEAST_FALLBACK_BYTES (1 << 20)

extern int record_failure(__u64 request, __u64 regs, __u32 filtering);
extern int record_filtered(__u64 request, __u64 regs);

/* For those two. */
static __always_inline __u64 address_of(const struct call_request *request)
{
	return plain_number((__u64)request);
}

static __always_inline bool returns_address(__u32 call)
{
	return call == CALL_MMAP || call == CALL_MREMAP || call == CALL_SHMAT;
}

static __always_inline bool allocates(__u32 call)
{
	return returns_address(call) || call == CALL_BRK || call == CALL_SHMGET;
}

static __always_inline bool is_forbidden(const struct call_request *request)
{
	return request->error == EPERM || request->error == EACCES;
}

static __always_inline bool is_notable_failure(const struct call_request *request)
{
	/* Any error from a call that returns an address matters, since MAP_FAILED may be used as one. */
	if (request->error == ENOMEM || request->error == EAGAIN || returns_address(request->call))
		return true;
	if (request->call == CALL_EXECVE)
		return request->flags & EXEC_PAST_RETURN;
	if (request->call == CALL_SHMGET)
		return request->error == EINVAL || request->error == ENOSPC;
	return request->error == EPERM || (request->error == EACCES && request->prot & PROT_EXEC);
}

/* glibc reserves an arena for each thread where it can, and does without where it cannot. */
static __always_inline bool is_arena_reservation(const struct call_request *request)
{
	__u64 arena = request->compat ? 1 << 20 : 64 << 20;

	return request->call == CALL_MMAP && !request->prot && request->flags & MAP_NORESERVE &&
	       (request->length == arena || request->length == 2 * arena);
}

static __always_inline bool makes_up_for(const struct trouble *trouble, const struct call_request *request)
{
	/* It has got its code in another way, or asked for the same again without PROT_EXEC. */
	if (trouble->forbade_code)
		return request->prot & PROT_EXEC ||
		       (request->call == trouble->call && request->length == trouble->bytes);
	/* A child returns from its fork too, and that can be after a later one has failed. */
	if (request->call == CALL_FORK && !request->result)
		return false;
	if (request->length < trouble->bytes / 2)
		return false;
	if (request->call == trouble->call)
		return true;
	if (trouble->call == CALL_SHMGET && trouble->bytes < LEAST_FALLBACK_BYTES)
		return request->call == CALL_MMAP && request->flags & MAP_SHARED;
	return allocates(request->call) && allocates(trouble->call);
}

static __always_inline void note_recovery(struct trouble *trouble, const struct call_request *request)
{
	if (trouble->failed_ns && !trouble->recovered_ns && makes_up_for(trouble, request))
		trouble->recovered_ns = bpf_ktime_get_ns();
	/* Only until it is settled: a store would take the line from the caches of other threads. */
	if (!trouble->recovered_ns && allocates(request->call) && request->length > request->old_length)
		trouble->granted += request->length - request->old_length;
}

/* Not inlined: few processes have ever failed a call. */
static __noinline __attribute__((unused)) void note_success(struct process *process,
							    const struct call_request *request)
{
	struct thread *thread = find_thread();

	note_recovery(&process->trouble, request);
	if (thread)
		note_recovery(&thread->trouble, request);
}
