/* For the worker: the separate file that holds a stripped binary's names, from the places where gdb looks. */
#pragma once

#include "user/model/stack/binary.h"

struct debug_search {
	char path[PATH_MAX]; /* the binary's, as its process sees it */
	uint64_t inode;
	uint32_t proc_id;
	uint32_t user; /* what they may not read is not found */
};

struct debug_file_id {
	const unsigned char *build_id;
	int build_id_size; /* 0 or less for none */
	const char *link; /* untrusted; NULL for none */
	uint32_t crc;
};

/* These return a descriptor, or -1. A file of another build is never returned. */
int debug_file_open(const struct debug_search *search, const struct debug_file_id *id, int binary_fd);

/* dwz's shared file. Its link is a whole path, or starts at the folder of `linking_path`. */
int debug_file_open_shared(const struct debug_search *search, const struct debug_file_id *id,
			   const char *linking_path);
