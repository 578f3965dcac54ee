/* The JSON forms of memtrace's values. What is unknown is left out, so most take "unknown" quietly. */
#pragma once

#include <json-c/json.h>

#include "user/model/finding/finding.h"

/* Takes over `value`, which may be NULL. */
void put(json_object *object, const char *key, json_object *value);

void put_text(json_object *object, const char *key, const char *clean);
void put_number(json_object *object, const char *key, uint64_t number);
void put_nonzero(json_object *object, const char *key, uint64_t number);
void put_flag(json_object *object, const char *key, bool flag);
void put_address(json_object *object, const char *key, uint64_t address);

/* All of it but the line's "schema" and "type". read.h has the way back. */
void put_finding(json_object *line, const struct finding *finding);
