/* Gathers the counters for --textfile. */
#include <string.h>

#include "user/base/units.h"
#include "user/engine/state.h"
#include "user/host/proc.h"

/* Adds what is new since the last look, so that the totals only ever rise. */
void engine_count_faults(struct engine *engine, struct process *process, struct fault_counts total)
{
	struct fault_counts *counted = &process->faults_counted;

	if (engine->config.probes.scope == SCOPE_ALL && process != &engine->nobody)
		return;
	engine->metrics.faults.minor += subtract_capped(total.minor, counted->minor);
	engine->metrics.faults.major += subtract_capped(total.major, counted->major);
	counted->minor = larger(counted->minor, total.minor);
	counted->major = larger(counted->major, total.major);
}

static void count_all_faults(struct engine *engine)
{
	struct process *process, *next;
	struct fault_counts total;

	if (engine->config.probes.scope == SCOPE_ALL) {
		if (proc_read_machine_faults(&total) == 0)
			engine_count_faults(engine, &engine->nobody, total);
		return;
	}
	HASH_ITER(hh, engine->processes, process, next)
		if (!process->exited_ns && proc_read_faults(process->proc_id, &total) == 0)
			engine_count_faults(engine, process, total);
}

uint64_t engine_lost_records(struct engine *engine)
{
	probes_counters(engine->probes, &engine->metrics.counters);
	return engine->metrics.counters.lost;
}

uint64_t engine_lost(struct engine *engine)
{
	engine->metrics.counters.lost =
		engine_lost_records(engine) + engine->log.lost + engine->output->sink->dropped;
	return engine->metrics.counters.lost;
}

int engine_write_textfile(struct engine *engine)
{
	const char *path = engine->config.textfile;

	if (!path)
		return 0;
	(void)engine_lost(engine);
	count_all_faults(engine);

	int error = prometheus_write(path, &engine->metrics);

	if (error && !engine->textfile_failing)
		complain("cannot write %s: %s; --textfile needs a regular file in a folder that exists and "
			 "is writable",
			 path, strerror(-error));
	else if (!error && engine->textfile_failing)
		complain("%s is being written again", path);
	engine->textfile_failing = error;
	return error;
}
