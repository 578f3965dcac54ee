#include "user/probes/preflight.h"

#include <bpf/bpf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/capabilities.h"
#include "user/base/file.h"
#include "user/host/proc.h"

/* The kernel's PROC_PID_INIT_INO. */
#define INITIAL_PID_NAMESPACE 0xeffffffc

static const char lockdown[] = "kernel lockdown is in confidentiality mode, which forbids tracing; boot with "
			       "lockdown=integrity, which Secure Boot allows";

/* Only the initial user namespace maps every id. */
static bool in_user_namespace(void)
{
	char map[128];

	return read_small_file("/proc/self/uid_map", map, sizeof(map)) >= 0 && !strstr(map, " 4294967295");
}

const char *preflight_privilege(void)
{
	uint64_t held = capabilities_held();

	if (in_user_namespace())
		return "root in a user namespace may not load eBPF probes; run memtrace on the host, with "
		       "sudo";
	if (held & CAPABILITY(SYS_ADMIN) || (held & CAPABILITY(BPF) && held & CAPABILITY(PERFMON)))
		return NULL;
	if (geteuid() == 0)
		return "root here lacks CAP_BPF and CAP_PERFMON, which eBPF probes need; grant them, or run "
		       "memtrace on the host with sudo";
	return "loading eBPF probes needs root (or CAP_BPF and CAP_PERFMON); run memtrace with sudo";
}

const char *preflight_btf(void)
{
	char magic[3];

	if (read_small_file(BTF_FILE, magic, sizeof(magic)) > 0)
		return NULL;
	return "this kernel offers no BTF type information (" BTF_FILE "); mount /sys, or boot Linux 5.10 "
	       "or later built with CONFIG_DEBUG_INFO_BTF=y";
}

const char *preflight_lockdown(void)
{
	char modes[64];

	(void)read_small_file("/sys/kernel/security/lockdown", modes, sizeof(modes));
	return strstr(modes, "[confidentiality]") ? lockdown : NULL;
}

const char *preflight_proc(void)
{
	if (proc_namespace_depth() >= 0)
		return NULL;
	return "/proc is missing or belongs to another pid namespace; mount it (mount -t proc proc /proc)";
}

const char *preflight(void)
{
	return preflight_privilege() ?: preflight_proc() ?: preflight_btf() ?: preflight_lockdown();
}

/* libbpf's own probe goes by the verifier's wording, which has changed. */
static bool may_call(enum bpf_func_id helper)
{
	const struct bpf_insn program[] = {
		{.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
		{.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
		{.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8},
		{.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3},
		{.code = BPF_JMP | BPF_CALL, .imm = helper},
		{.code = BPF_JMP | BPF_EXIT},
	};
	auto_close int fd =
		bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", program, ARRAY_SIZE(program), NULL);

	return fd >= 0;
}

const char *preflight_after_refusal(int error)
{
	static char text[256];

	/* Lockdown withdraws this helper, which shows even where securityfs is not mounted. */
	if (may_call(BPF_FUNC_ktime_get_ns) && !may_call(BPF_FUNC_probe_read_kernel))
		return lockdown;
	if (error == EPERM)
		return "the kernel denied loading eBPF probes; allow bpf(2) in the seccomp or security "
		       "policy "
		       "that confines memtrace, and on 5.10 raise ulimit -l";
	if (error == ENOMEM)
		return "there is too little memory for the probes' maps; give memtrace 64 MiB or more";
	set_text(text,
		 "this kernel refused the probes (%s); memtrace needs Linux 5.10 or later, and "
		 "MEMTRACE_DEBUG=1 shows the kernel's reason",
		 strerror(error));
	return text;
}

bool kernel_has_kprobes(void)
{
	return !getenv("MEMTRACE_NO_KPROBES") &&
	       access("/sys/bus/event_source/devices/kprobe/type", R_OK) == 0;
}

static bool task_has(const struct btf *kernel, const char *member)
{
	int id = btf__find_by_name_kind(kernel, "task_struct", BTF_KIND_STRUCT);
	const struct btf_type *task = id > 0 ? btf__type_by_id(kernel, id) : NULL;

	for (unsigned i = 0; task && i < btf_vlen(task); i++)
		if (strcmp(btf__name_by_offset(kernel, btf_members(task)[i].name_off), member) == 0)
			return true;
	return false;
}

/* The list alone proves nothing, as stable kernels got it before the fix. The old workaround went after. */
static bool grace_period_awaits_exits(const struct btf *kernel)
{
	return task_has(kernel, "rcu_tasks_nvcsw") &&
	       (!task_has(kernel, "rcu_tasks_exit_list") ||
		btf__find_by_name_kind(kernel, "exit_tasks_rcu_stop", BTF_KIND_FUNC) > 0);
}

bool ftrace_is_hazardous(const struct btf *kernel)
{
	struct stat status;

	if (stat("/proc/self/ns/pid_for_children", &status) == 0 && status.st_ino == INITIAL_PID_NAMESPACE)
		return false;
	return grace_period_awaits_exits(kernel);
}
