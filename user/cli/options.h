/* The command line. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/wire/records.h"

enum action {
	ACTION_TRACE,
	ACTION_EXPLAIN,
	ACTION_REPORT,
	ACTION_TOP,
	ACTION_DOCTOR,
	ACTION_HELP,
	ACTION_VERSION,
};

struct options {
	enum action action;
	uint32_t pids[WIRE_MAX_TARGETS];
	size_t pid_count;
	char **command;
	char **files; /* for explain and report; ends with NULL */
	const char *cgroup;
	bool all;
	bool json;
	const char *output;
	bool append;
	bool folded;
	bool events;
	bool verbose;
	const char *detail_word; /* as typed */
	enum wire_detail_level detail;
	unsigned warn_percent;
	const char *textfile;
	uint64_t interval_ns;
	uint64_t duration_ns; /* 0 for no end */
	const char *state;
	const char *user;
};

/* Complains of a usage error. */
int options_parse(struct options *options, int argc, char **argv);

extern const char help_text[];
