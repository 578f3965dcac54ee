/* Which card had no memory for a call, and who held it. */
#pragma once

#include "user/model/process.h"

/* Leaves its UUID, if that can be told. */
void choose_card(const struct process *process, const struct gpu_call_event *refused,
		 const struct gpu_cards *cards, struct card_filling *card);

/* What counts for it: its memory on that card, and its managed memory if the call was about that. */
uint64_t held_on_card(const struct process *process, const struct card_filling *card);

/*
 * Lists the biggest of `holders`, which it sorts, and works out the rest of the card.
 * `known` may be NULL. `refused_ns` says whether NVML's figures are of the refusal or older.
 */
void fill_card(struct filler *holders, size_t count, const struct gpu_card *known, uint64_t refused_ns,
	       struct finding *finding);

/* Gives a death the card of its cause, with what its last words add to that. `words` may be NULL. */
void inherit_card(const struct last_words *words, struct finding *death);

/* Reads the figures in PyTorch's message. */
struct card_report read_card_report(const char *line);
