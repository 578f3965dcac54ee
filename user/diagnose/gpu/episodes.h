/* Which GPU errors of one machine belong together, and which of them a death followed from. */
#pragma once

#include "user/model/finding/fold.h"

/* The same error after this long a pause is a new finding. */
#define GPU_EPISODE_PAUSE (60 * SECOND)

/* A program hears of a GPU fault only at its next call to the driver, and can be slow to shut down. */
#define GPU_FAULT_TO_DEATH (30 * SECOND)

#define SUSPECT_CARD_PROGRAMS 3

struct gpu_placement {
	struct fold *fold; /* its count includes the finding's */
	struct fold *cause; /* what a follow-on was joined to, or NULL */
	bool is_new;
};

/* Counts the finding into an episode, or starts one at the head of the list. Takes over its references. */
struct gpu_placement gpu_episodes_add(struct fold **episodes, struct gpu_cards *cards,
				      struct finding *finding);

/* Whether a process with these GPU_DEVICE_* devices has the card of this event open. */
bool gpu_card_is_open(const struct gpu_cards *cards, const struct gpu_event *event, uint64_t devices);

struct gpu_user {
	uint32_t host_pid;
	uint32_t parent_host_pid;
	uint64_t start_ns;
	uint64_t devices; /* GPU_DEVICE_* */
};

/* The error that most likely ended this process at that time, or NULL. */
struct fold *gpu_episode_behind(struct fold *episodes, const struct gpu_cards *cards,
				const struct gpu_user *user, uint64_t death_ns);
