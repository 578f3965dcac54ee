#include "user/output/json/read.h"

#include "user/model/finding/facts.h"
#include "user/model/space/calls.h"

#define DEEPEST_FIELD 4
#define KEY_SIZE 96

json_object *json_member(json_object *object, const char *key, json_type type)
{
	json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

static size_t length_of(json_object *array, size_t most)
{
	return array ? smaller(json_object_array_length(array), most) : 0;
}

static bool as_number(json_object *value, double *number)
{
	if (!json_object_is_type(value, json_type_int) && !json_object_is_type(value, json_type_double))
		return false;
	*number = json_object_get_double(value);
	return *number >= 0 && *number <= (double)LARGEST_EXACT_NUMBER;
}

static bool real_at(json_object *object, const char *key, double *number)
{
	return as_number(json_object_object_get(object, key), number);
}

uint64_t json_number(json_object *object, const char *key, uint64_t otherwise)
{
	double number;

	return real_at(object, key, &number) ? (uint64_t)number : otherwise;
}

const char *json_text(json_object *object, const char *key)
{
	return json_object_get_string(json_member(object, key, json_type_string)) ?: "";
}

static char *text_at(json_object *object, const char *key)
{
	return json_text(object, key)[0] ? text_clean_copy(json_text(object, key)) : NULL;
}

static bool flag_at(json_object *object, const char *key)
{
	return json_object_get_boolean(json_member(object, key, json_type_boolean));
}

static bool address_at(json_object *object, const char *key, uint64_t *address)
{
	return parse_address(json_text(object, key), address);
}

/* These have readers of their own. */
static bool is_read_apart(const char *key)
{
	static const char *const keys[] = {"schema",  "type",	"stack", "stack_end", "sites",
					   "samples", "ranges", "near",	 "file_gone", "keepers"};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

static bool is_namesake(const char *path, const char *key)
{
	return (starts_with(path, "census.") && strcmp(key, "type") == 0) ||
	       strcmp(path, "keepers_total") == 0;
}

static void add_field(struct finding *finding, const char *key, json_object *value)
{
	const char *text = json_object_get_string(value);

	if (!text || !text[0] || finding->saved_count == SAVED_MAX_FACTS)
		return;
	finding->saved = must_grow(finding->saved, finding->saved_count, sizeof(*finding->saved));
	finding->saved[finding->saved_count++] =
		(struct saved_fact){text_clean_copy(key), text_clean_copy(text),
				    as_number(value, &(double){0})		    ? FACT_NUMBER
				    : json_object_is_type(value, json_type_boolean) ? FACT_FLAG
										    : FACT_TEXT};
}

static bool is_nested(json_object *value)
{
	return json_object_is_type(value, json_type_object) || json_object_is_type(value, json_type_array);
}

static void read_fields(struct finding *finding, const char *path, json_object *value, unsigned depth)
{
	char key[KEY_SIZE];

	if (!is_nested(value)) {
		add_field(finding, path, value);
	} else if (depth < DEEPEST_FIELD && json_object_is_type(value, json_type_object)) {
		/* Plain values first, so that no large unknown object can push out a summary. */
		for (int nested = 0; nested < 2; nested++) {
			json_object_object_foreach(value, name, member) {
				if (is_nested(member) != nested ||
				    (is_read_apart(name) && !is_namesake(path, name)))
					continue;
				set_text(key, "%s%s%s", path, depth ? "." : "", name);
				read_fields(finding, key, member, depth + 1);
			}
		}
	} else if (depth < DEEPEST_FIELD) {
		for (size_t i = 0; i < length_of(value, SAVED_MAX_SITES); i++) {
			set_text(key, "%s.%zu", path, i + 1);
			read_fields(finding, key, json_object_array_get_idx(value, i), depth + 1);
		}
	}
}

static struct stack *read_stack(json_object *owner)
{
	json_object *frames = json_member(owner, "stack", json_type_array);
	size_t count = length_of(frames, SAVED_MAX_FRAMES);
	const char *end = json_text(owner, "stack_end");

	if (!count)
		return NULL;

	struct stack *stack = must_calloc(1, sizeof(*stack));

	*stack = (struct stack){
		.references = 1,
		.frames = must_calloc(count, sizeof(*stack->frames)),
		.end = count < json_object_array_length(frames) ? STACK_TOO_DEEP
		       : end[0] ? value_named(stack_end_name, end, STACK_OTHER_END)
				: STACK_COMPLETE,
		.file_is_gone = flag_at(owner, "file_gone"),
		.names = must_calloc(count, sizeof(*stack->names)),
		.name_count = count,
	};
	for (size_t i = 0; i < count; i++) {
		json_object *entry = json_object_array_get_idx(frames, i);

		/* Inlined functions share the frame of the one that follows them. */
		stack->depth += !i || !stack->names[i - 1].inlined;

		struct frame *frame = &stack->frames[stack->depth - 1];

		frame->has_offset = address_at(entry, "offset", &frame->offset);
		frame->jumped_to = flag_at(entry, "no_code");
		frame->guessed = flag_at(entry, "guessed");
		frame->runtime = value_named(runtime_name, json_text(entry, "runtime"), RUNTIME_NATIVE);
		(void)address_at(entry, "address", &frame->address);
		stack->names[i] = (struct frame_name){
			.frame = stack->depth - 1,
			.module = text_at(entry, "module"),
			.build_id = text_at(entry, "build_id"),
			.function = text_at(entry, "function"),
			.file = text_at(entry, "file"),
			.line = (unsigned)smaller(json_number(entry, "line", 0), UINT32_MAX),
			.runtime = frame->runtime,
			.inlined = flag_at(entry, "inlined"),
			.jit = flag_at(entry, "jit"),
		};
	}
	return stack;
}

/* Every entry is kept, even an empty one, as ranges point to them by position. */
static struct sites read_sites(json_object *owner, const char *key, enum resource resource)
{
	json_object *list = json_member(owner, key, json_type_array);
	struct sites sites = {.resource = resource, .count = length_of(list, SAVED_MAX_SITES)};

	sites.site = must_calloc(sites.count, sizeof(*sites.site));
	for (size_t i = 0; i < sites.count; i++) {
		json_object *entry = json_object_array_get_idx(list, i);
		struct site *site = &sites.site[i];

		*site = (struct site){
			.bytes = json_number(entry, "bytes", 0),
			.mappings = json_number(entry, "mappings", 0),
			.samples = json_number(entry, "samples", 0),
			.basis = value_named(basis_name, json_text(entry, "basis"), BASIS_NONE),
			.stack = read_stack(entry),
			.depth = SIZE_MAX,
			.call = value_named(call_name, json_text(entry, "call"), CALL_NONE),
			.estimated = flag_at(entry, "estimated"),
			.grew_heap = flag_at(entry, "grew_heap"),
			.arenas = flag_at(entry, "malloc_arenas"),
			.before_trace = flag_at(entry, "before_trace"),
			.listed = flag_at(entry, "no_call"),
		};
		text_clean(site->name, sizeof(site->name), json_text(entry, "name"), sizeof(site->name));
		/* For a file without "sites_total". */
		sites.total_bytes += site->bytes;
		sites.total_mappings += site->mappings;
	}
	return sites;
}

static void read_samples(struct timeline *history, json_object *samples)
{
	size_t all = length_of(samples, SIZE_MAX), count = smaller(all, SAVED_MAX_SAMPLES);
	double oldest = (double)SAVED_TIME_NS / MILLISECOND, age, value;

	history->sample = must_calloc(count, sizeof(*history->sample));
	for (size_t i = all - count; i < all; i++) {
		json_object *sample = json_object_array_get_idx(samples, i);

		if (!real_at(sample, "age_ms", &age) || !real_at(sample, "value", &value) || age > oldest)
			continue;
		history->sample[history->count++] =
			(struct sample){SAVED_TIME_NS - (uint64_t)(age * MILLISECOND), (uint64_t)value};
		oldest = age;
	}
}

/* They come out in order of address. Returns how many. */
static size_t read_ranges(struct range **out, json_object *list, bool near, size_t site_count)
{
	size_t length = length_of(list, near ? SAVED_MAX_NEAR : SAVED_MAX_RANGES), count = 0;
	struct range *ranges = *out = must_calloc(length, sizeof(*ranges));
	uint64_t start, end;

	for (size_t i = 0; i < length; i++) {
		json_object *range = json_object_array_get_idx(list, i);
		unsigned protection =
			value_named(permissions_name, json_text(range, "permissions"), UINT_MAX);
		uint64_t site = json_number(range, "site", UINT64_MAX);
		size_t at = count;

		if (!address_at(range, "start", &start) || !address_at(range, "end", &end) || end <= start ||
		    (count && !near && start < ranges[count - 1].end))
			continue;
		for (count++; at && ranges[at - 1].start > start; at--)
			ranges[at] = ranges[at - 1];
		ranges[at] = (struct range){
			.start = start,
			.end = end,
			.bytes = smaller(json_number(range, "bytes", UINT64_MAX), end - start),
			.largest_gap = smaller(json_number(range, "largest_gap_bytes", 0), end - start),
			.name = text_at(range, "name"),
			.mappings = smaller(json_number(range, "mappings", 0), UINT32_MAX),
			.site = site < site_count ? (int16_t)site : NO_SITE,
			.protection = protection & PROTECTION,
			.has_protection = protection != UINT_MAX,
			.reserved = flag_at(range, "reserved"),
			.released = strcmp(json_text(range, "state"), "released") == 0,
		};
	}
	return count;
}

/* A death's sites count what its cause ran out of, and without that at hand only its history says what. */
static enum resource counted_in(const struct finding *finding)
{
	enum resource own = cause_table[finding->cause].resource ?: kind_table[finding->kind].resource;

	return own ?: finding->history.measure == MEASURE_MAPPINGS ? RESOURCE_MAPPINGS : RESOURCE_ADDRESSES;
}

void json_read_finding(json_object *line, struct finding *finding)
{
	json_object *evidence = json_member(line, "evidence", json_type_object),
		    *fillers = json_member(evidence, "filled_by", json_type_array),
		    *map = json_member(line, "layout", json_type_object);
	struct layout *layout = &finding->layout;
	bool is_summary = strcmp(json_text(line, "type"), "process") == 0;

	*finding = (struct finding){
		.kind = is_summary ? KIND_SUMMARY
				   : value_named(kind_name, json_text(line, "kind"), KIND_OTHER),
		.severity = is_summary ? SEVERITY_NOTICE : SEVERITY_WARNING,
		.count = 1,
		.time_ns = SAVED_TIME_NS,
		.stack = read_stack(line),
		.sites = read_sites(line, "sites", RESOURCE_NONE),
		.keepers.sites = read_sites(line, "keepers", RESOURCE_RESIDENT),
	};
	read_fields(finding, "", line, 0);
	finding_restore(finding);
	finding->sites.resource = counted_in(finding);
	for (enum deed deed = 0; deed < DEEDS; deed++)
		finding->deeds[deed].stack =
			read_stack(json_member(evidence, deed_key(deed), json_type_object));
	for (size_t i = 0; i < length_of(fillers, FILLERS); i++)
		finding->card.holders[i].sites =
			read_sites(json_object_array_get_idx(fillers, i), "sites", RESOURCE_GPU_MEMORY);
	read_samples(&finding->history,
		     json_member(json_member(line, "history", json_type_object), "samples", json_type_array));
	layout->sites =
		read_sites(map, "sites", layout->on_gpu ? RESOURCE_GPU_ADDRESSES : RESOURCE_ADDRESSES);

	/* Ranges point to the layout's sites if it has any, and only the finding's are drawn if it has both.
	 */
	size_t named = finding->sites.count && layout->sites.count ? 0 : finding_holders(finding)->count;

	layout->range_count =
		read_ranges(&layout->ranges, json_member(map, "ranges", json_type_array), false, named);
	layout->near_count =
		read_ranges(&layout->near, json_member(map, "near", json_type_array), true, named);
}
