/* One file each, with its table of options. */
#pragma once

#include "user/cli/options.h"

extern const struct command trace_command, explain_command, list_command, show_command, report_command,
	top_command, doctor_command;
