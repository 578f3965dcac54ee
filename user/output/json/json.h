/* JSON Lines. Fields may be added, but none is ever renamed or given another meaning. */
#pragma once

#include "user/output/output.h"

#define JSON_SCHEMA 1

output_opener json_open;

/* The first line of a trace. The caller frees it. */
char *json_ready_line(const struct trace_start *start);
