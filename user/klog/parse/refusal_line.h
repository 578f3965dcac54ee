/* The lines in which the kernel or a driver says that it refused memory, or a new task. */
#pragma once

#include "user/model/event/logged.h"

bool refusal_line_parse(const struct log_line *line, struct refusal_line *refusal);
