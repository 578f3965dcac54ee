/* Where a command's reports go, and in which format. These complain if they fail. */
#pragma once

#include "user/cli/options.h"
#include "user/output/output.h"

/* What -o names, or NULL for a standard stream. */
const char *destination_file(const struct options *options);

/* What --state names, or else a file in the store of a monitor, or NULL. */
const char *destination_state(const struct options *options);

/* The first of the outputs is the report, which writes to `sink`. */
int destination_open(const struct options *options, struct sink *sink, struct outputs *outputs);
int destination_close(struct sink *sink, const struct outputs *outputs);
