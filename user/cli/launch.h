/* Starts the traced command, held back just short of exec until the probes are on it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct launch {
	pid_t pid;
	int gate; /* a byte lets it go; closing calls it off */
	bool ended;
	int status; /* as wait(2) gives it */
};

/*
 * Call it before changing any signal, limit or priority of memtrace's, so that the command gets the
 * caller's. Only signals may be blocked already: `mask` is the caller's. `user` may be NULL. Complains if it
 * fails.
 */
int launch_prepare(struct launch *launch, char **command, const char *user, const sigset_t *mask);

/*
 * Closes memtrace's copies of what the command has inherited, but for stderr and `kept`. Whoever is at the
 * other end of a pipe then sees when the command closes it.
 */
void launch_let_go_of_descriptors(int kept);

void launch_release(struct launch *launch);
void launch_call_off(struct launch *launch);

/* Whether it has ended; with `wait`, it has. */
bool launch_reap(struct launch *launch, bool wait);
