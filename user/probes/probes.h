/* The BPF side: loading it, hearing its events, and asking its maps. */
#pragma once

#include "user/model/event/host.h"
#include "user/model/runtime/build.h"
#include "user/probes/breakpoints.h"

struct probes_config {
	enum scope scope;
	const char *cgroup; /* a folder of the cgroup v2 tree */
	enum detail detail;
	bool failed_calls;
	unsigned warn_percent;
};

struct probes;

/*
 * Loads and attaches. Nothing is traced until the first census. On failure `*why` is a sentence
 * for the user, and `*probes` is still set if only a hook was missing. Close it either way.
 */
int probes_open(struct probes **probes, const struct probes_config *config, event_handler *handle,
		void *context, const char **why);
void probes_close(struct probes **probes);

/* Attaches to a GPU driver that has been loaded since. Returns whether any hook has changed. */
bool probes_follow_modules(struct probes *probes);

/* Stops tracing. What is in the ring and the maps can still be read. */
void probes_detach(struct probes *probes);

/* Starts tracing what is in scope, with `pids` and their descendants, and hands over a record of each. */
int probes_census(struct probes *probes, const uint32_t *pids, size_t pid_count);

/* Hands over how near each traced process and its cgroups are to their limits. */
int probes_sweep(struct probes *probes);

/* Readable when a record is urgent or a batch is full. Others wait for the next read. */
int probes_descriptor(const struct probes *probes);

/* Handles a bounded number of records. Returns whether the ring was emptied. */
bool probes_read(struct probes *probes);

/* Whether memtrace is in the initial pid namespace. Known after the first census. */
bool probes_sees_host_pids(const struct probes *probes);

/* With NULL, every hook is listed as untried. */
const struct hook_state *probes_hooks(const struct probes *probes, size_t *count);
void probes_counters(struct probes *probes, struct probe_counters *sum);
void probes_set_machine_level(struct probes *probes, uint32_t level);
void probes_set_max_map_count(struct probes *probes, uint32_t limit);

/* At auto detail, these go to full from the next sweep on, though they are near no limit. 0 is for none. */
void probes_set_growers(struct probes *probes, const uint32_t host_pids[MAX_GROWERS]);

/* False if the process is no longer traced, which is when it has exited. */
bool probes_totals(const struct probes *probes, uint32_t host_pid, struct process_totals *totals);

bool probes_storm(const struct probes *probes, uint64_t signature, struct storm_tally *storm);
void probes_forget_storm(struct probes *probes, uint64_t signature);

/* From now on the probes walk the frames of whoever maps that build, and of the process that is named. */
void probes_add_runtime(struct probes *probes, const struct runtime_build *build);
void probes_forget_runtime(struct probes *probes, const struct runtime_build *build);
void probes_set_runtime(struct probes *probes, uint32_t host_pid, uint32_t image_id,
			const struct runtime_use *use);

/* A thread that reaches it sends an EVENT_THROW or an EVENT_WRITE. Returns a descriptor to close, or a
 * negative errno. */
int probes_set_breakpoint(struct probes *probes, const struct breakpoint *breakpoint);

/* While it is set, each new thread of that process sends an EVENT_THREAD. */
void probes_set_watched(struct probes *probes, uint32_t host_pid, bool is_watched);

/* NULL until a 32-bit process has been seen. */
const void *probes_compat_vdso(const struct probes *probes, size_t *size);
