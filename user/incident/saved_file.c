/* text_file would do, but a finding with ten deep stacks is longer than any line of a log. */
#include "user/incident/saved_file.h"

#include "user/base/byte_stream.h"
#include "user/base/version.h"
#include "user/output/json/json.h"
#include "user/output/json/read.h"

#define LINE_START "{\"schema\":"
#define EVENT_START LINE_START "1,\"type\":\"event\","
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define READ_BYTES 65536

/* json-c takes some 800 bytes for each object and 100 for any other value, however few it took to write them.
 */
#define MOST_CONTAINERS 24000
#define MOST_VALUES 200000

/* About what each of a finding's frames, sites and ranges takes once it has been read. */
#define BYTES_A_CONTAINER 200

struct reader {
	struct saved_trace *trace;
	json_tokener *tokener;
	int64_t newer_schema;
	char first_foreign; /* how the first line that is not memtrace's begins */
	bool last_was_broken;
	bool in_long_line;
	bool line_is_too_large;
	size_t used;
	struct byte_stream stream;
	char text[SAVED_LINE_LIMIT + READ_BYTES];
};

static bool begins(const char *text, size_t length, const char *prefix)
{
	return length >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns how many objects and lists the text opens, or SIZE_MAX if it has too many values to be parsed. */
static size_t count_containers(const char *text, size_t length)
{
	size_t containers = 0, values = 0;

	for (const char *at = text; at < text + length; at++) {
		/* json-c also takes comments and single quotes, so a mark counts even where it seems to be
		 * quoted. */
		containers += *at == '{' || *at == '[';
		values += *at == ',';
	}
	return containers > MOST_CONTAINERS || values > MOST_VALUES ? SIZE_MAX : containers;
}

static void take_ready(struct saved_trace *trace, json_object *line)
{
	json_object *degraded = json_member(line, "degraded", json_type_array);
	struct recording recording = {.is_live = true};

	text_clean(recording.version, sizeof(recording.version), json_text(line, "version"), SIZE_MAX);
	text_clean(recording.kernel, sizeof(recording.kernel), json_text(line, "kernel"), SIZE_MAX);
	text_clean(recording.detail, sizeof(recording.detail), json_text(line, "detail"), SIZE_MAX);
	for (size_t i = 0; degraded && i < json_object_array_length(degraded); i++) {
		auto_free char *reason =
			text_clean_copy(json_text(json_object_array_get_idx(degraded, i), "reason"));

		add_text(recording.limitations, "%s\n", reason);
	}
	saved_trace_begin(trace, &recording);
}

static void take_ours(struct saved_trace *trace, json_object *line, size_t bytes)
{
	const char *type = json_text(line, "type");
	struct finding finding;

	trace->lines++;
	if (strcmp(type, "ready") == 0) {
		take_ready(trace, line);
	} else if (strcmp(type, "finding") == 0 || strcmp(type, "process") == 0) {
		json_read_finding(line, &finding);
		saved_trace_add(trace, &finding, bytes);
	} else if (strcmp(type, "repeat") == 0) {
		saved_trace_repeat(trace, json_text(line, "id"), json_number(line, "count", 0));
	} else if (strcmp(type, "end") == 0) {
		saved_trace_end(trace, json_number(line, "lost", 0), json_number(line, "lines", 0));
	}
}

/* Returns how much of the text was one object of memtrace's, or 0. */
static size_t take_object(struct reader *reader, const char *text, size_t length)
{
	size_t containers = count_containers(text, length);

	reader->line_is_too_large |= containers == SIZE_MAX;
	if (containers == SIZE_MAX)
		return 0;
	json_tokener_reset(reader->tokener);

	json_object *line = json_tokener_parse_ex(reader->tokener, text, (int)length);
	size_t taken = json_tokener_get_parse_end(reader->tokener);
	int64_t schema = json_object_get_int64(json_object_object_get(line, "schema"));
	bool ours = schema >= JSON_SCHEMA && json_object_object_get_ex(line, "type", NULL);

	if (ours && schema > JSON_SCHEMA) {
		reader->newer_schema = schema;
		reader->trace->newer_lines++;
	} else if (ours) {
		take_ours(reader->trace, line, taken + containers * BYTES_A_CONTAINER);
	}
	json_object_put(line);
	return ours ? taken : 0;
}

/* Nothing is drawn from them, and there can be gigabytes. */
static bool is_whole_event(const char *text, size_t length)
{
	return begins(text, length, EVENT_START) && text[length - 1] == '}' &&
	       !memchr(text + 1, '{', length - 1);
}

/* A kernel log's lines begin with a bracket too. */
static bool is_json(const char *text, size_t length)
{
	return *text == '{' || (*text == '[' && (length == 1 || strchr("{\r", text[1])));
}

/* A run that was appended to a cut file begins in the middle of a line, as does one behind a logger's prefix.
 */
static void take_line(struct reader *reader, const char *text, size_t length)
{
	const char *end = text + length;
	bool broken = false;

	if (begins(text, length, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	while (text < end && (unsigned char)*text <= ' ')
		text++;
	if (text == end)
		return;
	if (is_whole_event(text, end - text)) {
		reader->trace->lines++;
		reader->last_was_broken = false;
		return;
	}

	reader->line_is_too_large = false;

	/* Whole first, as a field that is yet to be invented may hold what looks like the start of a line. */
	size_t whole = *text == '{' ? take_object(reader, text, end - text) : 0;
	bool any = whole;

	for (const char *at = text + whole; at && at < end;) {
		const char *next = memmem(at + 1, end - at - 1, LINE_START, strlen(LINE_START));
		bool taken = *at == '{' && take_object(reader, at, (next ?: end) - at);

		any |= taken;
		broken |= !taken && *at == '{';
		at = next;
	}
	if (reader->line_is_too_large && !any) {
		reader->trace->long_lines++;
		return;
	}
	reader->last_was_broken = broken && !any;
	reader->trace->unreadable_lines += broken || !any;
	if (!any && !reader->first_foreign)
		reader->first_foreign = is_json(text, end - text) ? '{' : *text;
}

static void take_lines(struct reader *reader, size_t fresh)
{
	char *start = reader->text, *from = start + reader->used, *end = from + fresh;

	for (char *newline; (newline = memchr(from, '\n', end - from)); from = start = newline + 1) {
		if (!reader->in_long_line)
			take_line(reader, start, newline - start);
		reader->in_long_line = false;
	}
	reader->used = end - start;
	if (reader->used > SAVED_LINE_LIMIT) {
		reader->trace->long_lines += !reader->in_long_line;
		reader->in_long_line = true;
		reader->used = 0;
	}
	if (start != reader->text)
		memmove(reader->text, start, reader->used);
}

static void read_all(struct reader *reader)
{
	for (ssize_t length;
	     (length = byte_stream_read(&reader->stream, reader->text + reader->used, READ_BYTES));)
		if (length != BYTE_STREAM_IDLE)
			take_lines(reader, length);
	reader->last_was_broken = false;
	if (!reader->in_long_line)
		take_line(reader, reader->text, reader->used);
	reader->trace->unreadable_lines -= reader->last_was_broken;
	reader->trace->cut = reader->last_was_broken || reader->stream.failed;
}

static void explain_refusal(const struct reader *reader, const char *name)
{
	if (reader->newer_schema)
		complain("%s has schema %lld, and memtrace " MEMTRACE_VERSION
			 " reads only %d; use the memtrace that wrote it, or a later one",
			 name, (long long)reader->newer_schema, JSON_SCHEMA);
	else if (!reader->first_foreign && !reader->trace->long_lines)
		complain("%s is empty; record a trace with: memtrace --json -o FILE -- COMMAND", name);
	else if (!reader->first_foreign)
		complain("%s has only lines that are longer, or hold more values, than any that memtrace "
			 "writes; give what --json wrote",
			 name);
	else if (reader->first_foreign == '{')
		complain("%s has no whole line of memtrace's JSON; give what --json wrote, one object a line "
			 "(jq -c undoes indenting, and jq -c '.[]' an array), or for a journal run: memtrace "
			 "explain --json FILE | memtrace report - -o PAGE.html",
			 name);
	else
		complain("%s is not what memtrace --json writes; for a kernel log, run: memtrace explain "
			 "--json FILE | memtrace report - -o PAGE.html",
			 name);
}

int saved_file_add(struct saved_trace *trace, int fd, const char *name, bool may_be_empty)
{
	auto_free struct reader *reader = must_calloc(1, sizeof(*reader));
	uint64_t lines_before = trace->lines;

	reader->trace = trace;
	reader->tokener = json_tokener_new();
	if (!reader->tokener)
		out_of_memory();
	byte_stream_open(&reader->stream, fd, name);
	read_all(reader);
	byte_stream_close(&reader->stream);
	json_tokener_free(reader->tokener);
	if (trace->lines > lines_before)
		return 0;
	if (reader->stream.failed)
		return -EIO;
	if (may_be_empty)
		return 0;
	explain_refusal(reader, name);
	return -EINVAL;
}

struct saved_trace *saved_file_read(int fd, const char *name)
{
	struct saved_trace *trace = must_calloc(1, sizeof(*trace));

	if (saved_file_add(trace, fd, name, false))
		saved_trace_free(&trace);
	else
		saved_trace_finish(trace);
	return trace;
}
