#include "user/source/hooks.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/source/preflight.h"

enum need {
	ALWAYS,
	IF_POSSIBLE,
	AT_FULL_DETAIL,
	WITH_NVIDIA,
};

/*
 * In the order of attaching: exit before anything that adds a process, so that none is left
 * behind, and sys_exit before the hooks that use what it measures.
 */
static const struct hook {
	const char *program;
	const char *name;
	enum need need;
	const char *purpose;
	const char *loss;
} table[] = {
	{"on_exit", "sched_process_exit", ALWAYS, "how processes end", NULL},
	{"on_exec", "sched_process_exec", ALWAYS, "new programs", NULL},
	{"on_fork", "sched_process_fork", ALWAYS, "descendants", NULL},
	{"on_sys_exit", "sys_exit", ALWAYS, "mapping calls", NULL},
	{"census", "task_iterator", ALWAYS, "processes that are already running", NULL},
	{"on_signal_deliver", "signal_deliver", IF_POSSIBLE, "faults and aborts",
	 "crashes have no address or stack"},
	{"on_signal_generate", "signal_generate", IF_POSSIBLE, "who sent a signal",
	 "kills by other processes are not seen"},
	{"on_kernel_kill", "signal_generate_kill", IF_POSSIBLE, "the OOM killer's victim",
	 "OOM kills are not seen"},
	{"on_mark_victim", "mark_victim", IF_POSSIBLE, "OOM kills", "OOM kills are not seen"},
	{"on_out_of_memory", "out_of_memory", IF_POSSIBLE, "which limit an OOM kill was for",
	 "an OOM kill's limit is inferred from cgroup counters"},
	{"on_page_fault", "page_fault_user", AT_FULL_DETAIL, "who touches memory",
	 "an OOM kill does not name the code that touched the memory"},
	{"on_kernel_page_fault", "page_fault_kernel", AT_FULL_DETAIL,
	 "who fills memory through a system call", "memory that read() fills is unattributed"},
	{"on_resident_change", "rss_stat", AT_FULL_DETAIL, "who touches huge pages",
	 "huge pages are unattributed"},
	{"on_cgroup_reclaim", "memcg_reclaim", IF_POSSIBLE, "thrashing at a cgroup's limit",
	 "thrashing in a cgroup is not seen"},
	{"on_machine_reclaim", "direct_reclaim", IF_POSSIBLE, "thrashing at the machine's limit",
	 "thrashing of the whole machine is not seen"},
	{"on_xid", "nv_report_error", WITH_NVIDIA, "NVIDIA Xids", "Xids come from the kernel log alone"},
};
_Static_assert(ARRAY_SIZE(table) == HOOK_COUNT, "HOOK_COUNT counts the table");

static bool is_wanted(enum need need, bool full_detail)
{
	if (need == WITH_NVIDIA)
		return access("/sys/module/nvidia", F_OK) == 0;
	return need != AT_FULL_DETAIL || full_detail;
}

static void set_problem(struct hook_state *state, const struct hook *hook, const char *why)
{
	set_text(state->problem, "%s", why);
	if (hook->loss)
		add_text(state->problem, ", so %s", hook->loss);
}

void hooks_select(struct hooks *hooks, struct bpf_object *object, bool full_detail)
{
	for (size_t i = 0; i < HOOK_COUNT; i++) {
		struct bpf_program *program = bpf_object__find_program_by_name(object, table[i].program);
		struct hook_state *state = &hooks->state[i];

		*state = (struct hook_state){
			.name = table[i].name,
			.purpose = table[i].purpose,
			.required = table[i].need == ALWAYS,
			.wanted = is_wanted(table[i].need, full_detail),
		};
		if (!state->wanted)
			set_text(state->problem, "%s",
				 table[i].need == WITH_NVIDIA ? "the NVIDIA driver is not loaded"
							      : "used only at --detail full");
		else if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE && !kernel_has_kprobes())
			set_problem(state, &table[i], "this kernel has no kprobes (CONFIG_KPROBE_EVENTS)");
		(void)bpf_program__set_autoload(program, !state->problem[0]);
	}
}

static struct bpf_link *attach(const struct hook *hook, struct bpf_program *program)
{
	char symbol[64];

	if (hook->need != WITH_NVIDIA)
		return bpf_program__attach(program);
	/* With its module, or the kernel refuses a name that any other module has too. */
	set_text(symbol, "nvidia:%s", hook->name);
	return bpf_program__attach_kprobe(program, false, symbol);
}

const struct hook_state *hooks_attach(struct hooks *hooks, struct bpf_object *object)
{
	const struct hook_state *missing = NULL;

	for (size_t i = 0; i < HOOK_COUNT; i++) {
		struct bpf_program *program = bpf_object__find_program_by_name(object, table[i].program);
		struct hook_state *state = &hooks->state[i];

		if (!state->attached && !state->problem[0]) {
			hooks->links[i] = attach(&table[i], program);
			state->attached = hooks->links[i];
			if (!state->attached)
				set_problem(state, &table[i],
					    errno == ENOENT ? "this kernel does not have it"
							    : strerror(errno));
		}
		if (state->required && !state->attached && !missing)
			missing = state;
	}
	return missing;
}

const struct hook_state *hooks_untried(void)
{
	static struct hook_state states[HOOK_COUNT];

	for (size_t i = 0; i < HOOK_COUNT; i++)
		states[i] = (struct hook_state){
			.name = table[i].name, .wanted = true, .problem = "the probes cannot be loaded"};
	return states;
}

void hooks_detach(struct hooks *hooks)
{
	for (size_t i = HOOK_COUNT; i--;) {
		(void)bpf_link__destroy(hooks->links[i]);
		hooks->links[i] = NULL;
	}
}

struct bpf_link *hooks_census(const struct hooks *hooks)
{
	for (size_t i = 0; i < HOOK_COUNT; i++)
		if (strcmp(table[i].program, "census") == 0)
			return hooks->links[i];
	return NULL;
}
