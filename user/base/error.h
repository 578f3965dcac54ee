/*
 * A function that can fail returns 0 or a negative errno. Whoever knows both the cause and the cure
 * says so, once and in one line; its callers only pass the error up.
 */
#pragma once

#include "user/base/text.h"

#define EXIT_USAGE 2
#define EXIT_COMMAND_NOT_TRACED 125

/* The exit status for memtrace's own failure: 1, or 125 when it runs a command. */
extern int failure_status;

printf_like(1, 2) void complain(const char *format, ...);

/* Whoever draws on the terminal hears each complaint first, and returns whether it has dealt with it. */
typedef bool complaint_listener(const char *complaint);
void complaints_listen(complaint_listener *listener);

/* Takes each line in place of stderr, until it is set to NULL. */
typedef void complaint_writer(const char *line);
void complaints_divert(complaint_writer *writer);

/* Complains, and has the value -error. */
#define refuse(error, ...)                                                                                   \
	({                                                                                                   \
		int failed_with = (error);                                                                   \
		complain(__VA_ARGS__);                                                                       \
		failed_with > 0 ? -failed_with : -1;                                                         \
	})

/* "ENOMEM", or "EUNKNOWN". */
const char *errno_name(int error);

/* "SIGSEGV", or "SIGRT" for any real-time signal. */
struct signal_name {
	char text[16];
};
struct signal_name signal_name(int number);
