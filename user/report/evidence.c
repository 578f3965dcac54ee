/* Everything that was recorded, for whoever must fix it: figures, whole stacks and build ids. */
#include <string.h>

#include "user/model/stack/backtrace.h"
#include "user/report/parts.h"

#define WIDE_VALUE 24

static const char *stack_end_words(const char *end)
{
	static const char *const words[][2] = {
		{"too_deep", "it is longer than what was copied"},
		{"unknown_code", "it reached code that has no file"},
		{"unreadable_file", "the file was gone"},
		{"no_unwind_info", "there is no unwind table for that place"},
		{"callers_differ", "the callers differ from call to call"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcmp(end, words[i][0]) == 0)
			return words[i][1];
	return end;
}

static void put_frame(FILE *out, const struct stack *stack, size_t index)
{
	const struct frame_name *name = &stack->names[index];

	markup(out, "<tr><td class='n soft'>%zu<td><span class='%s'>%s</span>", index,
	       name == backtrace_culprit(stack, SIZE_MAX) ? "culprit" : "", frame_label(stack, index).text);
	if (name->inlined || name->jit)
		markup(out, " <span class='soft'>(%s)</span>", name->jit ? "JIT" : "inlined");
	if (name->file && name->line)
		markup(out, " <span class='soft' title='%s'>%s:%zu</span>", name->file, base_name(name->file),
		       (size_t)name->line);
	markup(out, "<td class='soft' title='%s'>%s", name->module ?: "", base_name(name->module ?: ""));
	if (stack->frames[index].has_offset)
		markup(out, "+%s", ADDRESS(stack->frames[index].offset));
	markup(out, "\n");
}

void html_stack(FILE *out, const struct saved_stack *stack)
{
	markup(out, "<table class='stack mono'>");
	for (size_t i = 0; i < stack->frames->name_count; i++)
		put_frame(out, stack->frames, i);
	markup(out, "</table>");
	if (stack->end)
		markup(out, "<p class='soft'>The stack stops here: %s.</p>", stack_end_words(stack->end));
}

/* These are shown with their stacks, or as bars. */
static bool is_shown_apart(const char *key)
{
	for (size_t i = 0; i < SAVED_ORIGINS; i++)
		if (starts_with(key, saved_origin_keys[i]) && key[strlen(saved_origin_keys[i])] == '.')
			return true;
	return starts_with(key, "tasks.");
}

/* By prefix and not by name, so that what a later memtrace adds is shown too. */
static void put_facts(FILE *out, const struct saved_record *record, const char *prefix, const char *kept)
{
	for (size_t i = 0; record && i < record->field_count; i++) {
		const struct saved_field *field = &record->fields[i];

		if (!starts_with(field->key, prefix) || is_shown_apart(field->key + strlen(prefix)))
			continue;

		struct label value = field_value(field);
		const char *class = strlen(value.text) > WIDE_VALUE ? "wide" : "";

		markup(out, "<dt class='%s'>%s%s<dd class='mono %s' title='%s'>%s", class, kept,
		       field_title(field->key + strlen(prefix)).text, class,
		       field->is_number ? field->text : "", value.text);
	}
}

static void put_origin(FILE *out, const struct saved_record *finding, enum saved_origin origin)
{
	const struct saved_field *age = origin_field(finding, origin, "age_ms");
	const struct saved_field *tid = origin_field(finding, origin, "tid");
	const struct saved_field *thread = origin_field(finding, origin, "thread");
	const struct saved_field *call = origin_field(finding, origin, "call");

	if (!call && !finding->origins[origin].frames)
		return;
	markup(out, "<h4>%s <small>by %s", origin_word(origin), call ? call->text : "a call");
	if (tid)
		markup(out, " on thread %s[%s]", thread ? thread->text : "", tid->text);
	if (age)
		markup(out, ", %s earlier", field_value(age).text);
	if (origin_field(finding, origin, "estimated"))
		markup(out, "; estimated: the stack is of another call from the same place");
	markup(out, "</small></h4>");
	if (finding->origins[origin].frames)
		html_stack(out, &finding->origins[origin]);
}

static void put_finding(FILE *out, const struct incident *incident, const struct saved_record *finding)
{
	const struct saved_record *lead = incident_lead(incident);

	markup(out, "<details %s><summary>",
	       finding == lead || finding == incident_cause(incident, lead) ? "open" : "");
	html_badge(out, finding);
	markup(out, " <code>%s: %s</code> <small>%s", saved_text(finding, "kind"),
	       saved_text(finding, "cause"), time_label(finding).text);
	if (finding->count > 1)
		markup(out, " · %s times", COUNT(finding->count));
	markup(out, "</small></summary>");
	if (finding != lead)
		markup(out, "<p>%s %s %s</p>", verdict_label(finding).text, saved_text(finding, "reading"),
		       saved_text(finding, "missing"));
	if (finding != lead && !saved_is(lead, "advice", saved_text(finding, "advice")))
		markup(out, "<p>%s</p>", saved_text(finding, "advice"));
	markup(out, "<dl class='facts'>");
	put_facts(out, finding, "evidence.", "");
	put_facts(out, finding, "log.", "log ");
	markup(out, "</dl>");
	if (finding->stack.frames) {
		markup(out, "<h4>Stack <small>innermost first</small></h4>");
		html_stack(out, &finding->stack);
	}
	for (size_t i = 0; i < SAVED_ORIGINS; i++)
		put_origin(out, finding, i);
	markup(out, "</details>\n");
}

struct modules {
	const struct frame_name *name[32];
	size_t count;
};

static void add_modules(struct modules *modules, const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->name_count; i++) {
		const struct frame_name *name = &stack->names[i];
		bool wanted = name->module && name->build_id && modules->count < ARRAY_SIZE(modules->name);

		for (size_t known = 0; wanted && known < modules->count; known++)
			wanted = strcmp(modules->name[known]->build_id, name->build_id) != 0;
		if (wanted)
			modules->name[modules->count++] = name;
	}
}

static void put_build_ids(FILE *out, const struct incident *incident)
{
	struct modules modules = {0};

	for (size_t i = incident->finding_count; i--;) {
		const struct saved_record *finding = incident->findings[i];

		add_modules(&modules, finding->stack.frames);
		for (size_t origin = 0; origin < SAVED_ORIGINS; origin++)
			add_modules(&modules, finding->origins[origin].frames);
		for (size_t site = 0; site < finding->site_count; site++)
			add_modules(&modules, finding->sites[site].stack.frames);
	}
	if (!modules.count)
		return;
	markup(out, "<h4>Build ids</h4><table class='stack mono'>");
	for (size_t i = 0; i < modules.count; i++)
		markup(out, "<tr><td>%s<td class='soft'>%s\n", modules.name[i]->module,
		       modules.name[i]->build_id);
	markup(out, "</table>");
}

static void put_recording(FILE *out, const struct saved_record *ready)
{
	if (!ready)
		return;
	markup(out, "<p class='soft'>Recorded by memtrace %s on Linux %s, at %s detail.",
	       saved_text(ready, "version"), saved_text(ready, "kernel"), saved_text(ready, "detail"));
	for (size_t i = 0; i < ready->field_count; i++)
		if (starts_with(ready->fields[i].key, "degraded.") &&
		    ends_with(ready->fields[i].key, ".reason"))
			markup(out, " Limited: %s.", ready->fields[i].text);
	markup(out, "</p>");
}

void html_evidence(FILE *out, const struct incident *incident)
{
	markup(out, "<section class='evidence'><h3>Evidence</h3>");
	for (size_t i = incident->finding_count; i--;)
		put_finding(out, incident, incident->findings[i]);
	if (incident->findings_left_out)
		markup(out,
		       "<p class='note calm'>Left out: %s earlier or lesser finding%s of this process.</p>",
		       COUNT(incident->findings_left_out), plural(incident->findings_left_out));
	markup(out, "<h4>%s</h4><dl class='facts'>", process_label(incident_lead(incident)).text);
	put_facts(out, incident_lead(incident), "process.", "");
	put_facts(out, incident->summary, "peak_", "peak ");
	put_facts(out, incident->summary, "minor_", "minor ");
	put_facts(out, incident->summary, "major_", "major ");
	put_facts(out, incident->summary, "managed_", "managed ");
	markup(out, "</dl>");
	put_build_ids(out, incident);
	put_recording(out, incident->ready);
	markup(out, "</section>\n");
}
