/* NVIDIA's driver as /sys and /proc show it. It can be loaded, unloaded and replaced while memtrace runs. */
#pragma once

#include <sys/types.h>

#include "user/model/gpu/cards.h"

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

/* Waits a moment for the answer. Does nothing while an earlier child has not ended. */
void card_survey_start(struct card_survey *survey);
void card_survey_collect(struct card_survey *survey, struct gpu_cards *cards);
void card_survey_stop(struct card_survey *survey);

/* The text of one /proc/driver/nvidia/gpus/PCI/information. */
bool card_parse_information(const char *text, struct gpu_card *card);
