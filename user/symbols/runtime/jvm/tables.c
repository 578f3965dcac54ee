#include "user/symbols/runtime/jvm/tables.h"

#include <unistd.h>

#define MOST_ENTRIES 4096
#define MOST_ENTRY_BYTES 128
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

void jvm_read_name(const struct inspection *inspection, uint64_t address, char name[JVM_NAME_SIZE])
{
	/* It may end just before a page that is not there. */
	ssize_t length =
		address <= INT64_MAX ? pread(inspection->memory, name, JVM_NAME_SIZE - 1, (off_t)address) : 0;

	name[length > 0 ? length : 0] = '\0';
}

static uint64_t word_of(const unsigned char entry[MOST_ENTRY_BYTES], uint64_t offset)
{
	uint64_t word = 0;

	if (offset <= MOST_ENTRY_BYTES - sizeof(word))
		memcpy(&word, entry + offset, sizeof(word));
	return word;
}

static void read_fields(const struct inspection *inspection, const uint64_t *exports,
			struct jvm_tables *tables)
{
	unsigned char entry[MOST_ENTRY_BYTES];
	char type[JVM_NAME_SIZE], field[JVM_NAME_SIZE];

	for (uint64_t at = exports[FIELDS]; tables->count < MOST_ENTRIES; at += exports[FIELD_STRIDE]) {
		if (!inspect_memory(inspection, at, entry, sizeof(entry)) ||
		    !word_of(entry, exports[FIELD_TYPE]))
			return;

		struct jvm_entry *out = &tables->entries[tables->count++];

		jvm_read_name(inspection, word_of(entry, exports[FIELD_TYPE]), type);
		jvm_read_name(inspection, word_of(entry, exports[FIELD_NAME]), field);
		set_text(out->name, "%s::%s", type, field);
		out->value = (uint32_t)word_of(entry, exports[FIELD_IS_STATIC])
				     ? word_of(entry, exports[FIELD_ADDRESS]) - inspection->base
				     : word_of(entry, exports[FIELD_OFFSET]);
	}
}

static void read_types(const struct inspection *inspection, const uint64_t *exports,
		       struct jvm_tables *tables)
{
	unsigned char entry[MOST_ENTRY_BYTES];

	for (uint64_t at = exports[TYPES]; tables->count < MOST_ENTRIES; at += exports[TYPE_STRIDE]) {
		if (!inspect_memory(inspection, at, entry, sizeof(entry)) ||
		    !word_of(entry, exports[TYPE_NAME]))
			return;

		struct jvm_entry *out = &tables->entries[tables->count++];

		jvm_read_name(inspection, word_of(entry, exports[TYPE_NAME]), out->name);
		out->value = word_of(entry, exports[TYPE_SIZE]);
	}
}

struct jvm_tables *jvm_tables_read(const struct inspection *inspection)
{
	uint64_t exports[EXPORTS] = {0};

	inspect_symbols(inspection, EXPORTED_SYMBOLS, note_export, exports);
	for (size_t i = 0; i < EXPORTS; i++) {
		if (!exports[i])
			return NULL;
		exports[i] = inspect_word(inspection, inspection->base + exports[i]);
	}

	struct jvm_tables *tables = must_calloc(1, sizeof(*tables) + MOST_ENTRIES * sizeof(struct jvm_entry));

	if (exports[FIELD_STRIDE] && exports[TYPE_STRIDE]) {
		read_fields(inspection, exports, tables);
		read_types(inspection, exports, tables);
	}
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
