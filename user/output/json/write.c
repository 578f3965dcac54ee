#include "user/output/json/write.h"

#include "user/model/finding/facts.h"
#include "user/model/space/calls.h"
#include "user/output/json/read.h"

void put(json_object *object, const char *key, json_object *value)
{
	if (value)
		(void)json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

void put_text(json_object *object, const char *key, const char *clean)
{
	if (clean && clean[0])
		put(object, key, json_object_new_string(clean));
}

void put_number(json_object *object, const char *key, uint64_t number)
{
	put(object, key, json_object_new_int64((int64_t)smaller(number, LARGEST_EXACT_NUMBER)));
}

void put_nonzero(json_object *object, const char *key, uint64_t number)
{
	if (number)
		put_number(object, key, number);
}

void put_flag(json_object *object, const char *key, bool flag)
{
	if (flag)
		put(object, key, json_object_new_boolean(true));
}

void put_address(json_object *object, const char *key, uint64_t address)
{
	put_text(object, key, ADDRESS(address));
}

/* Adds an object to the list under `key`, which it begins if need be. */
static json_object *add_entry(json_object *object, const char *key)
{
	json_object *entry = json_object_new_object();

	if (!json_member(object, key, json_type_array))
		put(object, key, json_object_new_array());
	(void)json_object_array_add(json_object_object_get(object, key), entry);
	return entry;
}

/* Puts `value` at a path such as "tasks.1.pid" below `*slot`, and makes what is missing on the way. */
/* NOLINTNEXTLINE(misc-no-recursion): a key has few parts */
static void put_at(json_object **slot, char *path, json_object *value)
{
	const char *key = strsep(&path, ".");
	uint64_t place;
	bool in_list = key && parse_number(key, 1, MAX_SITES * 2, &place);

	if (!key || !json_object_is_type(*slot, in_list ? json_type_array : json_type_object)) {
		json_object_put(*slot);
		*slot = !key ? value : in_list ? json_object_new_array() : json_object_new_object();
	}
	if (!key)
		return;

	json_object *child = json_object_get(in_list ? json_object_array_get_idx(*slot, place - 1)
						     : json_object_object_get(*slot, key));

	put_at(&child, path, value);
	(void)(in_list ? json_object_array_put_idx(*slot, place - 1, child)
		       : json_object_object_add(*slot, key, child));
}

static void put_facts(json_object *line, const struct finding *finding)
{
	struct fact_cursor cursor = {0};

	for (struct fact fact; next_fact(finding, &cursor, &fact);) {
		char path[1024];

		/* The line itself must stay an object. */
		if (fact.key[0] >= '0' && fact.key[0] <= '9')
			continue;
		set_text(path, "%s", fact.key);
		put_at(&line, path,
		       fact.form == FACT_NUMBER ? json_object_new_double_s(fact.number, fact.text)
		       : fact.form == FACT_FLAG ? json_object_new_boolean(strcmp(fact.text, "true") == 0)
						: json_object_new_string(fact.text));
	}
}

static void put_frame(json_object *object, const struct frame *frame, const struct frame_name *name)
{
	put_text(object, "runtime", runtime_name(name->runtime));
	put_text(object, "module", name->module);
	if (frame->has_offset)
		put_address(object, "offset", frame->offset);
	else if (!name->runtime && (frame->address || !name->module))
		put_address(object, "address", frame->address);
	put_text(object, "build_id", name->build_id);
	put_text(object, "function", name->function);
	put_text(object, "file", name->file);
	put_nonzero(object, "line", name->line);
	put_flag(object, "inlined", name->inlined);
	put_flag(object, "jit", name->jit);
	put_flag(object, "guessed", frame->guessed);
	put_flag(object, "no_code", frame->jumped_to);
}

/* `object` is NULL for a part that the finding does not state. */
static void put_stack(json_object *object, const struct stack *stack, size_t depth)
{
	if (!object || !stack || !stack->name_count)
		return;

	enum stack_end end = depth < stack->depth ? STACK_CALLERS_DIFFER : stack->end;

	for (size_t i = 0; i < stack->name_count && stack->names[i].frame < depth; i++)
		put_frame(add_entry(object, "stack"), &stack->frames[stack->names[i].frame],
			  &stack->names[i]);
	put_text(object, "stack_end", end == STACK_COMPLETE ? NULL : stack_end_name(end));
	put_flag(object, "file_gone", end == STACK_UNREADABLE_FILE && stack->file_is_gone);
}

static void put_sites(json_object *object, const struct sites *sites)
{
	if (!json_object_is_type(object, json_type_object))
		return;
	for_each_site(site, sites) {
		json_object *entry = add_entry(object, "sites");

		put_number(entry, "bytes", site->bytes);
		put_nonzero(entry, "mappings", site->mappings);
		put_text(entry, "call", site->call == CALL_NONE ? NULL : call_name(site->call));
		put_text(entry, "name", site->name);
		put_flag(entry, "grew_heap", site->grew_heap);
		put_flag(entry, "malloc_arenas", site->arenas);
		put_flag(entry, "estimated", site->estimated);
		put_flag(entry, "before_trace", site->before_trace);
		put_flag(entry, "no_call", site->listed);
		put_stack(entry, site->stack, site->depth);
	}
}

static void put_keepers(json_object *object, const struct sites *keepers)
{
	for_each_site(keeper, keepers) {
		json_object *entry = add_entry(object, "keepers");

		put_number(entry, "bytes", keeper->bytes);
		put_number(entry, "samples", keeper->samples);
		put_text(entry, "basis", basis_name(keeper->basis));
		put_flag(entry, "estimated", keeper->estimated);
		put_stack(entry, keeper->stack, keeper->depth);
	}
}

static void put_samples(json_object *history, const struct finding *finding)
{
	for (size_t i = 0; i < finding->history.count; i++) {
		const struct sample *sample = &finding->history.sample[i];
		double age_ms = (double)(finding->time_ns - sample->time_ns) / MILLISECOND;
		json_object *entry = add_entry(history, "samples");
		char text[32];

		set_text(text, "%.3f", age_ms);
		put(entry, "age_ms", json_object_new_double_s(age_ms, age_ms > 0 ? text : "0"));
		put_number(entry, "value", sample->value);
	}
}

static void put_range(json_object *object, const struct range *range, bool near)
{
	put_address(object, "start", range->start);
	put_address(object, "end", range->end);
	if (near) {
		put_text(object, "state", range->released ? "released" : "mapped");
	} else {
		put_number(object, "bytes", range->bytes);
		put_number(object, "mappings", range->mappings);
		put_nonzero(object, "largest_gap_bytes", range->largest_gap);
	}
	if (range->site != NO_SITE)
		put_number(object, "site", range->site);
	put_flag(object, "reserved", range->reserved);
	put_text(object, "name", range->name);
	put_text(object, "permissions", range->has_protection ? permissions_name(range->protection) : NULL);
}

static void put_layout(json_object *object, const struct layout *layout)
{
	for (size_t i = 0; i < layout->range_count; i++)
		put_range(add_entry(object, "ranges"), &layout->ranges[i], false);
	for (size_t i = 0; i < layout->near_count; i++)
		put_range(add_entry(object, "near"), &layout->near[i], true);
	put_sites(object, &layout->sites);
}

void put_finding(json_object *line, const struct finding *finding)
{
	put_facts(line, finding);

	json_object *evidence = json_member(line, "evidence", json_type_object);
	json_object *fillers = json_member(evidence, "filled_by", json_type_array);
	json_object *history = json_member(line, "history", json_type_object);
	json_object *layout = json_member(line, "layout", json_type_object);

	if (finding->kind != KIND_SUMMARY && !evidence)
		put(line, "evidence", json_object_new_object());
	for (enum deed deed = 0; deed < DEEDS; deed++)
		put_stack(json_member(evidence, deed_key(deed), json_type_object), finding->deeds[deed].stack,
			  SIZE_MAX);
	put_stack(line, finding->stack, SIZE_MAX);
	put_sites(line, &finding->sites);
	for (size_t i = 0; fillers && i < smaller(json_object_array_length(fillers), FILLERS); i++)
		put_sites(json_object_array_get_idx(fillers, i), &finding->card.holders[i].sites);
	put_keepers(line, &finding->keepers.sites);
	if (history)
		put_samples(history, finding);
	if (layout)
		put_layout(layout, &finding->layout);
}
