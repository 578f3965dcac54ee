/*
 * When a runtime's errors are worth hardware breakpoints.
 *
 * While any is set, a processor can take twice as long to fill a new array, and each switch of threads takes
 * a microsecond more. So a process that keeps a CPU busy has them only at first, and when it nears a limit.
 */
#pragma once

#include "user/model/runtime/build.h"

/* All zero at first. */
struct risk {
	uint64_t until_ns; /* it is new, or has lately grown or failed */
	uint64_t peaks[POOLS];
	uint64_t errors;
	uint64_t cpu_ns;
	uint64_t cpu_noted_ns;
	bool is_busy;
	bool is_near;
};

bool risk_wants_cpu_time(const struct risk *risk, uint64_t now_ns);
void risk_note_cpu_time(struct risk *risk, uint64_t cpu_ns, uint64_t now_ns);
void risk_note_reading(struct risk *risk, const struct runtime_reading *reading, uint64_t now_ns);
bool risk_is_worth_watching(const struct risk *risk, uint64_t now_ns);
