/* Wire structs as JSON, field by field and by name, so that a tape outlasts a change to their layout. */
#pragma once

#include <json-c/json.h>

#include "bpf/wire/records.h"

/* `type` is the name of a struct. Fields that are zero are left out. */
json_object *struct_to_json(const char *type, const void *data);

/* `data` must be all zero. A field that the struct no longer has ends the program. */
void struct_from_json(const char *type, json_object *object, void *data);

/* "wire_near_limit" for WIRE_NEAR_LIMIT. */
const char *record_type(unsigned kind);
