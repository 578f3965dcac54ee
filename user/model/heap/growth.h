/* How a process's resident memory has changed since it was last at its lowest. */
#pragma once

#include "user/model/finding/keepers.h"
#include "user/model/space/samples.h"

/* Less than this is not called growth. */
#define LEAST_GROWTH MIB

struct residence {
	uint64_t time_ns;
	uint64_t resident;
	uint64_t own; /* anonymous and shared. Only this can leak, so only this is judged. */
};

/* All zero until the first reading. */
struct growth_record {
	struct residence first;
	uint64_t level_ns; /* since when it had been the size of `first` */
	struct residence latest;
	struct residence peak;
	struct curve own; /* empty until it has grown */
	/* Whether it has stopped growing for want of work. */
	uint64_t rise_own; /* at the latest rise of any size */
	uint64_t cpu_ns; /* when that was last read; 0 if not since that rise */
	uint64_t cpu_at_rise_ns;
	bool is_idle;
};

void growth_note(struct growth_record *record, const struct residence *now);
void growth_note_cpu(struct growth_record *record, uint64_t cpu_ns);
void growth_release(struct growth_record *record);

static inline uint64_t growth_at_peak(const struct growth_record *record)
{
	return subtract_capped(record->peak.own, record->first.own);
}

/* Where it stood at `time_ns`. For an end, that is its peak if it may only have been tidying up since. */
struct residence growth_end(const struct growth_record *record, uint64_t time_ns, bool has_ended);

/* Since when it has held nearly all of `own`, if that is for half of the time that it has been seen.
 * Otherwise 0. */
uint64_t growth_level_since(const struct growth_record *record, uint64_t own, uint64_t now);

/* What it held at its first reading from that time on, or else `otherwise`. */
uint64_t growth_own_from(const struct growth_record *record, uint64_t time_ns, uint64_t otherwise);

/* What it has gained in the later half of the time that it has been seen. */
uint64_t growth_of_late(const struct growth_record *record);

/* `room` is how much more it may take before `limit` stops it; UINT64_MAX if that is unknown. */
struct resident_growth growth_until(const struct growth_record *record, const struct residence *end,
				    enum cause limit, uint64_t room);
