/* The bytes of a descriptor, with gzip undone and UTF-16 turned into UTF-8. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <zlib.h>

#include "user/base/error.h"

/* /dev/kmsg refuses a read that has no room for a whole record. */
#define BYTE_STREAM_LEAST_ROOM 8192
#define BYTE_STREAM_IDLE (-1)

struct byte_stage {
	bool examined; /* its first bytes have said whether it is needed */
	size_t start;
	size_t end;
	unsigned char bytes[65536];
};

struct byte_stream {
	int fd;
	const char *name;
	uint64_t bytes_read;
	bool failed; /* it has complained */
	bool ended;
	bool ends_when_empty; /* a device that does not block: /dev/kmsg */
	bool said_idle;
	bool gzip;
	bool inside_member;
	z_stream inflater;
	struct byte_stage packed;
	bool utf16;
	bool big_endian;
	struct byte_stage encoded;
};

void byte_stream_open(struct byte_stream *stream, int fd, const char *name);
void byte_stream_close(struct byte_stream *stream);

/* Returns how many bytes, 0 at the end, or BYTE_STREAM_IDLE once when a pipe has gone quiet. */
ssize_t byte_stream_read(struct byte_stream *stream, char *out, size_t room);
