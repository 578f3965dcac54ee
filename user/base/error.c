#include "user/base/error.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

int failure_status = 1;

static struct {
	complaint_listener *hear;
	complaint_writer *write;
	pid_t pid; /* a child has no business with its parent's terminal */
} listening;

void complaints_listen(complaint_listener *listener)
{
	listening.hear = listener;
	listening.pid = getpid();
}

void complaints_divert(complaint_writer *writer)
{
	listening.write = writer;
	listening.pid = getpid();
}

void complain(const char *format, ...)
{
	char raw[1024], clean[2048], line[sizeof(clean) + 16];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	text_clean(clean, sizeof(clean), raw, sizeof(raw));
	if (listening.hear && listening.pid == getpid() && listening.hear(clean))
		return;
	set_text(line, "memtrace: %s\n", clean);
	if (listening.write && listening.pid == getpid())
		listening.write(line);
	else
		(void)fputs(line, stderr);
}

const char *errno_name(int error)
{
	return strerrorname_np(error) ?: "EUNKNOWN";
}

struct signal_name signal_name(int number)
{
	struct signal_name name;

	text_format(name.text, sizeof(name.text), "SIG%s", sigabbrev_np(number) ?: "RT");
	return name;
}
