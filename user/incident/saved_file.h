/* A file or a pipe of --json output, read as a stream. */
#pragma once

#include "user/incident/incident.h"

#define SAVED_LINE_LIMIT (2 << 20)

/* Complains and fails unless some line was memtrace's, or none need be. The descriptor stays the caller's. */
int saved_file_add(struct saved_trace *trace, int fd, const char *name, bool may_be_empty);

/* The same for a trace of its own, or NULL. */
struct saved_trace *saved_file_read(int fd, const char *name);
