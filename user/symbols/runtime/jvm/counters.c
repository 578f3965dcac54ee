#include "user/symbols/runtime/jvm/counters.h"

#define MOST_BYTES (64 * KIB)
#define MAGIC "\xca\xfe\xc0\xc0"
#define G1_POLICY "GarbageFirst"

/* The format is that of the hsperfdata files, which tools of any version read. */
struct prologue {
	char magic[4];
	uint8_t byte_order, major_version, minor_version, accessible;
	uint32_t used;
	uint32_t overflow;
	uint64_t changed;
	uint32_t first_entry;
	uint32_t entries;
};

struct entry {
	uint32_t length;
	uint32_t name_offset;
	uint32_t vector_length;
	uint8_t type, flags, units, variability;
	uint32_t data_offset;
};

static const struct {
	const char *name;
	size_t place;
} numbers[] = {
	{"sun.gc.generation.1.space.0.used", offsetof(struct jvm_counters, old_used)},
	{"sun.gc.collector.0.lastEntryTime", offsetof(struct jvm_counters, young_began)},
	{"sun.gc.collector.1.lastEntryTime", offsetof(struct jvm_counters, full_began)},
	{"sun.gc.collector.1.lastExitTime", offsetof(struct jvm_counters, full_ended)},
	{"sun.gc.collector.1.invocations", offsetof(struct jvm_counters, full_pauses)},
	{"sun.gc.collector.2.invocations", offsetof(struct jvm_counters, marking_pauses)},
	{"sun.gc.metaspace.capacity", offsetof(struct jvm_counters, metaspace_committed)},
	{"sun.gc.compressedclassspace.capacity", offsetof(struct jvm_counters, class_space_committed)},
	{"sun.gc.compressedclassspace.maxCapacity", offsetof(struct jvm_counters, class_space_limit)},
};

static void take(struct jvm_counters *counters, const char *name, const char *data)
{
	if (strcmp(name, "sun.gc.policy.name") == 0)
		counters->is_g1 = strcmp(data, G1_POLICY) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (strcmp(name, numbers[i].name) == 0)
			memcpy((char *)counters + numbers[i].place, data, sizeof(uint64_t));
}

struct jvm_counters jvm_counters_read(const struct inspection *inspection, uint64_t start)
{
	struct jvm_counters counters = {0};
	struct prologue prologue;
	struct entry entry;

	if (!start || !inspect_memory(inspection, start, &prologue, sizeof(prologue)) ||
	    memcmp(prologue.magic, MAGIC, sizeof(prologue.magic)) != 0)
		return counters;

	/* The zeroes behind it end any string, and fill any number. */
	size_t size = smaller(prologue.used, MOST_BYTES);
	auto_free char *block = must_calloc(1, size + sizeof(uint64_t));

	(void)inspect_memory(inspection, start, block, size);
	for (size_t at = prologue.first_entry; at + sizeof(entry) <= size; at += entry.length) {
		memcpy(&entry, block + at, sizeof(entry));
		if (entry.length < sizeof(entry) || at + entry.name_offset >= size ||
		    at + entry.data_offset >= size)
			break;
		take(&counters, block + at + entry.name_offset, block + at + entry.data_offset);
	}
	return counters;
}
