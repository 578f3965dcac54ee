/* --state: how far the kernel log has been read, kept in a file across restarts. */
#pragma once

#include "user/base/background_write.h"

struct log_cursor {
	int fd; /* -1 without the option */
	const char *path;
	bool resumes; /* there was a run before this one */
	bool saved;
	bool failing;
	uint64_t sequence; /* of the first record that is still to be read */
	char boot_id[40];
	struct background_write write;
};

/* Complains if it fails. `path` may be NULL. Close it either way. */
int log_cursor_open(struct log_cursor *cursor, const char *path);
void log_cursor_save(struct log_cursor *cursor, uint64_t sequence);
void log_cursor_close(struct log_cursor *cursor);
