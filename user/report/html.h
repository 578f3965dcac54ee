/* A saved trace as one page, with no script and nothing to fetch. */
#pragma once

#include "user/incident/incident.h"

/* The caller frees it. */
char *html_report(const struct saved_trace *trace, const char *name);
