/* A machine that is played from a tape. boundary.h has the format. */
#pragma once

#include "user/engine/engine.h"

/* Ends the program if it cannot. Returns how the trace was set up. */
struct trace_settings tape_load(const char *path);

bool tape_has_more(void);
