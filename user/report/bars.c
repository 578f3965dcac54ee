/* Figures that are best seen side by side: a request and the room for it, and what filled the memory. */
#include <math.h>

#include "user/report/parts.h"

static void put_bar(FILE *out, const char *title, const char *class, uint64_t bytes, uint64_t most)
{
	double width = bytes ? fmax(100 * (double)bytes / (double)larger(most, bytes), 0.15) : 0;

	markup(out,
	       "<span>%s</span><svg height='16'><rect class='fill %s' width='%f%%' height='16'>"
	       "<title>%s bytes</title></rect></svg><b>%s</b>\n",
	       title, class, width, COUNT(bytes), BYTES(bytes));
}

static bool has_gap(const struct finding *finding)
{
	return has_fact(finding, "evidence.largest_gap_bytes");
}

static uint64_t room_of(const struct finding *finding)
{
	return has_gap(finding) ? fact_number(finding, "evidence.largest_gap_bytes")
				: subtract_capped(fact_number(finding, "evidence.limit_bytes"),
						  fact_number(finding, "evidence.used_bytes"));
}

/* A probe that the process got over says nothing about a later, graver finding. */
static bool found_no_room(const struct finding *finding, const void *context)
{
	const struct incident *incident = context;
	const struct finding *lead = incident_lead(incident);

	return (gravity_of(finding) > GRAVITY_NOTICE || finding == lead ||
		finding == incident_cause(incident, lead)) &&
	       (has_gap(finding) || has_fact(finding, "evidence.limit_bytes")) &&
	       fact_number(finding, "evidence.requested_bytes") > room_of(finding);
}

const struct finding *unmet_request(const struct incident *incident)
{
	return incident_pick(incident, found_no_room, incident);
}

void html_request(FILE *out, const struct incident *incident)
{
	const struct finding *finding = unmet_request(incident);

	if (!finding)
		return;

	uint64_t wanted = fact_number(finding, "evidence.requested_bytes");
	uint64_t free = fact_number(finding, "evidence.free_bytes"), most = larger(wanted, free);

	markup(out, "<figure class='request'><h3>The request that did not fit</h3><div class='bars'>");
	put_bar(out, "Requested", "bad", wanted, most);
	put_bar(out, has_gap(finding) ? "Largest free gap" : "Left under the limit", "call", room_of(finding),
		most);
	if (free)
		put_bar(out, "All gaps together", "hn", free, most);
	markup(out, "</div><figcaption>To scale. It was %s short.%s", BYTES(wanted - room_of(finding)),
	       has_gap(finding) ? " A mapping needs one unbroken gap." : "");
	html_moment(out, incident, finding);
	markup(out, "</figcaption></figure>\n");
}

static const char *usage_key(const struct finding *finding)
{
	return has_fact(finding, "evidence.cgroup_usage.anon")	  ? "cgroup_usage"
	       : has_fact(finding, "evidence.machine_usage.anon") ? "machine_usage"
								  : NULL;
}

static bool has_usage(const struct finding *finding, const void *unused)
{
	return usage_key(finding);
}

static void put_usage(FILE *out, const struct incident *incident, const struct finding *finding)
{
	static const char *const parts[][2] = {
		{"anon", "Anonymous memory"},
		{"file", "Page cache"},
		{"shmem", "Shared and tmpfs"},
		{"kernel", "Kernel"},
		{"huge_pages", "Huge pages"},
		{"unaccounted", "Unaccounted"},
		{"free", "Free"},
	};
	struct fact fields[ARRAY_SIZE(parts)];
	uint64_t limit = fact_number(finding, "evidence.limit_bytes"), most = limit;
	char key[64];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		set_text(key, "evidence.%s.%s", usage_key(finding), parts[i][0]);
		fields[i] = finding_fact(finding, key);
		most = larger(most, fact_number(finding, key));
	}
	markup(out, "<figure class='usage'><h3>What filled the %s</h3><div class='bars'>",
	       starts_with(usage_key(finding), "cgroup") ? "cgroup" : "machine's memory");
	if (limit)
		put_bar(out, "Limit", "hn", limit, most);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (fields[i].form == FACT_NUMBER)
			put_bar(out, parts[i][1], "call", (uint64_t)fields[i].number, most);
	markup(out, "</div><figcaption>The kernel's own figures, which do not overlap.");
	html_moment(out, incident, finding);
	markup(out, "</figcaption></figure>\n");
}

static bool has_tasks(const struct finding *finding, const void *unused)
{
	return finding->kind == KIND_OOM_KILL && finding->oom.extras.biggest->pid;
}

static void put_tasks(FILE *out, const struct finding *finding)
{
	const struct oom_report_extras *extras = &finding->oom.extras;

	markup(out, "<figure class='tasks'><h3>The biggest tasks</h3><div class='bars'>");
	for (const struct oom_task *task = extras->biggest;
	     task < extras->biggest + OOM_BIGGEST_TASKS && task->pid; task++) {
		bool victim = task->pid == finding->process.host_pid || task->pid == finding->process.pid;
		char title[160];

		set_text(title, "%s[%u]%s", task->comm, task->pid, victim ? ", killed" : "");
		put_bar(out, title, victim ? "bad" : "call", task->resident, extras->biggest->resident);
	}
	markup(out, "</div><figcaption>Resident memory.");
	if (extras->task_count)
		markup(out, " Tasks in the kernel's list: %s.", COUNT(extras->task_count));
	markup(out, "</figcaption></figure>\n");
}

void html_pressure(FILE *out, const struct incident *incident)
{
	const struct finding *usage = incident_pick(incident, has_usage, NULL);
	const struct finding *tasks = incident_pick(incident, has_tasks, NULL);

	if (usage)
		put_usage(out, incident, usage);
	if (tasks)
		put_tasks(out, tasks);
}

static bool has_census(const struct finding *finding, const void *unused)
{
	return finding->census.types->name[0];
}

void html_census(FILE *out, const struct incident *incident)
{
	const struct finding *finding = incident_pick(incident, has_census, NULL);

	if (!finding)
		return;

	const struct census *census = &finding->census;

	markup(out, "<figure class='census'><h3>What the heap is full of</h3><div class='bars'>");
	for (size_t i = 0; i < CENSUS_TYPES && census->types[i].name[0]; i++)
		put_bar(out, census->types[i].name, "call", census->types[i].bytes, census->total_bytes);
	markup(out,
	       "</div><figcaption>By type, of %s%s in all. This says what the objects are, and not who keeps "
	       "them.",
	       census->estimated ? "about " : "", BYTES(census->total_bytes));
	if (census->age_ns)
		markup(out, " It was counted %s earlier.", DURATION(census->age_ns));
	html_moment(out, incident, finding);
	markup(out, "</figcaption></figure>\n");
}
