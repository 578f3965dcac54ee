/* A file or a pipe as blocks of whole lines, whatever it was saved as: gzip, UTF-16, with colours or NULs. */
#pragma once

#include "user/base/byte_stream.h"

/* A line up to this long is always read. */
#define TEXT_LINE_LIMIT 65536

enum text_state {
	TEXT_LINES,
	TEXT_LONG_LINE, /* one line was left out */
	TEXT_IDLE, /* a pipe has nothing more for now */
	TEXT_END,
};

struct text_block {
	char *start; /* may be changed; valid until the next call */
	char *end; /* just past a newline */
};

/* Zeroed, and with its stream opened. That has `failed` set also if the file is not text. */
struct text_file {
	struct byte_stream stream;
	bool sampled;
	bool in_long_line;
	size_t handed_out; /* of `used`, what the last block took */
	size_t used;
	char text[TEXT_LINE_LIMIT + BYTE_STREAM_LEAST_ROOM + 1];
};

enum text_state text_file_next(struct text_file *file, struct text_block *block);
