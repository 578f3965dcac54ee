/* A quantity over time, in bounded room. Thinning only drops samples, so each one left was really taken. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SAMPLES_CAP 128

/* Over all curves. Past it, each thins itself in the room that it has. */
#define ALL_SAMPLES_CAP (1 << 20)

struct sample {
	uint64_t time_ns;
	uint64_t value;
};

/* Samples, oldest first, in room that grows with them. All zero when empty. */
struct curve {
	struct sample *sample;
	uint32_t count;
	uint32_t room;
};

/* Returns the new count. `room` is 4 to SAMPLES_CAP. The first, the last and about the highest always stay.
 */
size_t samples_add(struct sample *samples, size_t count, size_t room, struct sample sample);

void curve_add(struct curve *curve, uint64_t time_ns, uint64_t value);

/* Copies the samples up to that time, and returns how many. */
size_t curve_until(const struct curve *curve, uint64_t time_ns, struct sample samples[SAMPLES_CAP]);

void curve_release(struct curve *curve);
