#include "user/words/labels.h"

#include "user/base/date.h"
#include "user/words/heap.h"

#define SHORT_BYTES 200
#define LONGEST_TIME_MS 1e12

struct label shortened(const char *text)
{
	struct label label;

	text_format(label.text, SHORT_BYTES, "%s", text);
	if (strlen(text) >= SHORT_BYTES)
		add_text(label.text, "…");
	return label;
}

struct backtrace_text keeper_name(const struct site *keeper)
{
	return backtrace_name_and_line(keeper->stack, backtrace_culprit(keeper->stack, keeper->depth));
}

static void add_growth_verdict(struct label *label, const struct finding *summary)
{
	const struct site *keeper = main_keeper(summary);

	add_text(label->text, " grew from %s to %s in %s", BYTES(summary->growth.start),
		 BYTES(summary->growth.end), DURATION(summary->growth.duration_ns));
	if (keeper)
		add_text(label->text, ": %s kept %s of it", keeper_name(keeper).text, BYTES(keeper->bytes));
	add_text(label->text, ".");
}

struct label ending_label(const struct finding *summary)
{
	struct label label;

	if (has_fact(summary, "signal"))
		set_text(label.text, "was ended by %s.", fact_text(summary, "signal"));
	else if (has_fact(summary, "exit_code"))
		set_text(label.text, "exited with status %s.", fact_text(summary, "exit_code"));
	else
		set_text(label.text, "was still running when the trace ended.");
	return label;
}

struct label verdict_label(const struct finding *finding)
{
	struct label label = process_label(finding);

	if (has_fact(finding, "summary"))
		set_text(label.text, "%s", fact_text(finding, "summary"));
	else if (finding->kind != KIND_SUMMARY)
		add_text(label.text, ": %s %s", fact_text(finding, "kind"), fact_text(finding, "cause"));
	else if (notable_growth(finding))
		add_growth_verdict(&label, finding);
	else
		add_text(label.text, " %s", ending_label(finding).text);
	return label;
}

struct label time_label(const struct finding *finding)
{
	struct figure date = date_figure(finding->wall_ns);
	struct label label;

	text_format(label.text, sizeof(date.text), "%s", fact_text(finding, "log.stamp"));
	if (finding->wall_ns)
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
		{"since_cause_ns", "time since its cause"},
		{"watched_ns", "watched for"},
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

struct label field_value(const struct fact *field)
{
	const char *key = field->key;
	struct label label;

	set_text(label.text, "%s", field->text);
	if (field->form != FACT_NUMBER)
		return label;
	if (ends_with(key, "bytes") || strstr(key, "_usage."))
		return shortened(BYTES((uint64_t)field->number));
	if (ends_with(key, "_mappings") || strstr(key, "_faults"))
		return shortened(COUNT((uint64_t)field->number));
	if (ends_with(key, "_ms") && field->number < LONGEST_TIME_MS)
		return shortened(milliseconds_figure(field->number).text);
	if (ends_with(key, "seconds_to_limit") && field->number * 1000 < LONGEST_TIME_MS)
		return shortened(milliseconds_figure(field->number * 1000).text);
	if (ends_with(key, "_ns"))
		return shortened(DURATION((uint64_t)field->number));
	if (ends_with(key, "_percent"))
		add_text(label.text, "%%");
	return label;
}

struct label process_label(const struct finding *finding)
{
	const struct identity *process = &finding->process;

	if (process->pid || process->host_pid || process->tid || process->comm[0] || process->thread[0])
		return shortened(LABEL(process));

	struct label label = shortened(has_fact(finding, "evidence.pci") ? "GPU " : "an unknown process");

	add_text(label.text, "%s", fact_text(finding, "evidence.pci"));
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
	return frame_label(stack, culprit_index(stack));
}

size_t site_levels(const struct site *site)
{
	return site_has_path(site) ? site->stack->name_count : 1;
}

struct label site_level_label(const struct site *site, size_t level)
{
	return site_has_path(site) ? frame_label(site->stack, site_levels(site) - 1 - level)
				   : site_label(site);
}

struct label site_label(const struct site *site)
{
	const struct stack *stack = site->stack;
	struct label label;

	if (site->arenas)
		return shortened("malloc's unused arenas");
	if (stack && starts_with(base_name(backtrace_culprit(stack, SIZE_MAX)->module ?: ""), "ld-"))
		return shortened("the dynamic loader");
	if (stack)
		return culprit_label(stack);
	set_text(label.text, "%s",
		 site->name[0]	      ? mapped_file_title(site->name)
		 : site->before_trace ? "[before the trace]"
				      : "[unattributed]");
	return label;
}

static struct label caller_label(const struct stack *stack)
{
	const struct frame_name *culprit = backtrace_culprit(stack, SIZE_MAX);
	const struct frame_name *caller = backtrace_caller(stack, culprit, culprit);

	return caller ? frame_label(stack, caller - stack->names) : shortened("");
}

struct label distinct_site_label(const struct finding *finding, const struct site *site)
{
	const struct stack *stack = site->stack;
	struct label name = site_label(site), label = shortened(name.text);
	bool has_namesake = false, shares_caller = false;

	if (!stack || strcmp(name.text, culprit_label(stack).text) != 0)
		return label;
	for_each_site(other, finding_holders(finding)) {
		if (other == site || !other->stack || strcmp(site_label(other).text, name.text) != 0)
			continue;
		has_namesake = true;
		shares_caller |= strcmp(caller_label(other->stack).text, caller_label(stack).text) == 0;
	}
	if (shares_caller && backtrace_culprit(stack, SIZE_MAX)->line)
		add_text(label.text, ", line %u", backtrace_culprit(stack, SIZE_MAX)->line);
	else if (has_namesake && caller_label(stack).text[0])
		add_text(label.text, " < %s", shortened(caller_label(stack).text).text);
	return label;
}

struct figure amount_figure(const struct finding *finding, uint64_t amount)
{
	return finding_holders(finding)->resource == RESOURCE_MAPPINGS ? count_figure(amount)
								       : bytes_figure(amount);
}

struct label site_amount_label(const struct finding *finding, const struct site *site)
{
	struct label label;

	set_text(label.text, "%s%s", site->estimated ? "about " : "",
		 amount_figure(finding, site_amount(finding_holders(finding), site)).text);
	if (finding_holders(finding)->resource == RESOURCE_MAPPINGS)
		add_text(label.text, " mapping%s", plural(site->mappings));
	else if (site->mappings > 1 && finding_holders(finding)->resource != RESOURCE_RESIDENT)
		add_text(label.text, "%s", site_calls_figure(finding_holders(finding), site).text);
	return label;
}

const char *unit_name(enum resource resource)
{
	static const char *const names[] = {
		[RESOURCE_ADDRESSES] = "mapped bytes",	       [RESOURCE_MAPPINGS] = "mappings",
		[RESOURCE_DATA] = "private writable bytes",    [RESOURCE_LOCKED] = "locked bytes",
		[RESOURCE_HUGE_PAGES] = "bytes of huge pages", [RESOURCE_RESIDENT] = "touched bytes",
		[RESOURCE_GPU_MEMORY] = "GPU bytes",	       [RESOURCE_GPU_ADDRESSES] = "GPU bytes",
	};

	return names[resource];
}

uint64_t holders_total(const struct finding *finding)
{
	uint64_t total = 0;

	for (size_t i = 0; i < finding_holders(finding)->count; i++)
		total += site_amount(finding_holders(finding), &finding_holders(finding)->site[i]);
	return total;
}

bool has_keepers(const struct finding *finding, const void *unused)
{
	return finding->keepers.sites.count && finding->keepers.sites.site->bytes;
}

bool has_holders(const struct finding *finding, const void *unused)
{
	return holders_total(finding);
}
