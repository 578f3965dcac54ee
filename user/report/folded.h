/* Sites as folded stacks, "unit;process;outermost;...;innermost amount", for flame-graph tools. */
#pragma once

#include "user/incident/incident.h"

/* The caller frees it. Complains of what is left out, and returns NULL if that is everything. */
char *folded_stacks(const struct saved_trace *trace, const char *name);
