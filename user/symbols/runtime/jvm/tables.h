/* The tables in which HotSpot describes its own structs for debuggers. It fills them in as it is loaded. */
#pragma once

#include "user/symbols/runtime/inspection.h"

#define JVM_NAME_SIZE 96

struct jvm_tables {
	size_t count;
	struct jvm_entry {
		char name[JVM_NAME_SIZE]; /* "Type::field", "Type" or "-XX:Flag" */
		uint64_t value; /* an offset, a size, or the ELF address of a static field or a flag */
	} entries[];
};

/* NULL if the file is not HotSpot's. The caller frees it. */
struct jvm_tables *jvm_tables_read(const struct inspection *inspection);

/* Takes the first of the names, set apart by spaces, that the tables have. */
bool jvm_tables_find(const struct jvm_tables *tables, const char *names, uint64_t *value);

/* 0 if it is not there. */
static inline uint32_t jvm_read_int(const struct inspection *inspection, uint64_t address)
{
	uint32_t value;

	(void)inspect_memory(inspection, address, &value, sizeof(value));
	return value;
}

/* A boolean flag, by its ELF address. One that this version lacks has 0, and is off. */
static inline bool jvm_read_switch(const struct inspection *inspection, uint64_t elf_address)
{
	unsigned char value;

	return elf_address && inspect_memory(inspection, inspection->base + elf_address, &value, 1) && value;
}
