#include "user/report/saved_words.h"

#include <string.h>

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/model/stack/backtrace.h"

#define SHORT_BYTES 200

struct label shortened(const char *text)
{
	struct label label;

	text_format(label.text, SHORT_BYTES, "%s", text);
	if (strlen(text) >= SHORT_BYTES)
		add_text(label.text, "…");
	return label;
}

struct label verdict_label(const struct saved_record *record)
{
	struct label label = process_label(record);

	if (saved_field(record, "summary"))
		set_text(label.text, "%s", saved_text(record, "summary"));
	else if (record->severity != SAVED_NO_FINDING)
		add_text(label.text, ": %s %s", saved_text(record, "kind"), saved_text(record, "cause"));
	else if (saved_field(record, "signal"))
		add_text(label.text, " was ended by %s.", saved_text(record, "signal"));
	else if (saved_field(record, "exit_code"))
		add_text(label.text, " exited with status %s.", saved_text(record, "exit_code"));
	else
		add_text(label.text, " was still running when the trace ended.");
	return label;
}

struct label time_label(const struct saved_record *record)
{
	struct figure date = date_figure(record->time_ns);
	struct label label;

	text_format(label.text, sizeof(date.text), "%s", saved_text(record, "log.stamp"));
	if (record->time_ns)
		set_text(label.text, "%.10s %.8s UTC", date.text, date.text + strlen("2024-08-05T"));
	return label;
}

struct label field_title(const char *key)
{
	static const char *const titles[][2] = {
		{"ip", "instruction pointer"},
		{"raw", "kernel log line"},
		{"comm", "name"},
		{"exe", "program"},
		{"ns_pid", "pid in its namespace"},
		{"rss_bytes", "resident"},
		{"seconds_to_limit", "time to the limit"},
	};
	struct label label = shortened(key);

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		if (strcmp(key, titles[i][0]) == 0)
			return shortened(titles[i][1]);
	if (ends_with(label.text, "_bytes"))
		label.text[strlen(label.text) - strlen("_bytes")] = '\0';
	for (char *at = label.text; (at = strpbrk(at, "._"));)
		*at = ' ';
	return label;
}

static struct figure milliseconds_figure(double milliseconds)
{
	if (milliseconds == 0)
		return (struct figure){"under 1 ms"};
	return duration_figure((uint64_t)(milliseconds * MILLISECOND));
}

struct label field_value(const struct saved_field *field)
{
	const char *key = field->key;
	struct label label;

	set_text(label.text, "%s", field->text);
	if (!field->is_number)
		return label;
	if (ends_with(key, "bytes") || strstr(key, "_usage."))
		return shortened(BYTES((uint64_t)field->number));
	if (ends_with(key, "_mappings") || strstr(key, "_faults"))
		return shortened(COUNT((uint64_t)field->number));
	if (ends_with(key, "_ms") && field->number < SAVED_OLDEST_AGE_MS)
		return shortened(milliseconds_figure(field->number).text);
	if (ends_with(key, "seconds_to_limit") && field->number * 1000 < SAVED_OLDEST_AGE_MS)
		return shortened(milliseconds_figure(field->number * 1000).text);
	if (ends_with(key, "_percent"))
		add_text(label.text, "%%");
	return label;
}

const char *origin_word(enum saved_origin origin)
{
	static const char *const words[SAVED_ORIGINS] = {"Mapped", "Protected", "Released", "Mapped again"};

	return words[origin];
}

struct label process_label(const struct saved_record *record)
{
	const char *pid = saved_text(record, "process.pid"), *comm = saved_text(record, "process.comm");
	struct label label;

	if (!comm[0])
		comm = saved_text(record, "process.thread");
	if (!pid[0])
		pid = saved_text(record, "process.host_pid");
	if (!pid[0])
		pid = saved_text(record, "process.tid");
	if (pid[0])
		set_text(label.text, "%s[%s]", comm, pid);
	else if (!comm[0] && saved_field(record, "evidence.pci"))
		set_text(label.text, "GPU %s", saved_text(record, "evidence.pci"));
	else
		set_text(label.text, "%s", comm[0] ? comm : "an unknown process");
	return label;
}

struct label frame_label(const struct stack *stack, size_t index)
{
	const struct frame_name *name = &stack->names[index];
	struct label label;

	set_text(label.text, "%s", name->function ?: backtrace_short_name(stack, name).text);
	return label;
}

struct label culprit_label(const struct stack *stack)
{
	return frame_label(stack, backtrace_culprit(stack, SIZE_MAX)->frame);
}

size_t site_levels(const struct saved_site *site)
{
	return site->stack.frames ? site->stack.frames->name_count : 1;
}

struct label site_level_label(const struct saved_site *site, size_t level)
{
	return site->stack.frames ? frame_label(site->stack.frames, site_levels(site) - 1 - level)
				  : site_label(site);
}

struct label site_label(const struct saved_site *site)
{
	const struct stack *stack = site->stack.frames;
	struct label label;

	if (stack && starts_with(base_name(backtrace_culprit(stack, SIZE_MAX)->module ?: ""), "ld-"))
		return shortened("the dynamic loader");
	if (stack)
		return culprit_label(stack);
	set_text(label.text, "%s",
		 site->name
			 ?: site->before_trace ? "[before the trace]"
					       : "[unattributed]");
	return label;
}

static struct label caller_label(const struct stack *stack)
{
	size_t caller = backtrace_culprit(stack, SIZE_MAX)->frame + 1;

	return caller < stack->name_count ? frame_label(stack, caller) : shortened("");
}

struct label distinct_site_label(const struct saved_record *record, const struct saved_site *site)
{
	const struct stack *stack = site->stack.frames;
	struct label name = site_label(site), label = shortened(name.text);
	bool has_namesake = false, shares_caller = false;

	if (!stack || strcmp(name.text, culprit_label(stack).text) != 0)
		return label;
	for (const struct saved_site *other = record->sites; other < record->sites + record->site_count;
	     other++) {
		if (other == site || !other->stack.frames || strcmp(site_label(other).text, name.text) != 0)
			continue;
		has_namesake = true;
		shares_caller |=
			strcmp(caller_label(other->stack.frames).text, caller_label(stack).text) == 0;
	}
	if (shares_caller && backtrace_culprit(stack, SIZE_MAX)->line)
		add_text(label.text, ", line %u", backtrace_culprit(stack, SIZE_MAX)->line);
	else if (has_namesake && caller_label(stack).text[0])
		add_text(label.text, " < %s", shortened(caller_label(stack).text).text);
	return label;
}

struct figure amount_figure(const struct saved_record *record, uint64_t amount)
{
	return record->unit == SAVED_MAPPINGS ? count_figure(amount) : bytes_figure(amount);
}

struct label site_amount_label(const struct saved_record *record, const struct saved_site *site)
{
	struct label label;

	set_text(label.text, "%s%s", site->estimated ? "about " : "",
		 amount_figure(record, saved_site_amount(record, site)).text);
	if (record->unit == SAVED_MAPPINGS)
		add_text(label.text, " mapping%s", plural(site->mappings));
	else if (site->mappings > 1 && record->unit != SAVED_TOUCHED)
		add_text(label.text, " in %s mappings", COUNT(site->mappings));
	return label;
}

const char *unit_name(enum saved_unit unit)
{
	static const char *const names[] = {
		[SAVED_MAPPED] = "mapped bytes",
		[SAVED_MAPPINGS] = "mappings",
		[SAVED_DATA] = "private writable bytes",
		[SAVED_LOCKED] = "locked bytes",
		[SAVED_HUGE_PAGES] = "bytes of huge pages",
		[SAVED_TOUCHED] = "touched bytes",
		[SAVED_GPU] = "GPU bytes",
	};

	return names[unit];
}

uint64_t holders_total(const struct saved_record *record)
{
	uint64_t total = 0;

	for (size_t i = 0; i < record->site_count; i++)
		total += saved_site_amount(record, &record->sites[i]);
	return total;
}

bool has_holders(const struct saved_record *record, const void *unused)
{
	return holders_total(record);
}
