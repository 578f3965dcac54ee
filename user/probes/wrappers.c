/*
 * An fexit program is verified for one function, and the handler is far too large to verify sixty times.
 * So each wrapper gets a stub of a few instructions, which jumps to the handler.
 */
#include "user/probes/wrappers.h"

#include <bpf/btf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/machine.h"
#include "user/probes/preemption.h"
#include "user/probes/preflight.h"

/* In struct pt_regs, whose layout ptrace has fixed. */
#define RBX_AT 40
#define RDI_AT 112

enum presence {
	ALWAYS,
	WITH_IA32,
	IF_THERE,
};

/* clang-format off */
#define BOTH(call) {{"__x64_sys_" call}, .presence = ALWAYS}, {{"__ia32_sys_" call}, .presence = WITH_IA32}
/* clang-format on */

/* One call each. Where the kernel has several of its names, the first is the one in use. */
static const struct wrapper {
	const char *names[2];
	enum presence presence;
	short descriptor_at; /* among the registers, for a call that matters only on standard output or error
			      */
} table[] = {
	BOTH("munlock"), /* first, for relays_run_last() */
	BOTH("munmap"),
	BOTH("mprotect"),
	BOTH("pkey_mprotect"),
	BOTH("brk"),
	BOTH("mremap"),
	BOTH("madvise"),
	BOTH("shmdt"),
	BOTH("mlock"),
	BOTH("mlock2"),
	BOTH("mlockall"),
	BOTH("remap_file_pages"),
	BOTH("shmget"),
	BOTH("clone3"),
	{{"__x64_sys_clone"}, .presence = ALWAYS},
	{{"__x64_sys_execve"}, .presence = ALWAYS},
	{{"__x64_sys_execveat"}, .presence = ALWAYS},
	{{"__x64_sys_mmap"}, .presence = ALWAYS},
	{{"__x64_sys_shmat"}, .presence = ALWAYS},
	{{"__x64_sys_mbind"}, .presence = ALWAYS},
	{{"__x64_sys_ioctl"}, .presence = ALWAYS},
	{{"__x64_sys_mseal"}, .presence = IF_THERE},
	{{"__x64_sys_write"}, IF_THERE, RDI_AT},
	{{"__x64_sys_writev"}, IF_THERE, RDI_AT},
	{{"__ia32_sys_write"}, IF_THERE, RBX_AT},
	{{"__ia32_sys_writev"}, IF_THERE, RBX_AT},
	{{"__ia32_sys_mmap_pgoff"}, .presence = WITH_IA32},
	{{"__ia32_compat_sys_ia32_mmap"}, .presence = WITH_IA32},
	{{"__ia32_compat_sys_shmat"}, .presence = WITH_IA32},
	{{"__ia32_compat_sys_ipc"}, .presence = WITH_IA32},
	{{"__ia32_compat_sys_mbind", "__ia32_sys_mbind"}, .presence = WITH_IA32},
	{{"__ia32_compat_sys_ioctl"}, .presence = WITH_IA32},
	{{"__ia32_compat_sys_ia32_clone"}, .presence = WITH_IA32},
	{{"__ia32_compat_sys_execve"}, .presence = WITH_IA32},
	{{"__ia32_compat_sys_execveat"}, .presence = WITH_IA32},
	{{"__ia32_sys_mseal"}, .presence = IF_THERE},
	/* These are one function under several names, of which BTF keeps any. */
	{{"__do_sys_munlockall", "__x64_sys_munlockall"}, .presence = ALWAYS},
	{{"__do_sys_fork", "__x64_sys_fork"}, .presence = ALWAYS},
	{{"__do_sys_vfork", "__x64_sys_vfork"}, .presence = ALWAYS},
	{{"__do_sys_rt_sigreturn", "__x64_sys_rt_sigreturn"}, .presence = ALWAYS},
	{{"__do_compat_sys_sigreturn", "__ia32_compat_sys_sigreturn"}, .presence = WITH_IA32},
	{{"__do_compat_sys_rt_sigreturn", "__ia32_compat_sys_rt_sigreturn"}, .presence = WITH_IA32},
	{{"__do_compat_sys_x32_rt_sigreturn", "__x64_compat_sys_x32_rt_sigreturn"}, .presence = IF_THERE},
};
_Static_assert(ARRAY_SIZE(table) <= MAX_STUBS, "each has a stub");

/* BTF ids, by row and name. */
struct functions {
	uint32_t ids[ARRAY_SIZE(table)][2];
	bool has_ia32;
};

static void find_functions(const struct btf *kernel, struct functions *found)
{
	for (uint32_t id = 1; id < btf__type_cnt(kernel); id++) {
		const struct btf_type *type = btf__type_by_id(kernel, id);
		const char *name = btf_is_func(type) ? btf__name_by_offset(kernel, type->name_off) : "";

		if (name[0] != '_' || !strstr(name, "_sys_"))
			continue;
		found->has_ia32 |= starts_with(name, "__ia32_");
		for (size_t i = 0; i < 2 * ARRAY_SIZE(table); i++) {
			/* A name can be listed twice, and libbpf takes the first. */
			if (!found->ids[i / 2][i % 2] && strcmp(name, table[i / 2].names[i % 2] ?: "") == 0)
				found->ids[i / 2][i % 2] = id;
		}
	}
}

static bool add_stub(struct wrappers *wrappers, const char *name, uint32_t function, short descriptor_at)
{
	int handler =
		stubs_add(&wrappers->stubs, &(struct stub_site){function, .descriptor_at = descriptor_at});

	if (handler >= 0 && !wrappers->first_users[handler])
		wrappers->first_users[handler] = name;
	return handler >= 0;
}

/* The kernel does not promise that. In the other order a relay finds no baton, and calls would be doubled. */
static bool relays_run_last(const struct wrappers *wrappers)
{
	(void)syscall(SYS_munlock, NULL, 0);
	return !stubs_relayed(&wrappers->stubs, 0);
}

static const char *add_stubs(struct wrappers *wrappers, const struct btf *kernel)
{
	static char problem[120];
	struct functions found = {0};

	find_functions(kernel, &found);
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		const struct wrapper *wrapper = &table[i];
		size_t spelling = !found.ids[i][0];
		uint32_t id = found.ids[i][spelling];

		if (!id &&
		    (wrapper->presence == IF_THERE || (wrapper->presence == WITH_IA32 && !found.has_ia32)))
			continue;
		if (!id || !add_stub(wrappers, wrapper->names[spelling], id, wrapper->descriptor_at)) {
			set_text(problem, "this kernel refuses it on %s (%s)", wrapper->names[0],
				 id ? "no fentry, or a live patch there" : "not in its BTF");
			return problem;
		}
	}
	return relays_run_last(wrappers) ? NULL
					 : "this kernel runs a function's programs in an unexpected order";
}

static const char *obstacle(const struct btf *kernel)
{
	if (getenv("MEMTRACE_NO_FEXIT"))
		return "MEMTRACE_NO_FEXIT is set";
	if (ON_ARM64)
		return "it is not used on arm64";
	/* Before 5.10.28 a trampoline was freed while a sleeping call could still return into it. */
	if (btf__find_by_name_kind(kernel, "bpf_tramp_image", BTF_KIND_STRUCT) < 0)
		return "it is not safe on this kernel";
	if (ftrace_is_hazardous(kernel))
		return FTRACE_HAZARD;
	if (kernel_preempts())
		return "this kernel preempts itself, and would skip calls meanwhile";
	return NULL;
}

const char *wrappers_open(struct wrappers *wrappers, const struct btf *kernel)
{
	const char *problem = obstacle(kernel);

	if (problem)
		return problem;
	stubs_open(&wrappers->stubs, kernel_has_lazy_preemption(kernel));
	problem = add_stubs(wrappers, kernel);
	if (problem)
		stubs_close(&wrappers->stubs);
	return problem;
}

static struct bpf_program *handler(struct bpf_object *object, size_t index)
{
	return bpf_object__find_program_by_name(object, index ? "on_other_wrapper_exit" : "on_wrapper_exit");
}

void wrappers_select(const struct wrappers *wrappers, struct bpf_object *object)
{
	for (size_t i = 0; i < STUB_HANDLERS; i++) {
		const char *wrapper = wrappers->stubs.open ? wrappers->first_users[i] : NULL;

		(void)bpf_program__set_autoload(handler(object, i), wrapper);
		if (wrapper)
			(void)bpf_program__set_attach_target(handler(object, i), 0, wrapper);
	}
}

bool wrappers_select_filter(struct bpf_program *program, const struct btf *kernel)
{
	static const char *const names[] = {"__secure_computing", "__seccomp_permit_syscall"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		int id = btf__find_by_name_kind(kernel, names[i], BTF_KIND_FUNC);
		/* One program that the kernel turns down would keep all the others from loading. */
		auto_close int trial = id > 0 ? stub_load_empty(id) : -1;

		if (trial >= 0)
			return bpf_program__set_attach_target(program, 0, names[i]) == 0;
	}
	(void)bpf_program__set_autoload(program, false);
	return false;
}

bool wrappers_connect(struct wrappers *wrappers, struct bpf_object *object)
{
	for (size_t i = 0; i < STUB_HANDLERS && wrappers->first_users[i]; i++)
		if (!stubs_connect(&wrappers->stubs, i, bpf_program__fd(handler(object, i))))
			return false;
	return true;
}
