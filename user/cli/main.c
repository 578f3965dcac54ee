#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/memory.h"
#include "user/base/version.h"
#include "user/cli/commands.h"

/* Or the next file opened would be taken for one of them. A command still finds them closed. */
static void fill_standard_descriptors(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close_descriptor(&fd);
}

int main(int argc, char **argv)
{
	struct options options;

	fill_standard_descriptors();
	if (options_parse(&options, argc, argv))
		return EXIT_USAGE;
	switch (options.action) {
	case ACTION_HELP:
		return fputs(help_text, stdout) < 0;
	case ACTION_VERSION:
		return puts("memtrace " MEMTRACE_VERSION) < 0;
	case ACTION_EXPLAIN:
		return command_explain(&options);
	case ACTION_REPORT:
		return command_report(&options);
	case ACTION_TOP:
		return command_top(&options);
	case ACTION_DOCTOR:
		return command_doctor();
	case ACTION_TRACE:
		break;
	}
	return command_trace(&options);
}
