/* Reading the code that the frame at hand runs, and its tables. */
#pragma once

#include "bpf/probes/runtimes/v8/objects.h"

#define CODE_ALIGNMENT 64
#define MOST_JUMP_DISTANCE 96

enum tier {
	UNKNOWN_TIER,
	INTERPRETED,
	BASELINE,
	OPTIMIZED,
};

extern int v8_take_stream(__u64 stream, __u64 pc);
extern int v8_tier_of_frame(void);
extern int v8_open_table(__u64 array, __u64 sought);
extern __u64 v8_next_number(void);
extern int v8_open_safepoints(void);
extern __u64 v8_noted_position(void);
extern __u64 v8_resumed_bytecode(void);
extern __u64 v8_jump_back(__u64 offset, __u64 distance, __u64 limit, int may_be_short);
extern __u64 v8_first_store(__u64 offset);

/* Only `step` has three levels of calls left for a loop. Each returns whether it gave up. */
extern int v8_seek_stream(void);
extern int v8_seek_position(void);
extern int v8_seek_bytecode(void);
extern int v8_seek_safepoint(void);
