/*
 * For the worker: the table that Go's linker leaves in every program for the runtime's own tracebacks. It can
 * take tens of megabytes, so it is read from the file a few bytes at a time.
 */
#pragma once

#include "user/base/base.h"

#define GO_MAX_SEGMENTS 16
#define GO_NAME_SIZE 1024
#define GO_MOST_INLINED 64

struct go_image {
	int fd;
	unsigned word_size;
	struct go_segment {
		uint64_t address;
		uint64_t offset;
		uint64_t size;
	} segments[GO_MAX_SEGMENTS]; /* a size of 0 for none */
};

/* A part of the file. */
struct go_region {
	uint64_t offset;
	uint64_t size;
};

struct go_table {
	int fd;
	const struct go_format *format; /* NULL if the file has no table that can be read */
	unsigned quantum; /* the unit of distances in code */
	uint64_t text; /* the ELF address that functions count from */
	uint32_t function_count;
	struct go_region names, units, files, values, functions, inline_trees;
};

struct go_function {
	uint64_t entry; /* an ELF address */
	uint64_t record; /* within `functions` */
	uint32_t name;
	uint32_t frame_size; /* at the address that was sought: the bytes below the return address */
	bool is_outermost;
	bool moves_sp; /* in ways that `frame_size` does not tell */
};

struct go_place {
	char function[GO_NAME_SIZE]; /* neither is clean */
	char file[GO_NAME_SIZE];
	unsigned line; /* 0 if unknown */
};

/* Looks in `data`, a copy of the program's variables, for the runtime's description of the table. */
bool go_table_find(struct go_table *table, const struct go_image *image, const uint8_t *data, size_t size);

/* False for an ELF address that is in no Go function, such as the C of a cgo program. */
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);

/* Empty if it cannot be read. Cut to fit. */
void go_function_name(const struct go_table *table, const struct go_function *function, char *name,
		      size_t size);

/* For one of the runtime's, whose name is short. */
bool go_function_named(const struct go_table *table, const char *name, uint64_t *entry, uint64_t *size);

/* The addresses that stand for the calls which were inlined there, innermost first. Returns how many. */
size_t go_inlined_callers(const struct go_table *table, uint64_t address, uint64_t callers[GO_MOST_INLINED]);

/* Innermost first: all but the last were inlined. Returns how many, which is 0 outside Go's functions. */
size_t go_places_at(const struct go_table *table, uint64_t address, struct go_place *places, size_t room);
