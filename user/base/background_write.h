/*
 * A write to a file can take minutes, as when an NFS server has gone, and no flag makes it return. So each is
 * made by a short-lived thread. The caller waits a moment for it, and otherwise looks again later.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum write_manner {
	WRITE_LINES, /* to `fd`. If it fails, the half of a line that it wrote is taken back */
	WRITE_OVER_START, /* of `fd` */
	WRITE_NEW_FILE, /* in place of `path`, which must not be a device or a folder */
};

struct write_order {
	enum write_manner manner;
	int fd;
	const char *path;
	mode_t mode;
	const char *bytes;
	size_t size;
};

/* Starts as all zero. One that is still busy at the end is left to its fate. */
struct background_write {
	struct write_job *job; /* NULL unless it is busy */
	bool is_slow; /* the latest one was, so the next is not waited for */
	/* Of the latest one that has ended. */
	size_t written;
	int error; /* a positive errno */
};

/* Until then the caller makes them itself, so that no thread keeps the capabilities that it gives up. */
void background_writes_allow(void);

/* It must not be busy. Copies what the order points at. Returns whether the write has ended. */
bool background_write_start(struct background_write *write, const struct write_order *order);

/* Returns whether it is not busy, after waiting that long at most. */
bool background_write_await(struct background_write *write, uint64_t patience_ns);
