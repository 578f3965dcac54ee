/* Where a command's reports go, and in which format. These complain if they fail. */
#pragma once

#include "user/cli/options.h"
#include "user/output/output.h"

int destination_open(const struct options *options, struct sink *sink, struct output *output);
int destination_close(struct sink *sink);
