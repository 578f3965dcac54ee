/*
 * What a language's walker works with.
 *
 * The process may be gone a moment after the hook, and a collector may move or free what a frame points to.
 * So the walk is done here and now, and all that a name needs is sent with it. A walker gives two functions.
 * `begin` finds the innermost frame, and `step` adds one and moves on; each returns whether to go on. They
 * run at the fifth of the eight levels of calls. Every word that they read is the process's to forge.
 */
#pragma once

#include "bpf/probes/runtimes/uses.h"

#define WALK_BLOCK_BYTES 256

/* One for each CPU. */
struct walk {
	struct wire_frames record;
	struct runtime_layout layout;
	__u64 base; /* what to add to the layout's addresses */
	__u64 regs; /* the thread's struct pt_regs */
	__u64 ip;
	__u64 sp;
	__u64 thread_pointer;
	struct walked_frame frame; /* the walker fills it in for add_frame(), which clears it */
	__u64 state[56]; /* the walker's own; all zero at `begin` */
	__u8 block[WALK_BLOCK_BYTES + 8];
	/* The rest is walk.bpf.c's. */
	__u64 program; /* tells this process's keys from those of another with its pid */
	__u64 resend_before_ns;
	__u64 busy_since_ns;
	__u32 needed; /* by a finding */
	__u32 part_failed;
};

DEFINE_MAP(walks, PERCPU_ARRAY, __u32, struct walk, 1) __weak;

static __always_inline struct walk *current_walk(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&walks, &zero);
}

/* Each gives 0 for memory that is not there. */
#define USER_VALUE(type, address)                                                                            \
	({                                                                                                   \
		type value_read;                                                                             \
		bpf_probe_read_user(&value_read, sizeof(value_read), (void *)(address));                     \
		value_read;                                                                                  \
	})
#define user_word(address) USER_VALUE(__u64, address)
#define user_int(address) USER_VALUE(__u32, address)
#define user_short(address) USER_VALUE(__u16, address)
#define user_byte(address) USER_VALUE(__u8, address)

/* One read for several fields. `size` is a constant of at most WALK_BLOCK_BYTES. */
static __always_inline bool read_block(struct walk *walk, __u64 address, const __u32 size)
{
	return !bpf_probe_read_user(walk->block, size, (void *)address);
}

#define BLOCK_VALUE(type, walk, offset)                                                                      \
	(*(type *)&(walk)->block[(offset) & (WALK_BLOCK_BYTES - sizeof(type))])
#define block_word(walk, offset) BLOCK_VALUE(__u64, walk, offset)
#define block_int(walk, offset) BLOCK_VALUE(__u32, walk, offset)
#define block_short(walk, offset) BLOCK_VALUE(__u16, walk, offset)
#define block_byte(walk, offset) BLOCK_VALUE(__u8, walk, offset)

/* Returns whether there is room for another. */
static __always_inline bool add_frame(struct walk *walk)
{
	__u64 count = walk->record.count;

	if (count >= MOST_WALKED_FRAMES)
		return false;
	walk->record.frames[count] = walk->frame;
	walk->record.count = count + 1;
	walk->frame = (struct walked_frame){};
	return count + 1 < MOST_WALKED_FRAMES;
}

/*
 * If a routine is new, send its parts and then say so. A key must change when its address is used for
 * another. send_part() takes two levels of calls, and sends nothing of a part that is larger than
 * MOST_PART_BYTES.
 */
extern int routine_is_new(__u64 key);
extern int send_part(__u64 key, __u32 part, __u64 address, __u64 size, __u32 trait);
extern int routine_sent(__u64 key);

/* The process's memory of costly searches. It may forget, and then gives 0. */
extern __u64 recall(__u64 key);
extern int remember(__u64 key, __u64 value);

#define DECLARE_WALKER(language)                                                                             \
	extern int language##_begin(void);                                                                   \
	extern int language##_step(void)

DECLARE_WALKER(python);
DECLARE_WALKER(jvm);
DECLARE_WALKER(v8);
