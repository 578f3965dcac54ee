/* NVIDIA's driver as /sys and /proc show it. It can be loaded, unloaded and replaced while memtrace runs. */
#pragma once

#include <sys/types.h>

#include "user/model/gpu/cards.h"

#define SURVEY_PATIENCE_MS 200

/* Differs each time that the module is loaded; 0 while it is not. */
uint64_t module_instance(const char *name);

/*
 * Reading a card's description calls into the driver, and never returns if the card has hung.
 * So a child process does it, and its answer is taken when it comes.
 */
struct card_survey {
	pid_t child;
	int answer; /* a descriptor; 0 when none is awaited */
};

/*
 * Without `known`, describes every card. With it, measures those of its cards whose places are the bits of
 * `chosen`. Returns false while an earlier child has not ended.
 */
bool card_survey_start(struct card_survey *survey, const struct gpu_cards *known, uint64_t chosen);

/* Returns as soon as the child has said all. */
void card_survey_wait(const struct card_survey *survey, int most_ms);

/* The next card that has been answered for, if there is one yet. */
bool card_survey_next(struct card_survey *survey, struct gpu_card *found);
void card_survey_stop(struct card_survey *survey);

/* The text of one /proc/driver/nvidia/gpus/PCI/information. */
bool card_parse_information(const char *text, struct gpu_card *card);
