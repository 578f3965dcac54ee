/* The JSON forms of memtrace's values. What is unknown is left out, so most take "unknown" quietly. */
#pragma once

#include <json-c/json.h>

#include "user/model/finding/finding.h"

/* Takes over `value`, which may be NULL. */
void put(json_object *object, const char *key, json_object *value);

void put_text(json_object *object, const char *key, const char *clean);
void put_number(json_object *object, const char *key, uint64_t number);
void put_nonzero(json_object *object, const char *key, uint64_t number);
void put_seconds(json_object *object, const char *key, uint64_t nanoseconds);
void put_flag(json_object *object, const char *key, bool flag);
void put_address(json_object *object, const char *key, uint64_t address);
void put_stack(json_object *object, const struct stack *stack, size_t depth);
void put_sites(json_object *object, const struct sites *sites);
/* `workload` may be NULL. */
void put_identity(json_object *object, const char *key, const struct identity *identity,
		  const struct workload *workload);

void put_pictures(json_object *object, const struct finding *finding);
json_object *json_evidence(const struct finding *finding);
