/* What a process wrote to its standard error just before it died. */
#pragma once

#include "user/model/kernel/basics.h"

/* Of one write. Each text has this much to spare, so that the verifier can see that the next one fits. */
#define OUTPUT_PIECE 512
#define OUTPUT_HEAD 2048
#define OUTPUT_TAIL 1536

/* Begins a line whose start was left out. */
#define OUTPUT_CUT '\x7f'

struct output_figures {
	__u64 head_ns;
	__u64 tail_ns; /* of the latest write */
	__u64 abort_ns; /* of SIGABRT, or 0. What a handler prints after that is not kept. */
	__u32 status; /* as wait(2) gives it */
	__u32 head_tid;
	__u32 head_size;
	__u32 tail_size;
	__u64 latest_size; /* how much of the tail the latest write is */
	char head[OUTPUT_HEAD + OUTPUT_PIECE]; /* the start of the latest report, which may be long */
	char tail[OUTPUT_TAIL + OUTPUT_PIECE]; /* the end of all that it wrote */
};
