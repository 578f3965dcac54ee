/* Which command a command line asks for. */
#pragma once

#include "user/cli/options.h"

/* Returns NULL after a complaint of a usage error. */
const struct command *command_line_parse(struct options *options, int argc, char **argv);

void command_print_help(const struct command *command);
