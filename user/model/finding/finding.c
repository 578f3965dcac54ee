#include "user/model/finding/finding.h"

#include <sys/random.h>

#include "user/base/clock.h"

void finding_assign_id(struct finding *finding)
{
	static uint64_t run, count;

	if (!count && getrandom(&run, sizeof(run), GRND_NONBLOCK) < 0)
		run = wall_ns(monotonic_ns());
	set_text(finding->id, "%016" PRIx64 "-%" PRIu64, run, ++count);
}

static void settle_deed(struct past_call *deed, const struct origin *origin, uint64_t now_ns)
{
	stack_unref(deed->stack);
	*deed = (struct past_call){.before_trace = origin && origin->before_trace};
	if (!origin || origin->call == CALL_NONE)
		return;
	deed->call = origin->call;
	deed->tid = origin->tid;
	deed->age_ns = subtract_capped(now_ns, origin->time_ns);
	deed->stack = stack_ref(origin_stack(origin));
	deed->estimated = deed->stack && !origin->stack;
	text_clean(deed->thread, sizeof(deed->thread), origin->thread, sizeof(origin->thread));
}

void finding_settle(struct finding *finding)
{
	finding->wall_ns = finding_is_from_log(finding) ? finding->place.wall_ns : wall_ns(finding->time_ns);
	set_text(finding->cause_id, "%s", finding->caused_by ? finding->caused_by->id : "");
	for (enum deed deed = 0; deed < DEEDS; deed++)
		settle_deed(&finding->deeds[deed], finding->origins[deed], finding->time_ns);
	if (finding->kind != KIND_CRASH)
		return;
	finding->crash.has_cause = finding->caused_by;
	finding->crash.module =
		finding->stack && finding->stack->name_count ? finding->stack->names->module : NULL;
}

void finding_drop_stacks(struct finding *finding)
{
	stack_unref(finding->stack);
	finding->stack = NULL;
	for (enum deed deed = 0; deed < DEEDS; deed++) {
		origin_replace(&finding->origins[deed], NULL);
		settle_deed(&finding->deeds[deed], NULL, 0);
	}
}

void finding_drop_card(struct finding *finding)
{
	for (size_t i = 0; i < FILLERS; i++)
		sites_release(&finding->card.holders[i].sites);
}

static void free_ranges(struct range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free((char *)ranges[i].name);
	free(ranges);
}

void finding_drop_pictures(struct finding *finding)
{
	free(finding->history.sample);
	free_ranges(finding->layout.ranges, finding->layout.range_count);
	free_ranges(finding->layout.near, finding->layout.near_count);
	sites_release(&finding->layout.sites);
	finding->rationed = false;
	finding->history = (struct timeline){0};
	finding->layout = (struct layout){0};
}

void finding_release(struct finding *finding)
{
	sites_release(&finding->sites);
	sites_release(&finding->keepers.sites);
	finding_drop_card(finding);
	finding_drop_stacks(finding);
	finding_drop_pictures(finding);
	while (finding->saved_count) {
		free(finding->saved[--finding->saved_count].key);
		free(finding->saved[finding->saved_count].text);
	}
	free(finding->saved);
	finding->saved = NULL;
}

enum resource resource_of(const struct finding *finding)
{
	/* Any other sender's reasons are unknown. And in the default mode of overcommit only the one request
	 * counts, unless that is a fork's. */
	if ((finding->kind == KIND_KILLED && !finding->killed.memory_killer &&
	     !finding->killed.under_pressure) ||
	    (finding->kind == KIND_MAP_FAILED && finding->limit.request.call == CALL_EXECVE) ||
	    (finding->cause == CAUSE_OVERCOMMIT && !finding->limit.used &&
	     finding->limit.request.call != CALL_FORK))
		return RESOURCE_NONE;
	return cause_table[finding->cause].resource ?: kind_table[finding->kind].resource;
}

bool finding_is_quiet(const struct finding *finding)
{
	return finding->severity == SEVERITY_NOTICE && finding->kind != KIND_SUMMARY &&
	       !finding_is_from_log(finding) &&
	       !(finding->kind == KIND_GPU_ERROR && gpu_asks_for_recovery(&finding->gpu.event));
}
