/*
 * Writing to the ring buffer.
 *
 * Each class of record may fill the ring only so far, so a flood of calls cannot push out a death.
 * Routine records wake the loader once a batch: a wake-up costs thirty times as much as a record.
 */
#pragma once

#include "bpf/lib/identity.h"

#define BATCH_BYTES (256 * 1024)

/* Only deaths may use it. One without its stack takes about 640 bytes. */
#define DEATH_RESERVE (768 * 1024)

/* How many sixteenths of the rest of the ring may be in use already. */
enum urgency {
	URGENCY_BUSY_SITE_STACK = 3,
	URGENCY_RARE_SITE_STACK = 6,
	URGENCY_ROUTINE = 11,
	URGENCY_RARE = 13, /* a site's first calls, and a ration of their stacks */
	URGENCY_NEEDED = 14,
	URGENCY_FAILURE = 15,
	URGENCY_ARRIVAL = 16, /* also a clean exit */
	URGENCY_DEATH,
};

static __always_inline bool ring_has_room(enum urgency urgency)
{
	return urgency == URGENCY_DEATH || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) <=
						   (__u64)(config.ring_bytes - DEATH_RESERVE) / 16 * urgency;
}

/* Returns 0, for the caller to return. */
static __always_inline int count_loss(struct process *process)
{
	struct probe_counters *counts = cpu_counters();

	if (counts)
		__sync_fetch_and_add(&counts->lost, 1);
	if (process)
		__sync_fetch_and_add(&process->lost, 1);
	return 0;
}

/*
 * The record is not zeroed. Callers count a loss themselves, as a second test for NULL here would
 * look like a leak to the verifiers of 5.10 and 6.1.
 */
static __always_inline void *ring_reserve(__u64 size, enum urgency urgency)
{
	return ring_has_room(urgency) ? bpf_ringbuf_reserve(&ring, size, 0) : NULL;
}

/* For a record about the running thread. */
static __always_inline void fill_header_at(struct wire_header *header, enum wire_kind kind,
					   struct process *process, __u64 now)
{
	__u64 ids = bpf_get_current_pid_tgid();

	header->kind = kind;
	header->lost = process ? process->lost : 0;
	header->host_pid = ids >> 32;
	header->host_tid = ids;
	header->tid = own_pid_level ? visible_id(current_task(), 0) : (__u32)ids;
	header->time_ns = now;
}

static __always_inline void fill_header(struct wire_header *header, enum wire_kind kind,
					struct process *process)
{
	fill_header_at(header, kind, process, bpf_ktime_get_ns());
}

/* For a stack, and for what is sent with it. */
static __always_inline struct wire_header header_of_stack(enum wire_kind kind, __u64 ticket)
{
	__u64 ids = bpf_get_current_pid_tgid();

	return (struct wire_header){.kind = kind, .host_pid = ids >> 32, .host_tid = ids, .time_ns = ticket};
}

static __always_inline void ring_send_now(void *record)
{
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
}

static __always_inline void ring_send_batched(void *record, __u64 size)
{
	bool crossed = bpf_ringbuf_query(&ring, BPF_RB_PROD_POS) % BATCH_BYTES < size + 8;

	bpf_ringbuf_submit(record, crossed ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* The same for a record whose size is no constant, and which was therefore put together elsewhere. */
static __always_inline void ring_copy_batched(void *record, __u64 size)
{
	bool crosses = bpf_ringbuf_query(&ring, BPF_RB_PROD_POS) % BATCH_BYTES + size + 8 >= BATCH_BYTES;

	bpf_ringbuf_output(&ring, record, size, crosses ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void fill_origin(struct wire_origin *origin, struct pt_regs *regs, __u64 site,
					__u64 ticket)
{
	origin->site = site;
	origin->ticket = ticket;
	origin->ip = regs ? read_ip(regs) : 0;
	read_current_name(origin->thread);
}
