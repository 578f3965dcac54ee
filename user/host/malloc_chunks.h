/* For the worker: the blocks of glibc's malloc in a 64-bit process, found by their headers alone. */
#pragma once

#include "user/base/base.h"
#include "user/model/kernel/basics.h"

/* A process's /proc/PID/mem and /proc/PID/pagemap. */
struct process_files {
	int memory;
	int pagemap;
};

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)

/* Returns how many entries it got. */
size_t read_page_entries(const struct process_files *files, uint64_t address, uint64_t *entries,
			 size_t count);

/* Whether it lies in one of the heaps that malloc maps for threads. */
bool is_in_arena(const struct process_files *files, uint64_t address);

struct chunk {
	uint64_t header; /* the address of its size; 0 if it was not found */
	uint64_t size;
};

/* The one that holds the address, if it begins in that page or the one before. */
struct chunk find_chunk(const struct process_files *files, uint64_t address);

/* `chunk` is as find_chunk() gave it, now or earlier. */
bool is_in_free_chunk(const struct process_files *files, uint64_t address, struct chunk chunk);
