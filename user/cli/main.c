#include <stdio.h>

#include "user/base/error.h"
#include "user/base/version.h"
#include "user/cli/commands.h"

int main(int argc, char **argv)
{
	struct options options;

	if (options_parse(&options, argc, argv))
		return EXIT_USAGE;
	switch (options.action) {
	case ACTION_HELP:
		return fputs(help_text, stdout) < 0;
	case ACTION_VERSION:
		return puts("memtrace " MEMTRACE_VERSION) < 0;
	case ACTION_DOCTOR:
		return command_doctor();
	case ACTION_TRACE:
		break;
	}
	return command_trace(&options);
}
