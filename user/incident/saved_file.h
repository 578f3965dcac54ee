/* A file or a pipe of --json output, read as a stream. */
#pragma once

#include "user/incident/incident.h"

#define SAVED_LINE_LIMIT (2 << 20)

/* Complains and returns NULL unless some line was memtrace's. The descriptor stays the caller's. */
struct saved_trace *saved_file_read(int fd, const char *name);
