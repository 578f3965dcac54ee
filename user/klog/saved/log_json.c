#include "user/klog/saved/log_json.h"

#include <json-c/json.h>

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/log_marker.h"

/* The only fields that are kept, which bounds the object. Of each list, the first that is there counts. */
static const char *const message_keys[] = {"MESSAGE", "message", "note", "log", "msg", "line", NULL};
static const char *const host_keys[] = {"_HOSTNAME", "hostname", "host", NULL};
static const char *const journal_host_keys[] = {"_HOSTNAME", NULL};
static const char *const date_keys[] = {"lastTimestamp", "eventTime", "@timestamp",
					"timestamp",	 "time",      NULL};
static const char *const unix_keys[] = {"_SOURCE_REALTIME_TIMESTAMP", "__REALTIME_TIMESTAMP", NULL};
static const char *const uptime_keys[] = {"_SOURCE_MONOTONIC_TIMESTAMP", NULL};
static const char *const transport_keys[] = {"_TRANSPORT", NULL};
static const char *const facility_keys[] = {"SYSLOG_FACILITY", NULL};
static const char *const tag_keys[] = {"SYSLOG_IDENTIFIER", "_COMM", NULL};
static const char *const program_keys[] = {"_COMM", NULL};
static const char *const pid_keys[] = {"_PID", "SYSLOG_PID", NULL};

static json_object *field(json_object *object, const char *const *keys)
{
	json_object *value = NULL;

	for (; *keys && !value; keys++)
		value = json_object_object_get(object, *keys);
	return value;
}

static const char *text_field(json_object *object, const char *const *keys)
{
	json_object *value = field(object, keys);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

/* The journal writes a message that is not printable UTF-8 as an array of its bytes. */
static char *copy_message(json_object *object)
{
	json_object *bytes = field(object, message_keys);

	if (!json_object_is_type(bytes, json_type_array))
		return must_strdup(text_field(object, message_keys));

	size_t length = json_object_array_length(bytes);
	char *text = must_calloc(length + 1, 1);

	for (size_t i = 0; i < length; i++)
		text[i] = (char)json_object_get_int(json_object_array_get_idx(bytes, i));
	return text;
}

/* A tag is the writer's own choice, but the journal also knows its program. nohang's can be its interpreter.
 */
static void read_writer(json_object *object, struct prefixed_line *out)
{
	const char *tag = text_field(object, tag_keys), *program = text_field(object, program_keys) ?: tag,
		   *pid = text_field(object, pid_keys);
	uint64_t number;

	if (!tag || strcmp(tag, "kernel") == 0)
		return;
	out->from_user = out->line.exact = true;
	if (!log_writer_named(program, strlen(program)) && !starts_with(program, "python"))
		return;
	out->line.writer = log_writer_named(tag, strlen(tag));
	if (scan_decimal(&pid, &number) && number <= INT32_MAX)
		out->line.writer_pid = number;
}

static void read_context(json_object *object, struct prefixed_line *out)
{
	const char *transport = text_field(object, transport_keys),
		   *facility = text_field(object, facility_keys);
	const char *host = text_field(object, host_keys)
				   ?: text_field(json_object_object_get(object, "source"), host_keys);
	const char *unix_time = text_field(object, unix_keys), *uptime = text_field(object, uptime_keys);
	uint64_t microseconds;

	out->has_prefix = true;
	out->line.exact = transport;
	out->from_user =
		transport && (strcmp(transport, "kernel") != 0 || (facility && strcmp(facility, "0") != 0));
	if (out->from_user || !transport)
		read_writer(object, out);
	text_clean(out->line.place.host, HOST_SIZE, host ?: "", HOST_SIZE);
	log_prefix_set_date(text_field(object, date_keys) ?: "", out);
	if (scan_decimal(&unix_time, &microseconds) && microseconds < INT64_MAX / 1000)
		out->clock_ns = out->line.place.wall_ns = microseconds * 1000;
	if (scan_decimal(&uptime, &microseconds))
		out->uptime_ns = microseconds * 1000 + 1;
}

static enum log_json_result finish(struct log_json *json, struct prefixed_line *out)
{
	free(json->message);
	json->message = copy_message(json->fields);
	*out = (struct prefixed_line){.line.message = json->message};
	if (json->message)
		read_context(json->fields, out);
	json_object_put(json->fields);
	json->fields = NULL;
	return json->message ? LOG_JSON_MESSAGE : LOG_JSON_MORE;
}

static void keep_fields(struct log_json *json, json_object *object)
{
	static const char *const *const lists[] = {message_keys,      date_keys,      unix_keys,
						   uptime_keys,	      transport_keys, facility_keys,
						   journal_host_keys, tag_keys,	      pid_keys};

	json->fields = json->fields ?: json_object_new_object();
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const char *const *key = lists[i]; *key; key++)
			if (json_object_object_get(object, *key))
				(void)json_object_object_add(
					json->fields, *key,
					json_object_get(json_object_object_get(object, *key)));
}

/* `"key": value,` */
static enum log_json_result read_field(struct log_json *json, const char *text, struct prefixed_line *out)
{
	size_t length = strlen(text) - ends_with(text, ","), size = length + sizeof("{}");
	auto_free char *whole = must_calloc(size, 1);

	text_format(whole, size, "{%.*s}", (int)length, text);

	json_object *object = json_tokener_parse(whole);

	if (!object)
		return LOG_JSON_NONE;

	/* Only the journal's fields come in any order. The rest of an object may have been left out, as by
	 * grep. */
	bool has_message = field(object, message_keys),
	     of_journal = json_object_object_get(object, "MESSAGE");
	enum log_json_result result =
		has_message && field(json->fields, message_keys) ? finish(json, out) : LOG_JSON_MORE;

	keep_fields(json, object);
	json_object_put(object);
	return has_message && !of_journal && result == LOG_JSON_MORE ? finish(json, out) : result;
}

enum log_json_result log_json_read(struct log_json *json, const char *text, struct prefixed_line *out)
{
	if (!text)
		return finish(json, out);
	(void)scan_literal(&text, "\xef\xbb\xbf");
	text += strspn(text, " \t>\036");
	(void)scan_literal(&text, "data: ");
	if (text[0] == '"')
		return read_field(json, text, out);
	/* An object inside the one that is wanted can end before the message has come. */
	if (text[0] == '}')
		return field(json->fields, message_keys) || !text[1] ? finish(json, out) : LOG_JSON_MORE;
	if (text[0] != '{')
		return LOG_JSON_NONE;
	json_object_put(json->fields);
	json->fields = json_tokener_parse(text);
	return json->fields ? finish(json, out) : text[1] ? LOG_JSON_NONE : LOG_JSON_MORE;
}

void log_json_release(struct log_json *json)
{
	json_object_put(json->fields);
	free(json->message);
	*json = (struct log_json){0};
}
