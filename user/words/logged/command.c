/* The command that would catch what a log does not show. */
#include "user/words/logged/command.h"

#include "user/base/scan.h"
#include "user/words/parts.h"

#define SHELL_SAFE DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-+./:@"

/* A name is the traced program's choice, and the reader may paste the command into a root shell. */
void add_shell_word(char *out, size_t size, const char *word)
{
	if (word[0] && word[0] != '-' && !word[strspn(word, SHELL_SAFE)]) {
		text_append(out, size, "%s", word);
		return;
	}
	text_append(out, size, "'");
	for (; *word; word++)
		text_append(out, size, *word == '\'' ? "'\\''" : "%c", *word);
	text_append(out, size, "'");
}

/* A container's or a session's cgroup has another name each time, so the command names what outlives it. */
static void add_cgroup_target(const char *cgroup, struct words *words)
{
	struct workload workload = workload_of(cgroup);

	if (strlen(cgroup) < 2 || workload.container_id[0] || workload.pod_uid[0] ||
	    ends_with(cgroup, ".scope") || strlen(cgroup) > 200 || strstr(cgroup, "job")) {
		add_text(words->command, "--all");
	} else {
		add_text(words->command, "--cgroup ");
		add_shell_word(words->command, sizeof(words->command), cgroup);
	}
}

/* Returns what it would show. */
static const char *choose_command(struct finding *finding, struct words *words)
{
	const char *module =
		finding->kind == KIND_CRASH && finding->stack ? finding->stack->names->module : NULL;

	set_text(words->command, "sudo memtrace ");
	if (finding->kind == KIND_GPU_FAULT || finding->kind == KIND_GPU_ERROR) {
		/* A line has only a thread's name, and ranges must be seen from the program's start. */
		add_text(words->command, "--all");
		return finding->kind == KIND_GPU_FAULT && gpu_event_is_nvidias(&finding->gpu.event)
			       ? "which allocation the address was in, and who freed it"
			       : "which processes die of it";
	}
	if (finding->cause == CAUSE_KERNEL_MEMORY || finding->cause == CAUSE_HARDWARE_ERROR ||
	    finding->cause == CAUSE_VSYSCALL) {
		add_text(words->command, "--all");
		return finding->kind == KIND_CRASH ? "each program that dies of it, and where"
						   : "whether a program's call fails, or a program dies";
	}
	if (finding->cause == CAUSE_PIDS_LIMIT) {
		add_cgroup_target(finding->limit.cgroup, words);
		return "the limit, and the code that starts the tasks";
	}
	if (module && !strstr(module, ".so") && module[0] != '[' && module[0] != '-' &&
	    !strchr(module, ':') && strlen(module) < 60) {
		add_text(words->command, "-- ");
		add_shell_word(words->command, sizeof(words->command), module);
		return "the call stack and what led there; add the program's path and arguments";
	}
	if (finding->kind == KIND_OOM_KILL && finding->oom.limit_cgroup[0])
		add_cgroup_target(finding->oom.limit_cgroup, words);
	else
		add_cgroup_target(finding->kind == KIND_KILLED ? finding->killed.logged.cgroup : "", words);
	add_text(words->command, " --detail full");
	if (finding->kind == KIND_MAP_FAILED)
		return "the call that was refused, and the code that holds the memory";
	return finding->kind == KIND_CRASH ? "the call stack, and what failed or was unmapped before"
					   : "the code that touched the memory";
}

void describe_command(struct finding *finding, struct words *words)
{
	set_text(words->command_gain, "%s", choose_command(finding, words));
	set_text(words->plain_advice, "%s", words->advice);
	set_text(words->advice, "%.*s; to catch the rest next time, run `%s`.",
		 (int)strlen(words->plain_advice) - 1, words->plain_advice, words->command);
}
