/* zlib's gzread would wait for a full buffer on a live pipe, and a static binary's iconv has no UTF-16. */
#include "user/base/byte_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/memory.h"
#include "user/base/units.h"

#define IDLE_MS 1000
#define MAGIC_BYTES 8
#define GZIP_ONLY (MAX_WBITS + 16)

typedef ssize_t stage_source(struct byte_stream *stream, char *out, size_t room);

void byte_stream_open(struct byte_stream *stream, int fd, const char *name)
{
	struct stat status;

	*stream = (struct byte_stream){.fd = fd, .name = name};
	stream->ends_when_empty =
		fcntl(fd, F_GETFL) & O_NONBLOCK && fstat(fd, &status) == 0 && S_ISCHR(status.st_mode);
}

void byte_stream_close(struct byte_stream *stream)
{
	if (stream->gzip)
		(void)inflateEnd(&stream->inflater);
}

static ssize_t give_up(struct byte_stream *stream)
{
	stream->failed = stream->ended = true;
	stream->packed.start = stream->packed.end;
	return 0;
}

static ssize_t read_descriptor(struct byte_stream *stream, char *out, size_t room)
{
	struct pollfd readable = {.fd = stream->fd, .events = POLLIN};

	while (!stream->ended) {
		if (!stream->ends_when_empty && poll(&readable, 1, stream->said_idle ? -1 : IDLE_MS) == 0) {
			stream->said_idle = true;
			return BYTE_STREAM_IDLE;
		}

		ssize_t length = read(stream->fd, out, room);

		stream->said_idle = false;
		if (length > 0) {
			stream->bytes_read += length;
			return length;
		}
		stream->ended = !length || (errno == EAGAIN && stream->ends_when_empty);
		/* EPIPE is /dev/kmsg's word for records that were overwritten meanwhile. */
		if (!stream->ended && errno != EINTR && errno != EPIPE && errno != EAGAIN) {
			complain("cannot read %s: %s; give files, or - for standard input", stream->name,
				 strerror(errno));
			return give_up(stream);
		}
	}
	return 0;
}

/* Until it holds `least` bytes, or its source has ended. Returns how many it holds. */
static ssize_t fill(struct byte_stream *stream, struct byte_stage *stage, stage_source *source, size_t least)
{
	while (stage->end - stage->start < least) {
		stage->end -= stage->start;
		memmove(stage->bytes, stage->bytes + stage->start, stage->end);
		stage->start = 0;

		ssize_t length =
			source(stream, (char *)stage->bytes + stage->end, sizeof(stage->bytes) - stage->end);

		if (length == BYTE_STREAM_IDLE)
			return length;
		if (!length)
			break;
		stage->end += length;
	}
	return (ssize_t)(stage->end - stage->start);
}

static ssize_t pass_through(struct byte_stream *stream, struct byte_stage *stage, stage_source *source,
			    char *out, size_t room)
{
	size_t length = smaller(room, stage->end - stage->start);

	if (!length)
		return source(stream, out, room);
	memcpy(out, stage->bytes + stage->start, length);
	stage->start += length;
	return (ssize_t)length;
}

static bool begins_with(const struct byte_stage *stage, const char *magic)
{
	return stage->end >= strlen(magic) && memcmp(stage->bytes, magic, strlen(magic)) == 0;
}

static void examine_packing(struct byte_stream *stream)
{
	static const char *const unreadable[][3] = {
		{"\xfd\x37zXZ", "compressed with xz", "xzcat"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd", "zstdcat"},
		{"BZh9", "compressed with bzip2", "bzcat"},
		{"\x04\x22\x4d\x18", "compressed with lz4", "lz4cat"},
		{"PK\x03\x04", "a zip archive", "unzip -p"},
		{"LPKSHHRH", "a systemd journal", "journalctl _TRANSPORT=kernel --file"},
	};

	stream->packed.examined = true;
	stream->gzip = begins_with(&stream->packed, "\x1f\x8b");
	if (stream->gzip && inflateInit2(&stream->inflater, GZIP_ONLY) != Z_OK)
		out_of_memory();
	for (size_t i = 0; i < ARRAY_SIZE(unreadable); i++) {
		if (!begins_with(&stream->packed, unreadable[i][0]))
			continue;
		complain("%s is not text but %s; run: %s FILE | memtrace explain", stream->name,
			 unreadable[i][1], unreadable[i][2]);
		(void)give_up(stream);
	}
}

static ssize_t read_gzip(struct byte_stream *stream, char *out, size_t room)
{
	struct byte_stage *packed = &stream->packed;
	z_stream *inflater = &stream->inflater;

	for (;;) {
		ssize_t held = fill(stream, packed, read_descriptor, 1);

		if (held == BYTE_STREAM_IDLE || (!held && (!stream->inside_member || stream->failed)))
			return held;
		inflater->next_in = packed->bytes + packed->start;
		inflater->avail_in = held;
		inflater->next_out = (unsigned char *)out;
		inflater->avail_out = room;

		int result = inflate(inflater, Z_NO_FLUSH);

		packed->start = packed->end - inflater->avail_in;
		stream->inside_member = result != Z_STREAM_END;
		/* Files that were joined with cat are one stream of several members. */
		if (result == Z_STREAM_END) {
			(void)inflateReset(inflater);
		} else if (result != Z_OK) {
			complain("%s is a gzip file that is %s; what came before that is read", stream->name,
				 held ? "damaged" : "cut short");
			(void)give_up(stream);
		}
		if (inflater->avail_out < room)
			return (ssize_t)(room - inflater->avail_out);
	}
}

static ssize_t read_unpacked(struct byte_stream *stream, char *out, size_t room)
{
	if (!stream->packed.examined) {
		if (fill(stream, &stream->packed, read_descriptor, MAGIC_BYTES) == BYTE_STREAM_IDLE)
			return BYTE_STREAM_IDLE;
		examine_packing(stream);
	}
	return stream->gzip ? read_gzip(stream, out, room)
			    : pass_through(stream, &stream->packed, read_descriptor, out, room);
}

/* Without its mark UTF-16 is still read, as far as it is ASCII, once its NULs are dropped. */
static void examine_encoding(struct byte_stream *stream)
{
	stream->encoded.examined = true;
	stream->big_endian = begins_with(&stream->encoded, "\xfe\xff");
	stream->utf16 = stream->big_endian || begins_with(&stream->encoded, "\xff\xfe");
}

static uint32_t unit_at(const struct byte_stream *stream, size_t at)
{
	const unsigned char *bytes = stream->encoded.bytes + at;

	return stream->big_endian ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0];
}

static size_t put_utf8(char *out, uint32_t code)
{
	size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

	for (size_t i = length - 1; i; i--, code >>= 6)
		out[i] = (char)(0x80 | (code & 0x3f));
	out[0] = (char)(length == 1 ? code : (0xff00 >> length) | code);
	return length;
}

static ssize_t read_utf16(struct byte_stream *stream, char *out, size_t room)
{
	struct byte_stage *stage = &stream->encoded;
	ssize_t held = fill(stream, stage, read_unpacked, 2);
	size_t used = 0;

	if (held >= 2 && (unit_at(stream, stage->start) & 0xfc00) == 0xd800)
		held = fill(stream, stage, read_unpacked, 4);
	if (held < 2)
		return held == BYTE_STREAM_IDLE ? held : 0;
	while (stage->start + 2 <= stage->end && used + 4 <= room) {
		uint32_t code = unit_at(stream, stage->start);
		bool leads = (code & 0xfc00) == 0xd800, has_next = stage->start + 4 <= stage->end;

		if (leads && !has_next && used)
			break;
		stage->start += 2;
		if (leads && has_next && (unit_at(stream, stage->start) & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(stream, stage->start) & 0x3ff));
			stage->start += 2;
		}
		used += put_utf8(out + used, code);
	}
	return (ssize_t)used;
}

ssize_t byte_stream_read(struct byte_stream *stream, char *out, size_t room)
{
	if (!stream->encoded.examined) {
		if (fill(stream, &stream->encoded, read_unpacked, 2) == BYTE_STREAM_IDLE)
			return BYTE_STREAM_IDLE;
		examine_encoding(stream);
	}
	return stream->utf16 ? read_utf16(stream, out, room)
			     : pass_through(stream, &stream->encoded, read_unpacked, out, room);
}
