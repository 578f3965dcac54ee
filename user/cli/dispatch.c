#include "user/cli/dispatch.h"

#include "user/cli/commands/commands.h"

static const struct command *const named[] = {&explain_command, &list_command, &show_command,
					      &report_command,	&top_command,  &doctor_command};

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(named); i++)
		if (strcmp(name, named[i]->name) == 0)
			return named[i];
	return NULL;
}

const struct command *command_line_parse(struct options *options, int argc, char **argv)
{
	const struct command *command = find_command(argc > 1 ? argv[1] : NULL) ?: &trace_command;
	int skipped = command->name != NULL;

	if (options_parse(options, command, argc - skipped, argv + skipped))
		return NULL;
	if (options->help || options->version)
		return command;
	if (!command->name && !options->after_dashes && find_command(options->operands[0])) {
		complain("%s comes before its options, as in: memtrace %s --help", options->operands[0],
			 options->operands[0]);
		return NULL;
	}
	return command->complete && command->complete(options) ? NULL : command;
}

void command_print_help(const struct command *command)
{
	if (!command->name)
		printf("memtrace tells you why a process died of a memory problem, and warns you before it "
		       "does.\n\n");
	printf("Usage:\n%s", command->usage);
	for (size_t i = 0; !command->name && i < ARRAY_SIZE(named); i++)
		printf("%s", named[i]->usage);
	options_print_help(command);
}
