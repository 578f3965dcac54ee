/* One file each. They return the exit status. */
#pragma once

#include "user/cli/options.h"

int command_trace(const struct options *options);
int command_explain(const struct options *options);
int command_report(const struct options *options);
int command_top(const struct options *options);
int command_doctor(void);
