#include "user/symbols/runtime/jvm/tables.h"

#define MOST_ENTRIES 4096
#define KEPT_PAGES 128
#define EXPORT_PREFIX "gHotSpotVM"

/* The tables' own layout is in exported variables. */
enum export {
	FIELDS,
	FIELD_STRIDE,
	FIELD_TYPE,
	FIELD_NAME,
	FIELD_IS_STATIC,
	FIELD_OFFSET,
	FIELD_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
	EXPORTS,
};

static const char *const export_names[EXPORTS] = {
	[FIELDS] = "Structs",
	[FIELD_STRIDE] = "StructEntryArrayStride",
	[FIELD_TYPE] = "StructEntryTypeNameOffset",
	[FIELD_NAME] = "StructEntryFieldNameOffset",
	[FIELD_IS_STATIC] = "StructEntryIsStaticOffset",
	[FIELD_OFFSET] = "StructEntryOffsetOffset",
	[FIELD_ADDRESS] = "StructEntryAddressOffset",
	[TYPES] = "Types",
	[TYPE_STRIDE] = "TypeEntryArrayStride",
	[TYPE_NAME] = "TypeEntryTypeNameOffset",
	[TYPE_SIZE] = "TypeEntrySizeOffset",
};

static bool note_export(const char *name, const GElf_Sym *symbol, void *context)
{
	uint64_t *exports = context;

	if (!starts_with(name, EXPORT_PREFIX))
		return true;
	for (size_t i = 0; i < EXPORTS; i++)
		if (strcmp(name + strlen(EXPORT_PREFIX), export_names[i]) == 0)
			exports[i] = symbol->st_value;
	return true;
}

/* A JVM can fail within moments of its start, and thousands of small reads would take longer than that. */
struct reader {
	const struct inspection *inspection;
	uint64_t exports[EXPORTS];
	struct {
		uint64_t address;
		unsigned char bytes[SMALL_PAGE_BYTES];
	} pages[KEPT_PAGES];
};

/* 0 if it is not there. */
static unsigned char byte_at(struct reader *reader, uint64_t address)
{
	uint64_t start = address & ~(SMALL_PAGE_BYTES - 1);
	__typeof__(reader->pages[0]) *page = &reader->pages[start / SMALL_PAGE_BYTES % KEPT_PAGES];

	if (page->address != start)
		(void)inspect_memory(reader->inspection, start, page->bytes, SMALL_PAGE_BYTES);
	page->address = start;
	return page->bytes[address - start];
}

static uint64_t word_at(struct reader *reader, uint64_t address)
{
	uint64_t word = 0;

	for (size_t i = sizeof(word); i--;)
		word = word << 8 | byte_at(reader, address + i);
	return word;
}

/* Appends the string that the word at `pointer` points to. Returns whether there is one. */
static bool add_name(struct reader *reader, uint64_t pointer, struct jvm_entry *entry)
{
	uint64_t text = word_at(reader, pointer);

	for (size_t i = strlen(entry->name), from = i; i + 1 < sizeof(entry->name); i++)
		if (!(entry->name[i] = (char)byte_at(reader, text + i - from)))
			break;
	return text;
}

static void read_fields(struct reader *reader, struct jvm_tables *tables)
{
	const uint64_t *exports = reader->exports;

	for (uint64_t at = exports[FIELDS]; tables->count < MOST_ENTRIES; at += exports[FIELD_STRIDE]) {
		struct jvm_entry entry = {0};

		if (!add_name(reader, at + exports[FIELD_TYPE], &entry))
			return;
		add_text(entry.name, "::");
		(void)add_name(reader, at + exports[FIELD_NAME], &entry);
		entry.value =
			byte_at(reader, at + exports[FIELD_IS_STATIC])
				? word_at(reader, at + exports[FIELD_ADDRESS]) - reader->inspection->base
				: word_at(reader, at + exports[FIELD_OFFSET]);
		tables->entries[tables->count++] = entry;
	}
}

static void read_types(struct reader *reader, struct jvm_tables *tables)
{
	const uint64_t *exports = reader->exports;

	for (uint64_t at = exports[TYPES]; tables->count < MOST_ENTRIES; at += exports[TYPE_STRIDE]) {
		struct jvm_entry entry = {.value = word_at(reader, at + exports[TYPE_SIZE])};

		if (!add_name(reader, at + exports[TYPE_NAME], &entry))
			return;
		tables->entries[tables->count++] = entry;
	}
}

static void read_flags(struct reader *reader, struct jvm_tables *tables)
{
	uint64_t base = reader->inspection->base, list, size, name, value;

	if (!jvm_tables_find(tables, "JVMFlag::flags", &list) || !jvm_tables_find(tables, "JVMFlag", &size) ||
	    !jvm_tables_find(tables, "JVMFlag::_name", &name) ||
	    !jvm_tables_find(tables, "JVMFlag::_addr", &value))
		return;
	for (uint64_t at = word_at(reader, base + list); tables->count < MOST_ENTRIES; at += size) {
		struct jvm_entry entry = {"-XX:", word_at(reader, at + value) - base};

		if (!add_name(reader, at + name, &entry))
			return;
		tables->entries[tables->count++] = entry;
	}
}

struct jvm_tables *jvm_tables_read(const struct inspection *inspection)
{
	uint64_t exports[EXPORTS] = {0};

	inspect_symbols(inspection, EXPORTED_SYMBOLS, note_export, exports);
	for (size_t i = 0; i < EXPORTS; i++)
		if (!exports[i])
			return NULL;

	struct jvm_tables *tables = must_calloc(1, sizeof(*tables) + MOST_ENTRIES * sizeof(struct jvm_entry));
	auto_free struct reader *reader = must_calloc(1, sizeof(*reader));

	reader->inspection = inspection;
	for (size_t i = 0; i < EXPORTS; i++)
		reader->exports[i] = word_at(reader, inspection->base + exports[i]);
	read_fields(reader, tables);
	read_types(reader, tables);
	read_flags(reader, tables);
	return tables;
}

bool jvm_tables_find(const struct jvm_tables *tables, const char *names, uint64_t *value)
{
	for (size_t length; (length = strcspn(names, " ")); names += length + (names[length] == ' ')) {
		for (const struct jvm_entry *entry = tables->entries; entry < tables->entries + tables->count;
		     entry++) {
			if (strncmp(entry->name, names, length) == 0 && !entry->name[length]) {
				*value = entry->value;
				return true;
			}
		}
	}
	return false;
}
