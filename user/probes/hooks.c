#include "user/probes/hooks.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/host/nvidia_driver.h"
#include "user/probes/preemption.h"
#include "user/probes/preflight.h"

enum need {
	ALWAYS,
	WITH_FEXIT,
	WITHOUT_FEXIT,
	IF_POSSIBLE,
	WITH_THE_LAST, /* the row before it attaches their program */
	BESIDE_FEXIT, /* sys_exit would see it anyway */
	FOR_FULL_DETAIL,
	FOR_HUGE_PAGES, /* which some kernels find without it, at first */
	FOR_BREAKPOINTS, /* which are set later, process by process */
	WITH_NVIDIA,
	WITH_UVM,
};

#define STATUS_BY_LAYOUT "that call's status is read from its parameters"

/*
 * In the order of attaching: exit before anything that adds a process, so that none is left
 * behind, and the calls before the hooks that use what their handler measures.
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
	{"on_wrapper_exit", "fexit", WITH_FEXIT, "mapping calls, at no cost to other calls", NULL},
	{"on_sys_exit", "sys_exit", WITHOUT_FEXIT, "mapping calls", NULL},
	{"census", "task_iterator", ALWAYS, "processes that are already running", NULL},
	{"sweep", "limit_iterator", ALWAYS, "how near each process is to its limits", NULL},
	{"on_signal_deliver", "signal_deliver", IF_POSSIBLE, "faults and aborts",
	 "crashes have no address or stack"},
	{"on_signal_generate", "signal_generate", IF_POSSIBLE, "who sent a signal",
	 "kills by other processes are not seen"},
	{"on_signal_generate", "signal_generate_kill", WITH_THE_LAST, "the OOM killer's victim",
	 "OOM kills are not seen"},
	{"on_mark_victim", "mark_victim", IF_POSSIBLE, "OOM kills", "OOM kills are not seen"},
	{"on_out_of_memory", "out_of_memory", IF_POSSIBLE, "which limit an OOM kill was for",
	 "an OOM kill's limit is inferred from cgroup counters"},
	{"on_page_fault", "page_fault_user", FOR_FULL_DETAIL, "who touches memory",
	 "an OOM kill does not name the code that touched the memory"},
#if !ON_ARM64
	{"on_page_fault", "page_fault_kernel", FOR_FULL_DETAIL, "who fills memory through a system call",
	 "memory that read() fills is unattributed"},
	{"on_breakpoint", "breakpoint", FOR_BREAKPOINTS, "who keeps the heap, and where a JVM runs out of it",
	 "only keepers of whole mappings are named, and a caught OutOfMemoryError has no stack"},
#endif
	{"on_resident_change", "rss_stat", FOR_HUGE_PAGES, "who touches huge pages",
	 "huge pages are unattributed"},
#if !ON_ARM64
	{"on_filtered", "seccomp", BESIDE_FEXIT, "calls that a seccomp filter refuses", "they are not seen"},
#endif
	{"on_reclaim", "memcg_reclaim", IF_POSSIBLE, "thrashing at a cgroup's limit",
	 "thrashing in a cgroup is not seen"},
	{"on_reclaim", "direct_reclaim", IF_POSSIBLE, "thrashing at the machine's limit",
	 "thrashing of the whole machine is not seen"},
	{"on_xid", "nv_report_error", WITH_NVIDIA, "NVIDIA Xids", "Xids come from the kernel log alone"},
	{"on_uvm_return", "uvm_api_create_external_range", WITH_UVM, "GPU ranges being made",
	 STATUS_BY_LAYOUT},
	{"on_uvm_return", "uvm_api_map_external_allocation", WITH_UVM, "GPU memory being mapped",
	 STATUS_BY_LAYOUT},
	{"on_uvm_return", "uvm_api_unmap_external", WITH_UVM, "GPU memory being unmapped", STATUS_BY_LAYOUT},
	{"on_uvm_return", "uvm_api_free", WITH_UVM, "GPU ranges being freed", STATUS_BY_LAYOUT},
	{"on_uvm_service", "uvm_va_block_service_locked", WITH_UVM, "faults in managed memory",
	 "they are not counted"},
	{"on_uvm_eviction", "uvm_va_block_evict_chunks", WITH_UVM, "evictions of managed memory",
	 "they are not counted"},
	{"on_uvm_gpu_fatal", "uvm_tools_record_gpu_fatal_fault", WITH_UVM,
	 "GPU faults that UVM cannot service", "only their Xids are seen"},
	{"on_uvm_cpu_fatal", "uvm_tools_record_cpu_fatal_fault", WITH_UVM,
	 "CPU faults that UVM cannot service", "only their signals are seen"},
};
_Static_assert(ARRAY_SIZE(table) == HOOK_COUNT, "HOOK_COUNT counts the table");

/* NULL for a hook in the kernel itself. */
static const char *module_of(const struct hook *hook)
{
	return hook->need == WITH_NVIDIA ? "nvidia" : hook->need == WITH_UVM ? "nvidia_uvm" : NULL;
}

static void set_problem(struct hook_state *state, const struct hook *hook, const char *why)
{
	set_text(state->problem, "%s", why);
	if (hook->loss)
		add_text(state->problem, ", so %s", hook->loss);
}

static struct bpf_program *program_of(const struct hook *hook, struct bpf_object *object)
{
	return bpf_object__find_program_by_name(object, hook->program);
}

static const char *obstacle_to_kprobes(const struct btf *kernel)
{
	if (!kernel_has_kprobes())
		return "this kernel has no kprobes (CONFIG_KPROBE_EVENTS)";
	/* An init closes its own descriptors before it waits for anyone. */
	return getpid() != 1 && ftrace_is_hazardous(kernel) ? FTRACE_HAZARD : NULL;
}

static bool is_impossible(const struct hooks *hooks, const struct bpf_program *program)
{
	return bpf_program__type(program) == BPF_PROG_TYPE_KPROBE && hooks->against_kprobes;
}

static struct hook_state state_before_attaching(const struct hooks *hooks, const struct hook *hook,
						struct bpf_object *object, bool wanted)
{
	struct hook_state state = {.name = hook->name,
				   .purpose = hook->purpose,
				   .required = wanted && hook->need <= WITHOUT_FEXIT,
				   .wanted = wanted};

	if (!wanted && module_of(hook))
		set_text(state.problem, "the module %s is not loaded", module_of(hook));
	else if (!wanted && hook->need == WITHOUT_FEXIT)
		set_text(state.problem, "fexit does its work");
	else if (!wanted && hook->need == BESIDE_FEXIT && !hooks->wrappers.stubs.open)
		set_text(state.problem, "sys_exit does its work");
	else if (!wanted)
		set_text(state.problem, "not used at --detail light");
	else if (is_impossible(hooks, program_of(hook, object)))
		set_problem(&state, hook, hooks->against_kprobes);
	return state;
}

static bool is_needed(const struct hook *hook, bool may_use_full, bool has_fexit)
{
	return hook->need >= FOR_FULL_DETAIL && hook->need <= FOR_BREAKPOINTS ? may_use_full
	       : hook->need == BESIDE_FEXIT				      ? has_fexit && may_use_full
	       : hook->need == WITH_FEXIT				      ? has_fexit
	       : hook->need == WITHOUT_FEXIT				      ? !has_fexit
									      : true;
}

/* Where this fails, the handler is attached itself, as on a kernel that needs no relay. */
static void relay_sys_exit(struct hooks *hooks, const struct btf *kernel)
{
	int id = btf__find_by_name_kind(kernel, "btf_trace_sys_exit", BTF_KIND_TYPEDEF);

	stubs_open(&hooks->at_sys_exit, true);
	if (stubs_add(&hooks->at_sys_exit, &(struct stub_site){id, .is_tracepoint = true}) != 0)
		stubs_close(&hooks->at_sys_exit);
}

void hooks_select(struct hooks *hooks, struct bpf_object *object, const struct btf *kernel, bool may_use_full,
		  const char *against_fexit)
{
	hooks->against_kprobes = obstacle_to_kprobes(kernel);
	hooks->defers_huge_pages =
		!ON_ARM64 && btf__find_by_name_kind(kernel, "mm_rss_stat", BTF_KIND_STRUCT) < 0;
	against_fexit = against_fexit ?: wrappers_open(&hooks->wrappers, kernel);
	if (against_fexit && kernel_preempts_tracepoints(kernel))
		relay_sys_exit(hooks, kernel);
	for (const struct hook *hook = table; hook < table + HOOK_COUNT; hook++) {
		struct bpf_program *program = program_of(hook, object);
		struct hook_state *state = &hooks->state[hook - table];
		bool needed = is_needed(hook, may_use_full, !against_fexit);

		/* A module's hooks are loaded now, in case it comes later. */
		*state = state_before_attaching(hooks, hook, object, needed && !module_of(hook));
		(void)bpf_program__set_autoload(program, needed && !is_impossible(hooks, program));
		if (hook->need == BESIDE_FEXIT && needed && !wrappers_select_filter(program, kernel))
			set_problem(state, hook, "this kernel does not have it");
		if (hook->need == WITH_FEXIT && !needed)
			set_text(state->problem, "%s, so sys_exit does its work", against_fexit);
	}
	wrappers_select(&hooks->wrappers, object);
}

/* A program that serves several names none in its section. */
static struct bpf_link *attach_to_tracepoint(const struct hook *hook, const struct bpf_program *program)
{
	const char *own = strchr(bpf_program__section_name(program), '/');
	char name[64];

	if (ends_with(hook->name, "_reclaim"))
		set_text(name, "mm_vmscan_%s_begin", hook->name);
	else
		set_text(name, "%s", own ? own + 1 : hook->name);
	return bpf_program__attach_raw_tracepoint(program, name);
}

/* With its module's name, or the kernel refuses a function that any other module has too. */
static struct bpf_link *attach_in_module(const struct hook *hook, const struct bpf_program *program)
{
	char symbol[64];

	set_text(symbol, "%s:%s", module_of(hook), hook->name);
	return bpf_program__attach_kprobe(
		program, strcmp(bpf_program__section_name(program), "kretprobe") == 0, symbol);
}

/* perf's software event, for an architecture that has no tracepoint for page faults. */
static struct bpf_link *attach_to_faults_on(int cpu, const struct bpf_program *program)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(event),
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_ADDR,
		.disabled = true,
	};
	int fd = (int)syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);

	if (fd >= 0 && !link)
		(void)close(fd);
	return link;
}

static void detach_from_faults(struct hooks *hooks)
{
	while (hooks->fault_link_count)
		(void)bpf_link__destroy(hooks->fault_links[--hooks->fault_link_count]);
	free(hooks->fault_links);
	hooks->fault_links = NULL;
}

/* False, with errno, if it could not be attached. A CPU that is offline is passed over. */
static bool attach_to_faults(struct hooks *hooks, const struct bpf_program *program)
{
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		struct bpf_link *link = attach_to_faults_on(cpu, program);
		int error = errno;

		if (link) {
			hooks->fault_links =
				must_grow(hooks->fault_links, hooks->fault_link_count, sizeof(void *));
			hooks->fault_links[hooks->fault_link_count++] = link;
		} else if (error != ENODEV) {
			detach_from_faults(hooks);
			errno = error;
			return false;
		}
	}
	return hooks->fault_link_count;
}

/*
 * An event that comes while they are being attached must not be handled twice, so the handler is connected
 * last. False, with errno, if that fails.
 */
static bool attach_relays(struct hooks *hooks, uint32_t index, struct bpf_object *object)
{
	int handler = bpf_program__fd(program_of(&table[index], object));
	char name[64];

	for (unsigned place = 0; place < RELAYS; place++) {
		set_text(name, "%s_relay_%u", table[index].program, place);
		hooks->relay_links[index][place] = bpf_program__attach_raw_tracepoint(
			bpf_object__find_program_by_name(object, name), table[index].name);
		if (!hooks->relay_links[index][place])
			return false;
	}
	return bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "relayed"), &index, &handler,
				   BPF_ANY) == 0;
}

static bool attach_to_sys_exit(struct hooks *hooks, size_t index, const struct bpf_program *program)
{
	if (hooks->at_sys_exit.open && stubs_connect(&hooks->at_sys_exit, 0, bpf_program__fd(program)))
		return true;
	stubs_close(&hooks->at_sys_exit);
	hooks->links[index] = bpf_program__attach(program);
	return hooks->links[index];
}

static void attach(struct hooks *hooks, size_t index, struct bpf_object *object)
{
	const struct hook *hook = &table[index];
	struct bpf_program *program = program_of(hook, object);
	struct hook_state *state = &hooks->state[index];

	if (state->attached || state->problem[0])
		return;
	if (index < RELAYED_HOOKS) {
		state->attached = attach_relays(hooks, index, object);
	} else if (hook->need == WITH_THE_LAST) {
		state->attached = state[-1].attached;
	} else if (hook->need == FOR_HUGE_PAGES && hooks->defers_huge_pages) {
		state->attached = true;
	} else if (hook->need == FOR_BREAKPOINTS) {
		errno = ENOENT;
		state->attached = kernel_has_breakpoints();
	} else if (bpf_program__type(program) == BPF_PROG_TYPE_PERF_EVENT) {
		state->attached = attach_to_faults(hooks, program);
	} else if (hook->need == WITH_FEXIT) {
		state->attached = wrappers_connect(&hooks->wrappers, object);
	} else if (hook->need == WITHOUT_FEXIT) {
		state->attached = attach_to_sys_exit(hooks, index, program);
	} else {
		hooks->links[index] = module_of(hook) ? attach_in_module(hook, program)
				      : bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT
					      ? attach_to_tracepoint(hook, program)
					      : bpf_program__attach(program);
		state->attached = hooks->links[index];
	}
	if (!state->attached)
		set_problem(state, hook,
			    errno == EACCES   ? "kernel.perf_event_paranoid here asks for CAP_SYS_ADMIN"
			    : errno != ENOENT ? strerror(errno)
			    : module_of(hook) ? "this driver does not have it"
					      : "this kernel does not have it");
}

static void detach(struct hooks *hooks, size_t index)
{
	(void)bpf_link__destroy(hooks->links[index]);
	hooks->links[index] = NULL;
	for (size_t place = RELAYS; index < RELAYED_HOOKS && place--;) {
		(void)bpf_link__destroy(hooks->relay_links[index][place]);
		hooks->relay_links[index][place] = NULL;
	}
}

/* A kprobe does not hold its module. It dies when that is unloaded, and does not come back with it. */
bool hooks_follow_modules(struct hooks *hooks, struct bpf_object *object)
{
	uint64_t nvidia = module_instance("nvidia"), uvm = module_instance("nvidia_uvm");
	bool changed = false;

	for (size_t i = 0; i < HOOK_COUNT && !hooks->detached; i++) {
		uint64_t instance = table[i].need == WITH_NVIDIA ? nvidia
				    : table[i].need == WITH_UVM	 ? uvm
								 : 0;

		if (instance == hooks->module_instance[i])
			continue;
		detach(hooks, i);
		hooks->module_instance[i] = instance;
		hooks->state[i] = state_before_attaching(hooks, &table[i], object, instance);
		attach(hooks, i, object);
		changed = true;
	}
	return changed;
}

const struct hook_state *hooks_attach(struct hooks *hooks, struct bpf_object *object)
{
	const struct hook_state *missing = NULL;
	int runner = bpf_program__fd(bpf_object__find_program_by_name(object, "on_errand"));

	/* Without it, no exit would be heard of. */
	if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "errand_runner"), &(uint32_t){0},
				&runner, BPF_ANY))
		set_problem(hooks->state, table, strerror(errno));
	for (size_t i = 0; i < HOOK_COUNT; i++) {
		attach(hooks, i, object);
		if (hooks->state[i].required && !hooks->state[i].attached && !missing)
			missing = &hooks->state[i];
	}
	(void)hooks_follow_modules(hooks, object);
	return missing;
}

void hooks_follow_huge_pages(struct hooks *hooks, struct bpf_object *object, bool are_in_use)
{
	for (size_t i = 0; i < HOOK_COUNT && hooks->defers_huge_pages && !hooks->detached; i++) {
		if (table[i].need != FOR_HUGE_PAGES || !hooks->state[i].attached ||
		    are_in_use == !!hooks->links[i])
			continue;
		if (!are_in_use) {
			detach(hooks, i);
			continue;
		}
		hooks->links[i] = attach_to_tracepoint(&table[i], program_of(&table[i], object));
		hooks->state[i].attached = hooks->links[i];
		if (!hooks->links[i])
			set_problem(&hooks->state[i], &table[i], strerror(errno));
	}
}

int hooks_set_breakpoint(const struct hooks *hooks, struct bpf_object *object,
			 const struct breakpoint *breakpoint)
{
	for (size_t i = 0; i < HOOK_COUNT && !hooks->detached; i++)
		if (table[i].need == FOR_BREAKPOINTS && hooks->state[i].attached)
			return breakpoint_set(breakpoint, bpf_program__fd(program_of(&table[i], object)));
	return -ENOTSUP;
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
	detach_from_faults(hooks);
	for (size_t i = HOOK_COUNT; i--;)
		detach(hooks, i);
	stubs_close(&hooks->wrappers.stubs);
	stubs_close(&hooks->at_sys_exit);
	hooks->detached = true;
}

struct bpf_link *hooks_link(const struct hooks *hooks, const char *program)
{
	for (size_t i = 0; i < HOOK_COUNT; i++)
		if (strcmp(table[i].program, program) == 0)
			return hooks->links[i];
	return NULL;
}
