/* Runs the walker of the process's runtime after a stack has been copied, and sends what it found. */
#include "bpf/probes/runtimes/walk.h"

#define MOST_STEPS 160
#define SITE_STEPS 8
#define SITE_FRAMES 6
#define SMALL_PIECE 192
#define LARGE_PIECE 16384

/* A finding's stack must not depend on a routine that the loader has had no room to keep. */
#define NEEDED_ROUTINE_LIFETIME (1000 * MS)

/* Past this, a walk that was preempted is taken to have ended on another CPU. */
#define LONGEST_WALK (1000 * MS)

struct note_key {
	__u64 program;
	__u64 key;
};

/* When each routine was sent, and the walkers' own notes. */
DEFINE_MAP(walk_notes, LRU_HASH, struct note_key, __u64, 16384);

static __always_inline __u64 read_note(__u64 program, __u64 key)
{
	__u64 *value = bpf_map_lookup_elem(&walk_notes, &(struct note_key){program, key});

	return value ? *value : 0;
}

static __always_inline int write_note(__u64 program, __u64 key, __u64 value)
{
	bpf_map_update_elem(&walk_notes, &(struct note_key){program, key}, &value, BPF_ANY);
	return 0;
}

__noinline __u64 recall(__u64 key)
{
	struct walk *walk = current_walk();

	return walk ? read_note(~walk->program, key) : 0;
}

__noinline int remember(__u64 key, __u64 value)
{
	struct walk *walk = current_walk();

	return walk ? write_note(~walk->program, key, value) : 0;
}

__noinline int routine_is_new(__u64 key)
{
	struct walk *walk = current_walk();

	if (!walk)
		return false;
	walk->part_failed = false;
	return read_note(walk->program, key) <= walk->resend_before_ns;
}

/* One whose page was absent, or that found the ring full, is tried again at its next frame. */
__noinline int routine_sent(__u64 key)
{
	struct walk *walk = current_walk();

	return walk && !walk->part_failed ? write_note(walk->program, key, walk->record.header.time_ns) : 0;
}

/* Both halves of `place` and of `kind` are in use, as a function has only five arguments. */
static __always_inline bool send_piece_of(__u64 key, __u64 address, __u64 place, __u64 kind, const __u64 room)
{
	struct wire_part *record = bpf_ringbuf_reserve(&ring, sizeof(*record) + room, 0);
	__u64 offset = (__u32)place, size = (place >> 32) - offset;

	if (!record)
		return false;
	barrier_var(size);
	if (size > room)
		size = room;
	if (bpf_probe_read_user(record + 1, size, (void *)(address + offset))) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return false;
	}
	record->header = header_of_stack(WIRE_PART, bpf_ktime_get_ns());
	record->routine = key;
	record->part = kind;
	record->trait = kind >> 32;
	record->part_size = place >> 32;
	record->offset = offset;
	record->size = size;
	ring_send_batched(record, sizeof(*record) + room);
	return true;
}

/* Returns whether another piece follows. */
__noinline int send_piece(__u64 key, __u64 address, __u64 place, __u64 kind)
{
	struct walk *walk = current_walk();
	__u64 left = (place >> 32) - (__u32)place;

	if (!walk)
		return false;
	/* A reservation's size must be a constant. */
	if (ring_has_room(walk->needed ? URGENCY_NEEDED : URGENCY_ROUTINE) &&
	    (left <= SMALL_PIECE       ? send_piece_of(key, address, place, kind, SMALL_PIECE)
	     : left <= LARGE_PIECE / 8 ? send_piece_of(key, address, place, kind, LARGE_PIECE / 8)
				       : send_piece_of(key, address, place, kind, LARGE_PIECE)))
		return left > LARGE_PIECE;
	walk->part_failed = true;
	return false;
}

__noinline int send_part(__u64 key, __u32 part, __u64 address, __u64 size, __u32 trait)
{
	__u64 kind = (__u64)trait << 32 | part;

	if (size > MOST_PART_BYTES)
		return 0;
	for (__u64 offset = 0; offset < MOST_PART_BYTES; offset += LARGE_PIECE)
		if (!send_piece(key, address, size << 32 | offset, kind))
			break;
	return 0;
}

static __always_inline bool walk_with(int (*begin)(void), int (*step)(void), const int most_steps)
{
	if (!begin())
		return true;
	for (int i = 0; i < most_steps; i++)
		if (!step())
			return true;
	return false;
}

static __always_inline bool prepare(struct walk *walk, __u64 regs, __u64 ticket, __u32 needed)
{
	struct wire_runtime_use *use = current_runtime_use();
	struct runtime_layout *layout = use ? bpf_map_lookup_elem(&runtime_layouts, &use->build_id) : NULL;
	struct task_struct *task = current_task();
	__u64 lifetime = needed ? NEEDED_ROUTINE_LIFETIME : ROUTINE_LIFETIME_NS;

	if (!layout || ticket < walk->busy_since_ns + LONGEST_WALK)
		return false;
	walk->busy_since_ns = ticket;
	bpf_probe_read_kernel(&walk->layout, sizeof(*layout), layout);
	__builtin_memset(walk->state, 0, sizeof(walk->state));
	walk->frame = (struct walked_frame){};
	walk->base = use->base;
	walk->program = mix(
		mix(mix(current_host_pid(), use->image_id), BPF_CORE_READ(task, group_leader, start_time)),
		BPF_CORE_READ(task, self_exec_id));
	walk->regs = regs;
	walk->ip = read_ip((void *)regs);
	walk->sp = read_sp((void *)regs);
	walk->thread_pointer = thread_pointer();
	walk->resend_before_ns = ticket > lifetime ? ticket - lifetime : 0;
	walk->needed = needed;
	walk->record.header = header_of_stack(WIRE_FRAMES, ticket);
	walk->record.loop_start = walk->record.loop_end = 0;
	walk->record.runtime = layout->runtime;
	walk->record.count = walk->record.cut_short = 0;
	return true;
}

__noinline int finish_walk(__u32 ended)
{
	struct walk *walk = current_walk();

	if (!walk)
		return 0;

	__u64 count = walk->record.count;
	__u64 size = __builtin_offsetof(struct wire_frames, frames) + count * sizeof(struct walked_frame);

	walk->record.cut_short |= !ended || count >= MOST_WALKED_FRAMES;
	barrier_var(size);
	if (count && size <= sizeof(walk->record))
		ring_copy_batched(&walk->record, size);
	walk->busy_since_ns = 0;
	return 0;
}

/* Returns the runtime to walk, if there is one. */
__noinline __u64 start_walk(__u64 regs, __u64 ticket, __u32 needed)
{
	struct walk *walk = current_walk();

	return walk && prepare(walk, regs, ticket, needed) ? walk->layout.runtime : RUNTIME_NATIVE;
}

__noinline int send_frames(__u64 regs, __u64 ticket, __u32 needed)
{
	switch (start_walk(regs, ticket, needed)) {
	case RUNTIME_PYTHON:
		return finish_walk(walk_with(python_begin, python_step, MOST_STEPS));
	case RUNTIME_JVM:
		return finish_walk(walk_with(jvm_begin, jvm_step, MOST_STEPS));
	case RUNTIME_V8:
		return finish_walk(walk_with(v8_begin, v8_step, MOST_STEPS));
	default:
		return send_goroutine(regs, ticket);
	}
}

__noinline __u64 finish_site(void)
{
	struct walk *walk = current_walk();
	__u64 hash = 0;

	if (!walk)
		return 0;
	for (__u32 i = 0; i < SITE_FRAMES && i < walk->record.count; i++)
		hash = mix(mix(hash, walk->record.frames[i].routine), walk->record.frames[i].position);
	walk->busy_since_ns = 0;
	return hash;
}

/* All of an interpreter's calls look alike on the native stack, and a rare one would never get its own. */
__noinline __u64 frames_site(__u64 regs, __u64 now)
{
	switch (start_walk(regs, now, false)) {
	case RUNTIME_PYTHON:
		walk_with(python_begin, python_step, SITE_STEPS);
		break;
	case RUNTIME_JVM:
		walk_with(jvm_begin, jvm_step, SITE_STEPS);
		break;
	case RUNTIME_V8:
		walk_with(v8_begin, v8_step, SITE_STEPS);
		break;
	default:
		return 0;
	}
	return finish_site();
}
