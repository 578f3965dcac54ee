/* Everything that was recorded, for whoever must fix it: figures, whole stacks and build ids. */

#include "user/model/space/calls.h"
#include "user/report/parts.h"

#define WIDE_VALUE 24

static void put_frame(FILE *out, const struct stack *stack, size_t index)
{
	const struct frame_name *name = &stack->names[index];

	markup(out, "<tr><td class='n soft'>%zu<td><span class='%s'>%s</span>", index,
	       name == backtrace_culprit(stack, SIZE_MAX) ? "culprit" : "", frame_label(stack, index).text);
	if (name->inlined || name->jit)
		markup(out, " <span class='soft'>(%s)</span>", name->jit ? "JIT" : "inlined");
	if (stack->frames[name->frame].guessed)
		markup(out, " <span class='soft'>(guessed)</span>");
	if (name->file && name->line)
		markup(out, " <span class='soft' title='%s'>%s:%zu</span>", name->file, base_name(name->file),
		       (size_t)name->line);
	markup(out, "<td class='soft' title='%s'>%s", name->module ?: "",
	       name->runtime ? runtime_title(name->runtime) : base_name(name->module ?: ""));
	if (stack->frames[name->frame].has_offset)
		markup(out, "+%s", ADDRESS(stack->frames[name->frame].offset));
	markup(out, "\n");
}

void html_stack(FILE *out, const struct stack *stack)
{
	markup(out, "<table class='stack mono'>");
	for (size_t i = 0; i < stack->name_count; i++)
		put_frame(out, stack, i);
	markup(out, "</table>");
	if (stack->end)
		markup(out, "<p class='soft'>The stack is cut short: %s.</p>", stack_end_clause(stack));
}

/* These are shown with their stacks, or as bars. */
static bool is_shown_apart(const char *key)
{
	for (size_t i = 0; i < DEEDS; i++)
		if (starts_with(key, deed_key(i)) && key[strlen(deed_key(i))] == '.')
			return true;
	return starts_with(key, "tasks.");
}

/* By prefix and not by name, so that what a later memtrace adds is shown too. */
static void put_facts(FILE *out, const struct finding *finding, const char *prefix, const char *kept)
{
	struct fact_cursor cursor = {0};

	for (struct fact fact; finding && next_fact(finding, &cursor, &fact);) {
		if (!starts_with(fact.key, prefix) || is_shown_apart(fact.key + strlen(prefix)))
			continue;

		struct label value = field_value(&fact);
		const char *class = strlen(value.text) > WIDE_VALUE ? "wide" : "";

		markup(out, "<dt class='%s'>%s%s<dd class='mono %s' title='%s'>%s", class, kept,
		       field_title(fact.key + strlen(prefix)).text, class,
		       fact.form == FACT_NUMBER ? fact.text : "", value.text);
	}
}

static void put_deed(FILE *out, enum deed which, const struct past_call *deed)
{
	if (deed->call == CALL_NONE && !deed->stack)
		return;
	markup(out, "<h4>%s <small>by %s", deed_label(which),
	       deed->call == CALL_NONE ? "a call" : call_name(deed->call));
	if (deed->tid)
		markup(out, " on thread %s[%zu]", deed->thread, (size_t)deed->tid);
	markup(out, ", %s earlier", deed->age_ns ? DURATION(deed->age_ns) : "under 1 ms");
	if (deed->estimated)
		markup(out, "; estimated: the stack is of another call from the same place");
	markup(out, "</small></h4>");
	if (deed->stack)
		html_stack(out, deed->stack);
}

static void put_finding(FILE *out, const struct incident *incident, const struct finding *finding)
{
	const struct finding *lead = incident_lead(incident);

	markup(out, "<details %s><summary>",
	       finding == lead || finding == incident_cause(incident, lead) ? "open" : "");
	html_badge(out, finding);
	markup(out, " <code>%s: %s</code> <small>%s", fact_text(finding, "kind"), fact_text(finding, "cause"),
	       time_label(finding).text);
	if (finding->count > 1)
		markup(out, " · %s times", COUNT(finding->count));
	markup(out, "</small></summary>");
	if (finding != lead)
		markup(out, "<p>%s %s %s</p>", verdict_label(finding).text, fact_text(finding, "reading"),
		       fact_text(finding, "missing"));
	if (finding != lead && !fact_is(lead, "advice", fact_text(finding, "advice")))
		markup(out, "<p>%s</p>", fact_text(finding, "advice"));
	markup(out, "<dl class='facts'>");
	put_facts(out, finding, "evidence.", "");
	put_facts(out, finding, "log.", "log ");
	markup(out, "</dl>");
	if (finding->stack) {
		markup(out, "<h4>Stack <small>innermost first</small></h4>");
		html_stack(out, finding->stack);
	}
	for (size_t i = 0; i < DEEDS; i++)
		put_deed(out, i, &finding->deeds[i]);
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
		const struct finding *finding = incident->findings[i];

		add_modules(&modules, finding->stack);
		for (size_t origin = 0; origin < DEEDS; origin++)
			add_modules(&modules, finding->deeds[origin].stack);
		for_each_site(keeper, &finding->keepers.sites)
			add_modules(&modules, keeper->stack);
		for (size_t site = 0; site < finding_holders(finding)->count; site++)
			add_modules(&modules, finding_holders(finding)->site[site].stack);
	}
	if (!modules.count)
		return;
	markup(out, "<h4>Build ids</h4><table class='stack mono'>");
	for (size_t i = 0; i < modules.count; i++)
		markup(out, "<tr><td>%s<td class='soft'>%s\n", modules.name[i]->module,
		       modules.name[i]->build_id);
	markup(out, "</table>");
}

static void put_recording(FILE *out, const struct recording *recording)
{
	auto_free char *limitations = must_strdup(recording->limitations);

	if (!recording->is_live)
		return;
	markup(out, "<p class='soft'>Recorded by memtrace %s on Linux %s, at %s detail.", recording->version,
	       recording->kernel, recording->detail);
	for (char *rest, *reason = strtok_r(limitations, "\n", &rest); reason;
	     reason = strtok_r(NULL, "\n", &rest))
		markup(out, " Limited: %s.", reason);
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
	put_recording(out, &incident->recording);
	markup(out, "</section>\n");
}
