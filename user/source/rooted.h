/* Opens a file that a traced process, and so any user, may have put in place. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/*
 * Opens `path` for reading as the process sees it, or as memtrace does for a `proc_id` of 0. No link
 * leads out of that root, and only a regular file is opened. Returns a descriptor or a negative errno.
 */
int open_in_root(uint32_t proc_id, const char *path, bool follow_links, struct stat *status);

/* A descriptor to read from, for one that was opened with O_PATH. */
int reopen_to_read(int path_fd);
