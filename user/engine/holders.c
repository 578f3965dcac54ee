/* SIGUSR1: who holds the memory now. */
#include "user/base/text.h"
#include "user/engine/state.h"

/* The ring is not read while their stacks are unwound. */
#define MOST_OTHERS WIRE_MAX_AT_FULL
#define MOST_DESCENDANTS_IN_TEXT 5

struct holder {
	struct process *process;
	struct wire_totals totals;
};

static void remark(const struct engine *engine, const char *text)
{
	if (!engine->output->remark)
		complain("%s", text);
	else if (sink_admits(engine->output->sink, RANK_REPORT))
		engine->output->remark(engine->output, text);
}

static int targets_then_biggest(const void *first, const void *second)
{
	const struct holder *a = first, *b = second;

	if (a->process->is_target != b->process->is_target)
		return a->process->is_target ? -1 : 1;
	return (a->totals.peak_virtual < b->totals.peak_virtual) -
	       (a->totals.peak_virtual > b->totals.peak_virtual);
}

static size_t find_holders(struct engine *engine, struct holder *holders)
{
	struct process *process, *next;
	size_t count = 0;

	HASH_ITER(hh, engine->processes, process, next)
		if (!process->exited_ns && (process->is_target || process->space->tracked) &&
		    probes_totals(engine->probes, process->host_pid, &holders[count].totals))
			holders[count++].process = process;
	qsort(holders, count, sizeof(*holders), targets_then_biggest);
	return count;
}

static void tell_what_is_missing(const struct engine *engine, bool told_any)
{
	enum wire_detail_level detail = engine->config.probes.detail;
	char text[256];

	if (detail == DETAIL_FULL && told_any)
		set_text(text, "there were too many mappings to keep track of who made them");
	else if (detail == DETAIL_FULL)
		set_text(text, "no traced process is running, so there are no holders");
	else
		set_text(text, "%s; --detail full would name the code that holds the memory%s",
			 told_any ? "holders are not kept at light detail" : "no process is at full detail",
			 detail == DETAIL_AUTO ? " before it is halfway to a limit" : "");
	remark(engine, text);
}

void engine_tell_holders(struct engine *engine)
{
	auto_free struct holder *holders = must_calloc(HASH_COUNT(engine->processes) + 1, sizeof(*holders));
	size_t count = find_holders(engine, holders), told = 0;
	size_t others = traces_named_processes(engine) && !engine->output->shows_descendants
				? MOST_DESCENDANTS_IN_TEXT
				: MOST_OTHERS;
	bool some_untracked = false;
	char text[96];

	for (; told < count && (holders[told].process->is_target || others--); told++) {
		engine_tell_survivor(engine, holders[told].process, true);
		some_untracked |= !holders[told].process->space->tracked;
	}
	if (told < count) {
		set_text(text, "left out %s smaller process%s", COUNT(count - told),
			 count - told > 1 ? "es" : "");
		remark(engine, text);
	}
	if (!told || some_untracked)
		tell_what_is_missing(engine, told);
	sink_flush(engine->output->sink);
}
