#include "user/incident/saved_object.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/base/units.h"

#define LARGEST_NUMBER 0x1p53
#define LATEST_SECOND 9000000000LL
#define DEEPEST_FIELD 4
#define KEY_SIZE 96

static json_object *member(json_object *object, const char *key, json_type type)
{
	json_object *value = NULL;

	(void)json_object_object_get_ex(object, key, &value);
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
	return *number >= 0 && *number <= LARGEST_NUMBER;
}

static bool real_at(json_object *object, const char *key, double *number)
{
	json_object *value = NULL;

	return json_object_object_get_ex(object, key, &value) && as_number(value, number);
}

static uint64_t number_at(json_object *object, const char *key, uint64_t otherwise)
{
	double number;

	return real_at(object, key, &number) ? (uint64_t)number : otherwise;
}

static char *text_at(json_object *object, const char *key)
{
	const char *text = json_object_get_string(member(object, key, json_type_string));

	return text && text[0] ? text_clean_copy(text) : NULL;
}

static bool flag_at(json_object *object, const char *key)
{
	return json_object_get_boolean(member(object, key, json_type_boolean));
}

static bool address_at(json_object *object, const char *key, uint64_t *address)
{
	return saved_parse_address(json_object_get_string(member(object, key, json_type_string)) ?: "",
				   address);
}

/* These lists have readers of their own. */
static bool is_read_apart(const char *key)
{
	static const char *const keys[] = {"stack",  "stack_end", "sites", "samples",
					   "ranges", "near",	  "probes"};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

static void add_field(struct saved_record *record, const char *key, json_object *value)
{
	const char *text = json_object_get_string(value);

	if (!text || !text[0] || record->field_count == SAVED_MAX_FIELDS)
		return;
	record->fields = must_grow(record->fields, record->field_count, sizeof(*record->fields));

	struct saved_field *field = &record->fields[record->field_count++];

	*field = (struct saved_field){.key = text_clean_copy(key), .text = text_clean_copy(text)};
	field->is_number = as_number(value, &field->number);
}

static bool is_nested(json_object *value)
{
	return json_object_is_type(value, json_type_object) || json_object_is_type(value, json_type_array);
}

static void read_fields(struct saved_record *record, const char *path, json_object *value, unsigned depth);

/* Plain values first, so that no large unknown object can push out a summary. */
static void read_members(struct saved_record *record, const char *path, json_object *object, unsigned depth)
{
	struct json_object_iterator end = json_object_iter_end(object);
	char key[KEY_SIZE];

	for (int nested = 0; nested < 2; nested++) {
		for (struct json_object_iterator at = json_object_iter_begin(object);
		     !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
			const char *name = json_object_iter_peek_name(&at);
			json_object *value = json_object_iter_peek_value(&at);

			if (is_nested(value) != nested || is_read_apart(name))
				continue;
			set_text(key, "%s%s%s", path, depth ? "." : "", name);
			read_fields(record, key, value, depth + 1);
		}
	}
}

static void read_fields(struct saved_record *record, const char *path, json_object *value, unsigned depth)
{
	char key[KEY_SIZE];

	if (!is_nested(value)) {
		add_field(record, path, value);
	} else if (depth < DEEPEST_FIELD && json_object_is_type(value, json_type_object)) {
		read_members(record, path, value, depth);
	} else if (depth < DEEPEST_FIELD) {
		for (size_t i = 0; i < length_of(value, SAVED_MAX_SITES); i++) {
			set_text(key, "%s.%zu", path, i + 1);
			read_fields(record, key, json_object_array_get_idx(value, i), depth + 1);
		}
	}
}

static struct saved_stack read_stack(json_object *owner)
{
	json_object *frames = member(owner, "stack", json_type_array);
	size_t count = length_of(frames, SAVED_MAX_FRAMES);

	if (!count)
		return (struct saved_stack){0};

	struct stack *stack = must_calloc(1, sizeof(*stack));
	char *end = count < json_object_array_length(frames) ? must_strdup("too_deep")
							     : text_at(owner, "stack_end");

	stack->references = 1;
	stack->depth = stack->name_count = count;
	stack->frames = must_calloc(count, sizeof(*stack->frames));
	stack->names = must_calloc(count, sizeof(*stack->names));
	stack->end = end ? STACK_TOO_DEEP : STACK_COMPLETE;
	for (size_t i = 0; i < count; i++) {
		json_object *frame = json_object_array_get_idx(frames, i);

		stack->frames[i].has_offset = address_at(frame, "offset", &stack->frames[i].offset);
		(void)address_at(frame, "address", &stack->frames[i].address);
		stack->names[i] = (struct frame_name){
			.frame = i,
			.module = text_at(frame, "module"),
			.build_id = text_at(frame, "build_id"),
			.function = text_at(frame, "function"),
			.file = text_at(frame, "file"),
			.line = (unsigned)smaller(number_at(frame, "line", 0), UINT32_MAX),
			.inlined = flag_at(frame, "inlined"),
			.jit = flag_at(frame, "jit"),
		};
	}
	return (struct saved_stack){stack, end};
}

/* Every entry is kept, even an empty one, as ranges point to them by position. */
static void read_sites(struct saved_record *record, json_object *sites)
{
	record->site_count = length_of(sites, SAVED_MAX_SITES);
	record->sites = must_calloc(record->site_count, sizeof(*record->sites));
	for (size_t i = 0; i < record->site_count; i++) {
		json_object *site = json_object_array_get_idx(sites, i);

		record->sites[i] = (struct saved_site){
			.bytes = number_at(site, "bytes", 0),
			.mappings = number_at(site, "mappings", 0),
			.name = text_at(site, "name"),
			.grew_heap = flag_at(site, "grew_heap"),
			.estimated = flag_at(site, "estimated"),
			.before_trace = flag_at(site, "before_trace"),
			.stack = read_stack(site),
		};
	}
}

static void read_samples(struct saved_record *record, json_object *samples)
{
	size_t all = length_of(samples, SIZE_MAX), count = smaller(all, SAVED_MAX_SAMPLES);
	double oldest = SAVED_OLDEST_AGE_MS, age, value;

	record->samples = must_calloc(count, sizeof(*record->samples));
	for (size_t i = all - count; i < all; i++) {
		json_object *sample = json_object_array_get_idx(samples, i);

		if (!real_at(sample, "age_ms", &age) || !real_at(sample, "value", &value) || age > oldest)
			continue;
		record->samples[record->sample_count++] = (struct saved_sample){age, (uint64_t)value};
		oldest = age;
	}
}

static struct saved_ranges read_ranges(json_object *list, size_t most, bool may_overlap, size_t site_count)
{
	size_t length = length_of(list, most), count = 0;
	struct saved_range *ranges = must_calloc(length, sizeof(*ranges));
	uint64_t start, end;

	for (size_t i = 0; i < length; i++) {
		json_object *range = json_object_array_get_idx(list, i);
		auto_free char *state = text_at(range, "state"), *permissions = text_at(range, "permissions");
		uint64_t site = number_at(range, "site", SAVED_NO_SITE);
		size_t at = count;

		if (!address_at(range, "start", &start) || !address_at(range, "end", &end) || end <= start ||
		    (count && !may_overlap && start < ranges[count - 1].end))
			continue;
		for (count++; at && ranges[at - 1].start > start; at--)
			ranges[at] = ranges[at - 1];
		ranges[at] = (struct saved_range){
			.start = start,
			.end = end,
			.bytes = smaller(number_at(range, "bytes", UINT64_MAX), end - start),
			.mappings = number_at(range, "mappings", 0),
			.largest_gap = smaller(number_at(range, "largest_gap_bytes", 0), end - start),
			.site = site < site_count ? site : SAVED_NO_SITE,
			.name = text_at(range, "name"),
			.released = state && strcmp(state, "released") == 0,
		};
		set_text(ranges[at].permissions, "%s", permissions ?: "");
	}
	return (struct saved_ranges){ranges, count};
}

/* Where the layout has no neighbours, a fault's evidence may still name one. */
static void read_own_range(struct saved_record *record, json_object *evidence)
{
	json_object *range =
		member(evidence, "range", json_type_object) ?: member(evidence, "mapping", json_type_object);
	uint64_t bytes = number_at(range, "bytes", 0), start;

	if (!address_at(range, "address", &start) || start + bytes <= start)
		return;
	record->near.count = 1;
	record->near.range = must_resize(record->near.range, 1, sizeof(*record->near.range));
	*record->near.range = (struct saved_range){
		.start = start,
		.end = start + bytes,
		.bytes = bytes,
		.site = SAVED_NO_SITE,
		.name = text_at(range, "name"),
		.released = member(evidence, "freed", json_type_object),
	};
}

static uint64_t read_time(const char *text)
{
	struct tm parts = {0}, zone = {0};
	const char *rest =
		strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) ?: strptime(text, "%Y-%m-%d %H:%M:%S", &parts);
	uint64_t fraction = 0, weight = SECOND;

	if (rest && *rest == '.')
		for (rest++; *rest >= '0' && *rest <= '9'; rest++)
			fraction += (*rest - '0') * (weight /= 10);
	if (!rest || !strptime(rest, "%z", &zone))
		return 0;

	time_t seconds = timegm(&parts) - zone.tm_gmtoff;

	return seconds > 0 && seconds < LATEST_SECOND ? seconds * SECOND + fraction : 0;
}

struct saved_record *saved_object_read(json_object *line)
{
	struct saved_record *record = must_calloc(1, sizeof(*record));
	json_object *evidence = member(line, "evidence", json_type_object);
	json_object *layout = member(line, "layout", json_type_object);
	json_object *sites = member(line, "sites", json_type_array);
	json_object *holders = member(layout, "sites", json_type_array);

	record->references = 1;
	read_fields(record, "", line, 0);
	record->time_ns = read_time(saved_text(record, "time"));
	record->stack = read_stack(line);
	for (size_t i = 0; i < SAVED_ORIGINS; i++)
		record->origins[i] = read_stack(member(evidence, saved_origin_keys[i], json_type_object));
	record->sites_of_layout = holders && !length_of(sites, 1);
	read_sites(record, record->sites_of_layout ? holders : sites);
	read_samples(record, member(member(line, "history", json_type_object), "samples", json_type_array));

	size_t named = holders && !record->sites_of_layout ? 0 : record->site_count;

	record->ranges =
		read_ranges(member(layout, "ranges", json_type_array), SAVED_MAX_RANGES, false, named);
	record->near = read_ranges(member(layout, "near", json_type_array), SAVED_MAX_NEAR, true, named);
	if (!record->near.count)
		read_own_range(record, evidence);
	saved_record_classify(record);
	return record;
}
