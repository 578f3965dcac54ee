/*
 * Repeats the kernel's own checks, in its order, on the counters that the probe copied. The first
 * check to fail is the cause, and it is certain only if no other fails too.
 */
#pragma once

#include "user/diagnose/limit/limit.h"

#define OVERCOMMIT_GUESS 0
#define OVERCOMMIT_STRICT 2

struct checks {
	const struct failure_event *failure;
	const struct call_request *request;
	const struct usage *usage;
	const struct obstacles *obstacles;
	const struct machine *machine;
	struct finding *finding;
	bool lenient; /* other threads run between the refusal and the probe, so a second pass allows for them
		       */
	unsigned failed;
};

/* Returns whether this is the first to fail, and so the one that the evidence is of. */
bool fails(struct checks *checks, enum cause cause, uint64_t used, uint64_t limit);
bool fails_without_amounts(struct checks *checks, enum cause cause);

/* For a cause that stands for several of the kernel's settings. */
bool fails_at_setting(struct checks *checks, enum cause cause, const char *setting, struct quota quota);

/* In bytes. */
bool exceeds(const struct checks *checks, uint64_t used, uint64_t more, uint64_t limit);

/* What several kinds of call go through. `address` is 0 if the kernel chooses it, and `flags` are VM_*. */
bool check_oversize(struct checks *checks, uint64_t address, uint64_t length);
void check_rlimit_data(struct checks *checks, uint64_t growth);
void check_rlimits(struct checks *checks, uint64_t growth, uint64_t flags);
void check_commit(struct checks *checks, uint64_t growth);
void check_huge_pages(struct checks *checks, uint64_t length);

/* Each has a file of its own. */
void check_mapping_call(struct checks *checks);
void check_fork(struct checks *checks);
void check_execve(struct checks *checks);
void check_shmget(struct checks *checks);
void check_policy(struct checks *checks);
