/* Reads back what write.h writes. The line is untrusted: all text is cleaned, and every list has a cap. */
#pragma once

#include <json-c/json.h>

#include "user/model/finding/finding.h"

/* The time that such a finding has, and so the greatest age that it can give to anything. */
#define SAVED_TIME_NS 1000000000000000000ULL

#define SAVED_MAX_FACTS 200
#define SAVED_MAX_FRAMES 1024
#define SAVED_MAX_SITES 16
#define SAVED_MAX_SAMPLES 256
#define SAVED_MAX_RANGES 1024
#define SAVED_MAX_NEAR 32

/* A line of the type "process" gives a summary. Release the finding afterwards. */
void json_read_finding(json_object *line, struct finding *finding);

/* A member of that type, or NULL. */
json_object *json_member(json_object *object, const char *key, json_type type);

/* A member as untrusted text, or "". */
const char *json_text(json_object *object, const char *key);

uint64_t json_number(json_object *object, const char *key, uint64_t otherwise);
