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

static bool has_gap(const struct saved_record *record)
{
	return saved_field(record, "evidence.largest_gap_bytes");
}

static uint64_t room_of(const struct saved_record *record)
{
	return has_gap(record) ? saved_number(record, "evidence.largest_gap_bytes")
			       : subtract_capped(saved_number(record, "evidence.limit_bytes"),
						 saved_number(record, "evidence.used_bytes"));
}

/* A probe that the process got over says nothing about a later, graver finding. */
static bool found_no_room(const struct saved_record *record, const void *context)
{
	const struct incident *incident = context;
	const struct saved_record *lead = incident_lead(incident);

	return (record->severity > SAVED_NOTICE || record == lead ||
		record == incident_cause(incident, lead)) &&
	       (has_gap(record) || saved_field(record, "evidence.limit_bytes")) &&
	       saved_number(record, "evidence.requested_bytes") > room_of(record);
}

const struct saved_record *unmet_request(const struct incident *incident)
{
	return incident_pick(incident, found_no_room, incident);
}

void html_request(FILE *out, const struct incident *incident)
{
	const struct saved_record *record = unmet_request(incident);

	if (!record)
		return;

	uint64_t wanted = saved_number(record, "evidence.requested_bytes");
	uint64_t free = saved_number(record, "evidence.free_bytes"), most = larger(wanted, free);

	markup(out, "<figure class='request'><h3>The request that did not fit</h3><div class='bars'>");
	put_bar(out, "Requested", "bad", wanted, most);
	put_bar(out, has_gap(record) ? "Largest free gap" : "Left under the limit", "call", room_of(record),
		most);
	if (free)
		put_bar(out, "All gaps together", "hn", free, most);
	markup(out, "</div><figcaption>To scale. It was %s short.%s", BYTES(wanted - room_of(record)),
	       has_gap(record) ? " A mapping needs one unbroken gap." : "");
	html_moment(out, incident, record);
	markup(out, "</figcaption></figure>\n");
}

static const char *usage_key(const struct saved_record *record)
{
	return saved_field(record, "evidence.cgroup_usage.anon")    ? "cgroup_usage"
	       : saved_field(record, "evidence.machine_usage.anon") ? "machine_usage"
								    : NULL;
}

static bool has_usage(const struct saved_record *record, const void *unused)
{
	return usage_key(record);
}

static void put_usage(FILE *out, const struct incident *incident, const struct saved_record *record)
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
	const struct saved_field *fields[ARRAY_SIZE(parts)];
	uint64_t limit = saved_number(record, "evidence.limit_bytes"), most = limit;
	char key[64];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		set_text(key, "evidence.%s.%s", usage_key(record), parts[i][0]);
		fields[i] = saved_field(record, key);
		most = larger(most, saved_number(record, key));
	}
	markup(out, "<figure class='usage'><h3>What filled the %s</h3><div class='bars'>",
	       starts_with(usage_key(record), "cgroup") ? "cgroup" : "machine's memory");
	if (limit)
		put_bar(out, "Limit", "hn", limit, most);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (fields[i] && fields[i]->is_number)
			put_bar(out, parts[i][1], "call", (uint64_t)fields[i]->number, most);
	markup(out, "</div><figcaption>The kernel's own figures, which do not overlap.");
	html_moment(out, incident, record);
	markup(out, "</figcaption></figure>\n");
}

static const struct saved_field *task_field(const struct saved_record *record, size_t task, const char *name)
{
	char key[64];

	set_text(key, "evidence.tasks.%zu.%s", task, name);
	return saved_field(record, key);
}

static bool has_tasks(const struct saved_record *record, const void *unused)
{
	return task_field(record, 1, "rss_bytes");
}

static void put_tasks(FILE *out, const struct saved_record *record)
{
	const struct saved_field *size;
	uint64_t most = 0;

	for (size_t i = 1; (size = task_field(record, i, "rss_bytes")) && size->is_number; i++)
		most = larger(most, (uint64_t)size->number);
	markup(out, "<figure class='tasks'><h3>The biggest tasks</h3><div class='bars'>");
	for (size_t i = 1; (size = task_field(record, i, "rss_bytes")) && size->is_number; i++) {
		const struct saved_field *pid = task_field(record, i, "pid"),
					 *comm = task_field(record, i, "comm");
		bool victim = pid && (saved_is(record, "process.host_pid", pid->text) ||
				      saved_is(record, "process.pid", pid->text));
		char title[160];

		set_text(title, "%s[%s]%s", comm ? comm->text : "", pid ? pid->text : "?",
			 victim ? ", killed" : "");
		put_bar(out, title, victim ? "bad" : "call", (uint64_t)size->number, most);
	}
	markup(out, "</div><figcaption>Resident memory.");
	if (saved_number(record, "evidence.task_count"))
		markup(out, " Tasks in the kernel's list: %s.",
		       COUNT(saved_number(record, "evidence.task_count")));
	markup(out, "</figcaption></figure>\n");
}

void html_pressure(FILE *out, const struct incident *incident)
{
	const struct saved_record *usage = incident_pick(incident, has_usage, NULL);
	const struct saved_record *tasks = incident_pick(incident, has_tasks, NULL);

	if (usage)
		put_usage(out, incident, usage);
	if (tasks)
		put_tasks(out, tasks);
}
