/* What the command line can say, and how a command declares its part of that. */
#pragma once

#include "user/base/base.h"
#include "user/model/kernel/basics.h"

#define usage_error(...) refuse(EINVAL, __VA_ARGS__)

struct options {
	bool help;
	bool version;
	uint32_t pids[MAX_TARGETS];
	size_t pid_count;
	char **command;
	char **operands; /* ends with NULL */
	bool after_dashes; /* the operands follow "--" */
	const char *cgroup;
	bool all;
	bool json;
	const char *output;
	bool append;
	bool folded;
	bool pprof;
	bool events;
	bool no_watchpoints;
	bool verbose;
	const char *detail_word; /* as typed */
	enum detail detail;
	unsigned warn_percent;
	const char *textfile;
	uint64_t interval_ns;
	uint64_t duration_ns; /* 0 for no end */
	const char *state;
	const char *user;
	const char *store;
	const char *since;
	const char *workload;
	const char *kind;
};

enum option_type {
	OPTION_FLAG,
	OPTION_WORD,
	OPTION_TIME,
	OPTION_PERCENT,
	OPTION_PIDS,
};

struct option_row {
	const char *name; /* NULL ends a table */
	const char *value; /* what the help calls it; NULL for a flag */
	char letter; /* 0 for none */
	enum option_type type;
	size_t at; /* in `struct options` */
	const char *help; /* NULL to leave it out of the list */
};

#define OPTION(name, letter, value, type, member, help)                                                      \
	{                                                                                                    \
		name, value, letter, OPTION_##type, offsetof(struct options, member), help                   \
	}

/* Those that several commands take. */
#define JSON_OPTION OPTION("json", 0, NULL, FLAG, json, "JSON Lines in place of text")
#define APPEND_OPTION OPTION("append", 0, NULL, FLAG, append, "add to FILE in place of replacing it")
#define WARN_AT_OPTION                                                                                       \
	OPTION("warn-at", 0, "PERCENT", PERCENT, warn_percent, "warn at this share of a limit (default 85)")
#define DURATION_OPTION OPTION("duration", 'd', "TIME", TIME, duration_ns, "stop after 30, 30s, 5m or 1h")

struct command {
	const char *name; /* NULL for a trace */
	const char *usage; /* whole lines, like `closing` */
	const struct option_row *options; /* beside --help and --version */
	const char *closing; /* the end of its help */
	/* Checks the options together, and fills in their defaults. It complains of a usage error. May be
	 * NULL. */
	int (*complete)(struct options *options);
	/* Returns the exit status. */
	int (*run)(const struct options *options);
};

/* `argv[0]` is the command's name. Complains of a usage error. */
int options_parse(struct options *options, const struct command *command, int argc, char **argv);

void options_print_help(const struct command *command);

/* For the commands that take both. */
int check_append(const struct options *options);
