#include "user/klog/saved/text_file.h"

#include "user/base/base.h"

#define ESCAPE '\033'

#define SAMPLE_BYTES 4096
#define BINARY_PERCENT 5

/* A log that was cut off by a power loss, or truncated under its writer, has runs of them. */
static size_t drop_nuls(char *text, size_t length)
{
	char *out = memchr(text, '\0', length);

	if (!out)
		return length;
	for (const char *in = out; in < text + length; in++)
		if (*in)
			*out++ = *in;
	return out - text;
}

static char *drop_colours(char *start, const char *end)
{
	char *out = memchr(start, ESCAPE, end - start);

	if (!out)
		return (char *)end;
	for (const char *in = out; in < end; in++) {
		if (in[0] != ESCAPE || in[1] != '[') {
			*out++ = *in;
			continue;
		}
		in += 2 + strspn(in + 2, "0123456789;:?");
		if (*in == '\n')
			*out++ = *in;
	}
	return out;
}

/* What is not text is read all the same: an archive or a memory dump can hold a log. */
static void sample(struct text_file *file)
{
	size_t length = smaller(file->used, SAMPLE_BYTES), controls = 0;

	file->sampled = true;
	for (size_t i = 0; i < length; i++)
		controls += (unsigned char)file->text[i] < ' ' && !strchr("\t\n\r\033", file->text[i]);
	if (percent(controls, length) < BINARY_PERCENT)
		return;
	complain("%s is not text, so only what looks like lines in it is read; give a log as dmesg or "
		 "journalctl -k prints it",
		 file->stream.name);
	file->stream.failed = true;
}

static void take_more(struct text_file *file, size_t length)
{
	char *fresh = file->text + file->used;

	length = drop_nuls(fresh, length);
	file->used += length;
	/* Some terminals' logs end their lines with a carriage return alone. */
	if (!memchr(fresh, '\n', length))
		for (char *at = fresh; length && (at = memchr(at, '\r', fresh + length - 1 - at));)
			*at = '\n';
	if (!file->sampled && length)
		sample(file);
}

static void discard(struct text_file *file, size_t length)
{
	file->used -= length;
	memmove(file->text, file->text + length, file->used);
}

/* Returns whether the line has ended. */
static bool skip_long_line(struct text_file *file)
{
	const char *newline = memchr(file->text, '\n', file->used);

	discard(file, newline ? (size_t)(newline + 1 - file->text) : file->used);
	file->in_long_line = !newline;
	return newline;
}

enum text_state text_file_next(struct text_file *file, struct text_block *block)
{
	discard(file, file->handed_out);
	file->handed_out = 0;
	for (;;) {
		const char *last = memrchr(file->text, '\n', file->used);

		if (file->in_long_line && skip_long_line(file))
			continue;
		if (last && !file->in_long_line) {
			file->handed_out = last + 1 - file->text;
			*block = (struct text_block){file->text, drop_colours(file->text, last + 1)};
			return TEXT_LINES;
		}
		if (file->used > TEXT_LINE_LIMIT) {
			file->in_long_line = true;
			return TEXT_LONG_LINE;
		}

		ssize_t length = byte_stream_read(&file->stream, file->text + file->used,
						  sizeof(file->text) - 1 - file->used);

		if (length == BYTE_STREAM_IDLE)
			return TEXT_IDLE;
		if (length)
			take_more(file, length);
		else if (file->used)
			file->text[file->used++] = '\n';
		else
			return TEXT_END;
	}
}
