/* The separate file that holds a stripped binary's names, from the places where gdb looks. */
#pragma once

#include "user/model/binary.h"

struct debug_file_id {
	const unsigned char *build_id;
	int build_id_size; /* 0 or less for none */
	const char *link; /* untrusted; NULL for none */
	uint32_t crc;
};

/* Returns a descriptor, or -1. A file of another build is never returned. */
int debug_file_open(const struct binary *binary, const struct debug_file_id *id);
