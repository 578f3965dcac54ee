/* What a saved trace can be turned into. The caller frees the text. */
#pragma once

#include "user/incident/incident.h"

/* One page, with no script and nothing to fetch. */
char *html_report(const struct saved_trace *trace, const char *name);

/*
 * Keepers, or else sites, as "unit;process;outermost;...;innermost amount", for flame-graph tools. Complains
 * of what is left out, and returns NULL if that is everything.
 */
char *folded_stacks(const struct saved_trace *trace, const char *name);

/* The same stacks as a gzipped profile.proto, of `*size` bytes. */
char *pprof_profile(const struct saved_trace *trace, const char *name, size_t *size);
