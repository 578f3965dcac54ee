#include <fcntl.h>
#include <unistd.h>

#include "user/base/version.h"
#include "user/cli/dispatch.h"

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

	const struct command *command = command_line_parse(&options, argc, argv);

	if (!command)
		return EXIT_USAGE;
	if (options.version)
		(void)puts("memtrace " MEMTRACE_VERSION);
	else if (options.help)
		command_print_help(command);
	return options.help || options.version ? 0 : command->run(&options);
}
