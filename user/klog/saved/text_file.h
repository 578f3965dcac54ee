/* A file or a pipe as blocks of whole lines, whatever it was saved as: gzip, UTF-16, with colours or NULs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

struct text_file;

/* `name` is for complaints. The descriptor stays the caller's. */
struct text_file *text_file_open(int fd, const char *name);
void text_file_close(struct text_file **file);

enum text_state text_file_next(struct text_file *file, struct text_block *block);

/* Of the descriptor, before any decompression. */
uint64_t text_file_bytes_read(const struct text_file *file);

/* Whether it has complained: the file is not text, or could not be read to its end. */
bool text_file_failed(const struct text_file *file);
