/*
 * How much an address space has used, over time. It has two sources: the kernel's counters, whenever a record
 * brings them, and at full detail the model's running totals in between.
 */
#pragma once

#include "user/model/space/space.h"

void history_read_usage(struct space *space, uint64_t time_ns, const struct usage *usage);
void history_read_resident(struct space *space, uint64_t time_ns, uint64_t bytes);

/* From a record that has only the anonymous and shared part. */
void history_read_own(struct space *space, uint64_t time_ns, uint64_t bytes);

/* The hot path, before each change to the model. If it returns false, history_sample() is due. */
static inline bool history_skips(struct history *history, uint64_t time_ns)
{
	if (!history->trail || time_ns >= history->trail->next_sample_ns)
		return false;
	history->trail->changed_ns = time_ns;
	return true;
}

/* Takes the model's totals, which have held since its latest change. `whole` says that it lacks no range. */
void history_sample(struct space *space, uint64_t time_ns, bool whole);

/* Copies the samples up to that time, and returns how many. */
size_t history_until(const struct history *history, enum measure measure, uint64_t time_ns,
		     struct sample samples[SAMPLES_CAP]);
