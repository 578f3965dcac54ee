/* The loop: records feed the model, the model feeds diagnosis, and findings go to the outputs. */
#pragma once

#include "user/diagnose/limit/standing.h"
#include "user/output/output.h"
#include "user/probes/probes.h"

struct engine_config {
	struct probes_config probes;
	const uint32_t *pids;
	size_t pid_count;
	const char *command; /* its name, if pids[0] is a child that waits to exec it */
	bool events;
	bool until_stopped;
	const char *textfile;
	uint64_t interval_ns;
	const char *state;
	const struct output *output;
};

struct engine;

/* Attaches, and writes the first line. Complains if it cannot. Close it either way. */
int engine_open(struct engine **engine, const struct engine_config *config);

/* Waits briefly for records, or for `other_fd` to be readable, and handles what has come. */
void engine_step(struct engine *engine, int other_fd, uint64_t deadline_ns);

/* Writes the first line again, for an output that has been rotated. */
void engine_write_start(struct engine *engine);

size_t engine_live_processes(const struct engine *engine);

/* Looks at every traced process now. The rows are the engine's, and last until the next call. */
struct standings engine_take_standings(struct engine *engine);

/* Writes who holds the memory of the targets, or of the processes at full detail. */
void engine_tell_holders(struct engine *engine);

/* Detaches, handles the last records, and writes the closing lines. */
void engine_finish(struct engine *engine);

void engine_close(struct engine **engine);
