/*
 * Which binary is mapped where. A change makes a new map, so a stack that is
 * unwound later still sees the code of its own moment. NULL is the empty map.
 */
#pragma once

#include "user/model/stack/binary.h"

#define CODE_MAP_CAP 4096

struct code_range {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	struct binary *binary;
};

struct code_map {
	unsigned references;
	size_t count;
	struct code_range *ranges; /* in order of address */
};

struct code_map *code_map_ref(struct code_map *map);
void code_map_unref(struct code_map *map);

/* Replaces whatever it overlaps. Past the cap it is left out, and its frames go unnamed. */
void code_map_add(struct code_map **map, const struct code_range *range);
void code_map_remove(struct code_map **map, uint64_t start, uint64_t end);
const struct code_range *code_map_find(const struct code_map *map, uint64_t address);
