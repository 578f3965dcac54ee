/* The store's files: who may read them, and how they make way for each other. */
#pragma once

#include "user/base/base.h"

#define DEFAULT_STORE "/var/lib/memtrace"
#define STORE_GROUP "memtrace"
#define STORE_FILES 8
#define STORE_FILE_BYTES (4 * MIB)

/* `age` is 0 for the newest. */
static inline struct figure store_file_name(unsigned age)
{
	return age ? figure_format("findings.%u.jsonl", age) : figure_format("findings.jsonl");
}

struct store_folder {
	int fd; /* locked */
	gid_t group; /* that may read it; -1 if there is none */
};

/* Makes it if need be. Complains if it fails. */
int store_folder_open(struct store_folder *folder, const char *path);

/* These return a descriptor of the newest file, to add to, or a negative errno. */
int store_folder_open_newest(const struct store_folder *folder);
int store_folder_rotate(const struct store_folder *folder);
