/* Words for a crash that is known from its line alone, and the command that would catch the rest of any
 * finding. */
#include "user/words/parts.h"

#include <signal.h>

#include "user/base/scan.h"

#define SHELL_SAFE DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-+./:@"

#define VSYSCALL_PAGE 0xffffffffff600000
#define PAGE_FAULT_KEY 0x20
#define PAGE_FAULT_SHADOW_STACK 0x40

/* A name is the traced program's choice, and the reader may paste the command into a root shell. */
static void add_shell_word(char *out, size_t size, const char *word)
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

static void describe_error_code(const struct crash_evidence *crash, struct words *words)
{
	static const char *const accesses[] = {"an access", "a read", "a write", "an instruction fetch"};

	if (!crash->access)
		return;
	if (crash->has_error_code)
		set_text(words->access, "error %llx is ", (unsigned long long)crash->error_code);
	add_text(words->access, "%s %s", accesses[crash->access],
		 crash->error_code & PAGE_FAULT_KEY	       ? "that a protection key forbids"
		 : crash->error_code & PAGE_FAULT_SHADOW_STACK ? "of the shadow stack"
		 : crash->logged.present		       ? "that the page there does not allow"
		 : crash->logged.kernel_address		       ? "at an address of the kernel's"
							       : "where there is no page");
}

static void describe_trap(const char *trap, struct words *words)
{
	static const char *const readings[][3] = {
		{"general protection", "a general protection fault",
		 "That is a pointer too large to be an address, as when text has overwritten it; or a "
		 "misaligned vector access; or the end of an abort that could not raise its signal. "},
		{"stack segment", "a stack segment fault",
		 "The frame pointer or the stack pointer was no address at all. "},
		{"invalid opcode", "an invalid instruction",
		 "That is a deliberate trap, as for a failed check; or code built for a newer processor. "},
		{"int3", "a breakpoint instruction",
		 "Chromium, V8 and GLib stop themselves this way after a failed check or allocation. "},
		{"alignment fault", "a misaligned access",
		 "Atomic operations and device memory need an aligned address. "},
		{"SP/PC alignment exception", "a misaligned stack pointer or jump",
		 "A return address, a function pointer or the stack pointer was probably overwritten. "},
		{"divide error", "an integer division by zero, or one that overflowed",
		 "This is no memory problem. "},
	};

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		if (strcmp(trap, readings[i][0]) != 0)
			continue;
		add_text(words->summary, "%s", readings[i][1]);
		add_text(words->reading, "%s", readings[i][2]);
		return;
	}
	add_text(words->summary, "the trap \"%s\"", trap);
}

static void describe_page_fault(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;
	const char *noun = crash->access ? access_noun(crash->access) : "bad access";

	if (finding->cause == CAUSE_NULL_POINTER) {
		add_text(words->summary, "a %s through a null pointer", noun);
		add_text(words->reading,
			 "The log cannot say whether that is a plain bug or an allocation that failed. ");
	} else if (finding->cause == CAUSE_MAP_FAILED_USED) {
		add_text(words->summary, "it used MAP_FAILED (-1) as an address");
		add_text(words->reading, "An mmap probably failed, and its result was not checked. ");
	} else if (finding->cause == CAUSE_STACK_OVERFLOW) {
		add_text(words->summary, "a stack overflow");
		add_text(words->reading, "The address is right at the stack pointer: endless recursion, or a "
					 "frame too large. ");
	} else if (finding->cause == CAUSE_PROTECTION) {
		add_text(words->summary, "%s",
			 crash->access == ACCESS_EXECUTE ? "a jump into memory that is not code"
			 : crash->access == ACCESS_WRITE ? "a write to read-only memory"
							 : "a read of protected memory");
	} else if (crash->signal == SIGBUS) {
		add_text(words->summary, "a bus error on a %s", noun);
		add_text(words->reading,
			 "The address was mapped, but its page could not be had: as past the end "
			 "of a file, or on a full tmpfs or disk. ");
	} else if ((crash->address & ~(PAGE_BYTES - 1)) == VSYSCALL_PAGE) {
		add_text(words->summary, "a call into the vsyscall page, which this kernel does not offer");
		add_text(words->reading, "glibc before 2.14 uses it, as in CentOS 6 images; vsyscall=emulate "
					 "brings it back. ");
	} else if (finding->cause == CAUSE_WILD_POINTER) {
		add_text(words->summary, "a %s through a wild pointer", noun);
	} else {
		add_text(words->summary, "a %s %s %s", noun, crash->access == ACCESS_EXECUTE ? "to" : "at",
			 crash->has_address ? ADDRESS(crash->address)
					    : "an address that the line does not give");
		if (crash->has_address)
			add_text(words->reading,
				 "The log cannot tell a use after unmap from an overrun, a wild pointer, or "
				 "protected memory that was never touched. ");
		if (crash->logged.near_stack)
			add_text(words->reading, "The address is a little above the stack pointer, so a "
						 "large frame may also have overflowed the stack. ");
	}
}

static void advise_on_place(const struct finding *finding, struct words *words)
{
	const struct stack *stack = finding->stack;
	const char *module = stack ? stack->names->module : NULL;

	if (!module) {
		set_text(words->advice,
			 "The line names no file for the code, so look for a core dump (coredumpctl list).");
	} else if (stack->frames->has_offset) {
		set_text(words->advice, "Find the line with addr2line -Cfe ");
		add_shell_word(words->advice, sizeof(words->advice), module);
		add_text(words->advice, " %s, where that file is.", ADDRESS(stack->frames->offset));
	} else if (finding->crash.logged.has_mapping_offset) {
		set_text(words->advice,
			 "For addr2line, add %s to the address of the executable segment of %s (readelf -l), "
			 "rounded down to a page.",
			 ADDRESS(finding->crash.logged.mapping_offset), module);
	} else {
		set_text(words->advice,
			 "Look at the code in %s, with a core dump if there is one (coredumpctl list).",
			 module);
	}
}

void describe_logged_crash(struct finding *finding, struct words *words)
{
	set_text(words->summary, "crashed: ");
	describe_error_code(&finding->crash, words);
	if (finding->crash.logged.trap[0])
		describe_trap(finding->crash.logged.trap, words);
	else
		describe_page_fault(finding, words);
	advise_on_place(finding, words);
	if (finding->caused_by)
		describe_gpu_behind_death(finding, words);
}

/* A container's or a session's cgroup has another name each time, so the command names what outlives it. */
static void add_cgroup_target(const char *cgroup, struct words *words)
{
	struct workload workload = workload_of(cgroup);

	if (workload.container_id[0] || workload.pod_uid[0] || ends_with(cgroup, ".scope") ||
	    strlen(cgroup) > 200 || strstr(cgroup, "job")) {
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
		return finding->kind == KIND_GPU_FAULT && finding->gpu.event.source != GPU_AMD
			       ? "which allocation the address was in, and who freed it"
			       : "which processes die of it";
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
		add_text(words->command, "--all");
	add_text(words->command, " --detail full");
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
