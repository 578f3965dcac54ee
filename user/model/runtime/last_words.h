/* The message that a program died with, if it had a known form. */
#pragma once

#include "user/model/stack/stack.h"

#define MESSAGE_SIZE 400

enum reason {
	REASON_NONE,
	REASON_DOUBLE_FREE,
	REASON_HEAP_CORRUPTION,
	REASON_STACK_SMASHING,
	REASON_BUFFER_OVERFLOW,
	REASON_ASSERTION,
	REASON_UNCAUGHT_EXCEPTION,
	REASON_ALLOCATION_FAILED,
	REASON_SHADOW_MEMORY,
	REASONS,
};

static inline bool reason_is_corruption(enum reason reason)
{
	return reason >= REASON_DOUBLE_FREE && reason <= REASON_BUFFER_OVERFLOW;
}

/* A runtime has refused memory at a limit of its own. */
struct runtime_refusal {
	enum runtime runtime; /* RUNTIME_NATIVE if none has */
	enum runtime_pool pool; /* POOLS if it did not say which */
	const char *setting; /* NULL for the usual one of that pool, whose value the runtime can be asked */
	uint64_t limit; /* 0 if it did not say */
};

/* What a last line of any form was about. Nothing of its text is kept. */
struct complaint {
	int error; /* the errno that it spells out; 0 for none */
	bool of_memory; /* or of mapping it, or of code to be put there */
};

/* What PyTorch says of a card that is full. Each is 0 if it does not. */
struct card_report {
	uint64_t size;
	uint64_t free;
	uint64_t cached; /* it holds that much, and no tensor is in it */
};

struct last_words {
	char text[MESSAGE_SIZE]; /* clean; empty if there were none */
	enum reason reason;
	struct runtime_refusal refusal;
	bool of_gpu; /* CUDA had no memory */
	struct card_report card;
	uint64_t time_ns; /* without a text, of the last thing that it wrote */
	bool mention_memory; /* in whatever form */
	struct complaint complaint;
	struct stack *stack; /* of the thread that said them, or as it printed that; or NULL */
	uint64_t stack_ns; /* when it was copied */
};
