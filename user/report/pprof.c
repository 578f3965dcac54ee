/* A profile as pprof's profile.proto, gzipped. The fields of a message may come in any order, and so each
 * string, function and location is written when it is first needed. */
#include "user/report/report.h"

#include <zlib.h>

#include "user/report/profile.h"
#include "user/words/labels.h"

enum {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2
};

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT = 2
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT = 2
};
enum {
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_INLINES = 10
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4
};

#define ONLY_MAPPING 1
#define GZIP_WINDOW (MAX_WBITS + 16)
#define DEFAULT_MEMORY_LEVEL 8

struct message {
	unsigned char *bytes;
	size_t size;
	size_t room;
};

struct string {
	UT_hash_handle hh;
	uint64_t index;
	char text[];
};

struct writer {
	struct message profile;
	struct string *strings;
	uint64_t locations;
};

static void append(struct message *message, const void *bytes, size_t size)
{
	if (!size)
		return;
	if (message->size + size > message->room) {
		message->room = 2 * (message->size + size);
		message->bytes = must_resize(message->bytes, message->room, 1);
	}
	memcpy(message->bytes + message->size, bytes, size);
	message->size += size;
}

static void append_varint(struct message *message, uint64_t number)
{
	do {
		append(message, &(unsigned char){(number & 0x7f) | (number > 0x7f ? 0x80 : 0)}, 1);
		number >>= 7;
	} while (number);
}

static void put_varint(struct message *message, unsigned field, uint64_t number)
{
	append_varint(message, field << 3 | WIRE_NUMBER);
	append_varint(message, number);
}

static void put_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
	append_varint(message, field << 3 | WIRE_BYTES);
	append_varint(message, size);
	append(message, bytes, size);
}

/* Leaves `inner` empty. */
static void put_message(struct message *message, unsigned field, struct message *inner)
{
	put_bytes(message, field, inner->bytes, inner->size);
	free(inner->bytes);
	*inner = (struct message){0};
}

static uint64_t string_index(struct writer *writer, const char *text)
{
	size_t length = strlen(text);
	struct string *string;

	HASH_FIND(hh, writer->strings, text, length, string);
	if (string)
		return string->index;
	string = must_calloc(1, sizeof(*string) + length + 1);
	string->index = HASH_COUNT(writer->strings);
	memcpy(string->text, text, length + 1);
	HASH_ADD_KEYPTR(hh, writer->strings, string->text, length, string);
	put_bytes(&writer->profile, PROFILE_STRING, text, length);
	return string->index;
}

static void put_sample_type(struct writer *writer, const char *name, const char *unit)
{
	struct message type = {0};

	put_varint(&type, TYPE_NAME, string_index(writer, name));
	put_varint(&type, TYPE_UNIT, string_index(writer, unit));
	put_message(&writer->profile, PROFILE_SAMPLE_TYPE, &type);
}

/* It says that all is named already, or pprof would look for the program. */
static void put_mapping(struct writer *writer, const struct identity *process)
{
	struct message mapping = {0};

	put_varint(&mapping, MAPPING_ID, ONLY_MAPPING);
	put_varint(&mapping, MAPPING_FILE, string_index(writer, process->exe ?: process->comm));
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		put_varint(&mapping, field, true);
	put_message(&writer->profile, PROFILE_MAPPING, &mapping);
}

/* Returns its id. pprof joins those that read alike. */
static uint64_t put_location(struct writer *writer, const char *function, const char *file, unsigned number)
{
	struct message message = {0}, line = {0};
	uint64_t id = ++writer->locations;

	put_varint(&message, FUNCTION_ID, id);
	put_varint(&message, FUNCTION_NAME, string_index(writer, function));
	put_varint(&message, FUNCTION_FILE, string_index(writer, file ?: ""));
	put_message(&writer->profile, PROFILE_FUNCTION, &message);
	put_varint(&line, LINE_FUNCTION, id);
	put_varint(&line, LINE_NUMBER, number);
	put_varint(&message, LOCATION_ID, id);
	put_varint(&message, LOCATION_MAPPING, ONLY_MAPPING);
	put_message(&message, LOCATION_LINE, &line);
	put_message(&writer->profile, PROFILE_LOCATION, &message);
	return id;
}

/* As in a heap profile, the allocator's frames are left out, so that "flat" is the program's own line. */
static void put_sample(struct writer *writer, const struct finding *finding, const struct site *site)
{
	const struct stack *stack = site->stack;
	struct message sample = {0}, label = {0};

	if (!site_has_path(site)) {
		put_varint(&sample, SAMPLE_LOCATION, put_location(writer, site_label(site).text, NULL, 0));
	} else {
		for (size_t i = culprit_index(stack); i < stack->name_count; i++)
			put_varint(&sample, SAMPLE_LOCATION,
				   put_location(writer, frame_label(stack, i).text, stack->names[i].file,
						stack->names[i].line));
	}
	put_varint(&sample, SAMPLE_VALUE, site->samples ?: site->mappings);
	put_varint(&sample, SAMPLE_VALUE, site->bytes);
	put_varint(&label, LABEL_KEY, string_index(writer, "process"));
	put_varint(&label, LABEL_TEXT, string_index(writer, process_label(finding).text));
	put_message(&sample, SAMPLE_LABEL, &label);
	put_message(&writer->profile, PROFILE_SAMPLE, &sample);
}

static void put_header(struct writer *writer, const struct profile *profile)
{
	const struct profiled *first = profile->processes;
	char comment[128];

	(void)string_index(writer, "");
	put_sample_type(writer, "samples", "count");
	put_sample_type(writer, "inuse_space", "bytes");
	put_varint(&writer->profile, PROFILE_DEFAULT_TYPE,
		   string_index(writer,
				first->sites->resource == RESOURCE_MAPPINGS ? "samples" : "inuse_space"));
	put_varint(&writer->profile, PROFILE_TIME, first->finding->wall_ns);
	set_text(comment, "memtrace: %s%s", profile->unit,
		 first->sites == &first->finding->keepers.sites
			 ? ""
			 : ", by code that need not be what keeps the memory");
	put_varint(&writer->profile, PROFILE_COMMENT, string_index(writer, comment));
	put_mapping(writer, &first->finding->process);
}

static char *gzipped(const struct message *message, size_t *size)
{
	z_stream stream = {.next_in = message->bytes, .avail_in = message->size};

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, DEFAULT_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	stream.avail_out = deflateBound(&stream, message->size);

	unsigned char *bytes = stream.next_out = must_resize(NULL, stream.avail_out, 1);

	/* With that much room, one call does it all. */
	(void)deflate(&stream, Z_FINISH);
	*size = stream.total_out;
	(void)deflateEnd(&stream);
	return (char *)bytes;
}

char *pprof_profile(const struct saved_trace *trace, const char *name, size_t *size)
{
	auto_free struct profile *profile = profile_of(trace, name, "--pprof");
	struct writer writer = {0};

	if (!profile)
		return NULL;
	put_header(&writer, profile);
	for (const struct profiled *process = profile->processes;
	     process < profile->processes + profile->count; process++)
		for_each_site(site, process->sites)
			if (site_amount(process->sites, site))
				put_sample(&writer, process->finding, site);

	char *bytes = gzipped(&writer.profile, size);

	free(writer.profile.bytes);
	HASH_FREE_ALL(writer.strings);
	return bytes;
}
