/* For the worker: finds a file that a traced process, and so any user, may have put in place. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/*
 * An O_PATH descriptor for `path` as the process sees it, or as memtrace does for a `proc_id` of 0; or -1. It
 * is a regular file that `user` could reach and read, by the modes alone, and no link has led out of that
 * root.
 */
int find_in_root(uint32_t proc_id, const char *path, uint32_t user, struct stat *status);

/* A descriptor to read from, for one that was opened with O_PATH; or -1. */
int reopen_to_read(int path_fd);

/* Where an open file is now, with no link in the way. Empty if that is unknown. */
void path_of_descriptor(int fd, char path[PATH_MAX]);

/* Stands in for open(), which the worker may not call. For paths that no user has a hand in. */
int open_trusted(const char *path, int flags);
