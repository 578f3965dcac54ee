/* The loop: it hands each event to the tracker and then to the watchers, and keeps the time for them. */
#pragma once

#include "user/diagnose/limit/standing.h"
#include "user/engine/settings.h"

struct engine;

/* Attaches, and writes the first line. Complains if it cannot. Close it either way. */
int engine_open(struct engine **engine, const struct trace_settings *settings);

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
