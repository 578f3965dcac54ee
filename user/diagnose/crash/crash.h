/* Why a process died, and which failed call or GPU fault led there. */
#pragma once

#include "user/base/units.h"
#include "user/model/process.h"

/* A library that fails one call tries its fallbacks, or reports the failure, at once. */
#define ONE_ATTEMPT (500 * MILLISECOND)

static inline enum access access_of_error_code(uint64_t code)
{
	return code & PAGE_FAULT_EXECUTE ? ACCESS_EXECUTE
	       : code & PAGE_FAULT_WRITE ? ACCESS_WRITE
					 : ACCESS_READ;
}

/*
 * Returns false for an ending that is no crash. The faults' stacks must have been unwound.
 * `gpu_error` is a recent one that concerns the process, or NULL.
 */
bool diagnose_crash(const struct process *process, const struct exit_event *exit, struct fold *gpu_error,
		    struct finding *finding);

/* Whether memory had a hand in it, without which a machine-wide trace keeps quiet. */
bool crash_is_about_memory(const struct finding *finding);
