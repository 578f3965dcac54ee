/* Kernel messages inside JSON: journalctl's, Kubernetes events and log shippers'. */
#pragma once

#include "user/klog/saved/log_prefix.h"

struct json_object;

/* An object that is printed one field a line, as far as it has been read. */
struct log_json {
	struct json_object *fields;
	char *message;
};

enum log_json_result {
	LOG_JSON_NONE, /* the line is not JSON */
	LOG_JSON_MORE,
	LOG_JSON_MESSAGE,
};

/* With NULL for `text`, ends the object. The message is the whole field, and is valid until the next call. */
enum log_json_result log_json_read(struct log_json *json, const char *text, struct prefixed_line *out);

void log_json_release(struct log_json *json);
