/* memtrace doctor: tries every hook for real, on no process, and says what each is for. */
#include <sys/utsname.h>

#include "user/base/version.h"
#include "user/cli/commands/commands.h"
#include "user/klog/live/kernel_log.h"
#include "user/probes/preflight.h"
#include "user/probes/probes.h"

static void print_row(const char *verdict, const char *name, const char *text)
{
	printf("  %-9s %-32s %s\n", verdict, name, text);
}

static bool check(const char *name, const char *obstacle, const char *fine)
{
	print_row(obstacle ? "unusable" : "ok", name, obstacle ?: fine);
	return !obstacle;
}

/* Returns whether something is lost without it. */
static bool print_hook(const struct hook_state *hook)
{
	if (hook->attached)
		print_row("usable", hook->name, hook->purpose);
	else
		print_row(hook->wanted ? "unusable" : "unneeded", hook->name, hook->problem);
	return hook->wanted && !hook->attached;
}

static void ignore_event(const struct event *event, void *context)
{
}

static int run(const struct options *options)
{
	const struct probes_config config = {.scope = SCOPE_PIDS, .detail = DETAIL_FULL, .warn_percent = 100};
	cleanup(probes_close) struct probes *probes = NULL;
	cleanup(kernel_log_close) struct kernel_log log = {.fd = -1};
	struct hook_state log_hook = kernel_log_open(&log);
	struct utsname system = {0};
	const char *why = NULL;
	size_t count = 0, missing = 0;

	(void)uname(&system);
	printf("memtrace %s on Linux %s (%s)\n\nNeeds:\n", MEMTRACE_VERSION, system.release, system.machine);

	bool fit = check("privilege", preflight_privilege(), "may load eBPF probes");

	fit &= check("/proc", preflight_proc(), "mounted");
	fit &= check("page size", NULL, BYTES(PAGE_BYTES));
	fit &= check("BTF", preflight_btf(), "the kernel describes its types");
	fit &= check("lockdown", preflight_lockdown(), "does not forbid tracing");
	if (fit && probes_open(&probes, &config, ignore_event, NULL, &why))
		fit = check("probes", why, NULL);
	printf("\nHooks:\n");

	const struct hook_state *hooks = probes_hooks(probes, &count);

	for (size_t i = 0; i < count; i++)
		missing += print_hook(&hooks[i]);
	missing += print_hook(&log_hook);
	if (!fit)
		printf("\nmemtrace cannot trace here until what it needs is mended.\n");
	else if (missing)
		printf("\nmemtrace can trace here, with %zu hook%s fewer than it could use.\n", missing,
		       plural(missing));
	else
		printf("\nmemtrace can trace here, with every hook that it needs.\n");
	return fit ? 0 : failure_status;
}

static int complete(struct options *options)
{
	return options->operands[0]
		       ? usage_error("doctor takes no options or arguments; run: memtrace doctor")
		       : 0;
}

const struct command doctor_command = {
	.name = "doctor",
	.usage = "  memtrace doctor                         what this kernel allows, and how to mend what it "
		 "does not\n",
	.options = (const struct option_row[]){{0}},
	.closing = "",
	.complete = complete,
	.run = run,
};
