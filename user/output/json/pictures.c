/* The "history" and "layout" of a finding. */
#include "user/output/json/value.h"

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/model/finding/pictures.h"
#include "user/model/space/calls.h"

static json_object *json_milliseconds(uint64_t nanoseconds)
{
	char text[32];

	set_text(text, "%.3f", (double)nanoseconds / MILLISECOND);
	return json_object_new_double_s((double)nanoseconds / MILLISECOND, nanoseconds ? text : "0");
}

static json_object *json_timeline(const struct timeline *timeline, uint64_t time_ns)
{
	if (!timeline->count)
		return NULL;

	json_object *object = json_object_new_object(), *samples = json_object_new_array();

	for (size_t i = 0; i < timeline->count; i++) {
		json_object *entry = json_object_new_object();

		put(entry, "age_ms", json_milliseconds(time_ns - timeline->sample[i].time_ns));
		put_number(entry, "value", timeline->sample[i].value);
		(void)json_object_array_add(samples, entry);
	}
	put_text(object, "measure", measure_name(timeline->measure));
	put_nonzero(object, "limit", timeline->limit);
	put_flag(object, "estimated", timeline->estimated);
	put(object, "samples", samples);
	return object;
}

static json_object *json_range(const struct range *range, bool near)
{
	json_object *object = json_object_new_object();
	char name[2 * NAME_SIZE];

	text_clean(name, sizeof(name), range->name ?: "", WIRE_FILE_NAME_SIZE);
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
	put_text(object, "name", name);
	if (range->has_protection)
		put_text(object, "permissions", permissions(range->protection).text);
	return object;
}

static json_object *json_ranges(const struct range *ranges, size_t count, bool near)
{
	json_object *array = count ? json_object_new_array() : NULL;

	for (size_t i = 0; i < count; i++)
		(void)json_object_array_add(array, json_range(&ranges[i], near));
	return array;
}

static json_object *json_layout(const struct layout *layout)
{
	if (!layout->range_count && !layout->near_count)
		return NULL;

	json_object *object = json_object_new_object();

	put_text(object, "space", layout->on_gpu ? "gpu" : "cpu");
	put_address(object, "start", layout->start);
	put_address(object, "end", layout->end);
	if (layout->has_address)
		put_address(object, "address", layout->address);
	put_flag(object, "partial", layout->partial);
	put(object, "ranges", json_ranges(layout->ranges, layout->range_count, false));
	put(object, "near", json_ranges(layout->near, layout->near_count, true));
	put_sites(object, &layout->sites);
	return object;
}

void put_pictures(json_object *object, const struct finding *finding)
{
	const struct pictures *pictures = finding->pictures;

	if (!pictures)
		return;
	put_flag(object, "rationed", pictures->rationed);
	put(object, "history", json_timeline(&pictures->timeline, finding->time_ns));
	put(object, "layout", json_layout(&pictures->layout));
}
