/*
 * How much an address space has used, over time. It has two sources: the kernel's counters, whenever a record
 * brings them, and at full detail the model's running totals in between.
 */
#pragma once

#include "user/model/space/regions.h"
#include "user/model/space/samples.h"

enum measure {
	MEASURE_VIRTUAL,
	MEASURE_DATA,
	MEASURE_LOCKED,
	MEASURE_MAPPINGS,
	MEASURE_RESIDENT,
	SPACE_MEASURES,
	MEASURE_CGROUP = SPACE_MEASURES,
	MEASURE_GPU,
	MEASURE_COUNT,
};

/* The latest known resident size. Sampled page faults say only how it has changed since. */
struct anchor {
	uint64_t time_ns; /* 0 for none */
	uint64_t resident;
	uint64_t touched;
};

/* What is kept once something has changed. */
struct trail {
	uint64_t next_sample_ns;
	uint64_t changed_ns; /* of the model's latest change */
	struct region_totals mapped;
	struct region_totals touched;
	struct anchor anchor;
	bool resident_estimated;
	struct curve curves[SPACE_MEASURES];
};

/* A measure that has no curve has been `steady` from the first reading to the latest. */
struct history {
	struct trail *trail;
	uint64_t first_read_ns;
	uint64_t read_ns;
	uint64_t steady[SPACE_MEASURES];
	uint64_t file_resident; /* at the latest sweep */
};

struct space;

void history_read_usage(struct space *space, uint64_t time_ns, const struct wire_usage *usage);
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

/* Before the model's ranges are forgotten, which frees no memory. */
void history_leave_model(struct space *space);

/* Copies the samples up to that time, and returns how many. */
size_t history_until(const struct history *history, enum measure measure, uint64_t time_ns,
		     struct sample samples[SAMPLES_CAP]);

void history_release(struct history *history);

const char *measure_name(enum measure measure);
