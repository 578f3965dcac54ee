/* One parsed line of --json output into a record. A value of the wrong type counts as absent. */
#pragma once

#include <json-c/json.h>

#include "user/incident/saved_record.h"

struct saved_record *saved_object_read(json_object *line);
