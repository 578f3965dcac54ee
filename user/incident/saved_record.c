#include "user/incident/saved_record.h"

#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/scan.h"
#include "user/base/text.h"
#include "user/base/units.h"

const char *const saved_origin_keys[SAVED_ORIGINS] = {"mapped", "protected", "freed", "remapped"};

struct saved_record *saved_record_ref(struct saved_record *record)
{
	if (record)
		record->references++;
	return record;
}

static void release_stack(struct saved_stack *stack)
{
	stack_unref(stack->frames);
	free(stack->end);
}

static void release_ranges(struct saved_ranges *ranges)
{
	for (size_t i = 0; i < ranges->count; i++)
		free(ranges->range[i].name);
	free(ranges->range);
}

void saved_record_unref(struct saved_record *record)
{
	if (!record || --record->references)
		return;
	for (size_t i = 0; i < record->field_count; i++) {
		free(record->fields[i].key);
		free(record->fields[i].text);
	}
	for (size_t i = 0; i < record->site_count; i++) {
		free(record->sites[i].name);
		release_stack(&record->sites[i].stack);
	}
	for (size_t i = 0; i < SAVED_ORIGINS; i++)
		release_stack(&record->origins[i]);
	release_stack(&record->stack);
	release_ranges(&record->ranges);
	release_ranges(&record->near);
	free(record->fields);
	free(record->sites);
	free(record->samples);
	free(record);
}

const struct saved_field *saved_field(const struct saved_record *record, const char *key)
{
	for (size_t i = 0; record && i < record->field_count; i++)
		if (strcmp(record->fields[i].key, key) == 0)
			return &record->fields[i];
	return NULL;
}

const char *saved_text(const struct saved_record *record, const char *key)
{
	const struct saved_field *field = saved_field(record, key);

	return field ? field->text : "";
}

bool saved_is(const struct saved_record *record, const char *key, const char *text)
{
	return strcmp(saved_text(record, key), text) == 0;
}

uint64_t saved_number(const struct saved_record *record, const char *key)
{
	const struct saved_field *field = saved_field(record, key);

	return field && field->is_number ? (uint64_t)field->number : 0;
}

const struct saved_field *origin_field(const struct saved_record *record, enum saved_origin origin,
				       const char *name)
{
	char key[64];

	set_text(key, "evidence.%s.%s", saved_origin_keys[origin], name);
	return saved_field(record, key);
}

bool saved_parse_address(const char *text, uint64_t *address)
{
	return scan_literal(&text, "0x") && scan_hex(&text, address) && !*text;
}

bool saved_address(const struct saved_record *record, const char *key, uint64_t *address)
{
	return saved_parse_address(saved_text(record, key), address);
}

uint64_t saved_hash(uint64_t hash, const char *text)
{
	do
		hash = hash_mix(hash + 1, (unsigned char)*text);
	while (*text++);
	return hash;
}

bool saved_focus(const struct saved_record *record, uint64_t *address)
{
	return saved_address(record, "layout.address", address) ||
	       (record && record->near.count && saved_address(record, "evidence.address", address));
}

bool saved_is_from_log(const struct saved_record *record)
{
	return saved_field(record, "log.line");
}

static enum saved_severity severity_of(const struct saved_record *record)
{
	if (!saved_is(record, "type", "finding"))
		return SAVED_NO_FINDING;
	if (saved_is(record, "severity", "notice"))
		return SAVED_NOTICE;
	if (!saved_is(record, "severity", "critical"))
		return SAVED_WARNING;
	return saved_is(record, "kind", "crash") || saved_is(record, "kind", "oom_kill") ||
			       saved_is(record, "kind", "killed")
		       ? SAVED_DEATH
		       : SAVED_CRITICAL;
}

static enum saved_unit unit_of(const struct saved_record *record)
{
	static const struct {
		const char *key, *text;
		enum saved_unit unit;
	} signs[] = {
		{"kind", "oom_kill", SAVED_TOUCHED},
		{"kind", "killed", SAVED_TOUCHED},
		{"kind", "thrashing", SAVED_TOUCHED},
		{"cause", "cgroup_memory", SAVED_TOUCHED},
		{"cause", "map_count", SAVED_MAPPINGS},
		{"cause", "rlimit_data", SAVED_DATA},
		{"cause", "overcommit", SAVED_DATA},
		{"cause", "rlimit_memlock", SAVED_LOCKED},
		{"cause", "hugetlb", SAVED_HUGE_PAGES},
		{"cause", "gpu_memory", SAVED_GPU},
		{"history.measure", "mappings", SAVED_MAPPINGS},
	};

	if (record->sites_of_layout)
		return saved_is(record, "layout.space", "gpu") ? SAVED_GPU : SAVED_MAPPED;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (saved_is(record, signs[i].key, signs[i].text))
			return signs[i].unit;
	return SAVED_MAPPED;
}

void saved_record_classify(struct saved_record *record)
{
	const char *pid = saved_text(record, "process.pid");
	uint64_t hash = saved_hash(0, saved_text(record, "host"));

	hash = saved_hash(saved_hash(hash, pid), saved_text(record, "process.host_pid"));
	hash = saved_hash(hash, saved_text(record, "process.exe"));
	record->process_hash = pid[0] ? hash : saved_hash(hash, saved_text(record, "evidence.pci"));
	record->id_hash = saved_field(record, "id") ? saved_hash(0, saved_text(record, "id")) : 0;
	record->count = larger(saved_number(record, "count"), 1);
	record->severity = severity_of(record);
	record->unit = unit_of(record);
}

uint64_t saved_site_amount(const struct saved_record *record, const struct saved_site *site)
{
	return record->unit == SAVED_MAPPINGS ? site->mappings : site->bytes;
}
