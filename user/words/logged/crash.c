/* Words for a crash that is known from its lines alone. */
#include <signal.h>

#include "user/words/logged/command.h"
#include "user/words/parts.h"

#define PAGE_FAULT_KEY 0x20
#define PAGE_FAULT_SHADOW_STACK 0x40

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
		{"synchronous tag check fault", "an access with the wrong memory tag",
		 "Memory tagging caught a use after free, or an overrun. "},
		{"synchronous external abort", "an access that the hardware turned down",
		 "That is usually a device's memory that did not answer, and sometimes failed RAM. "},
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

static bool follows_refusal(const struct finding *finding)
{
	return finding->caused_by && finding->caused_by->kind == KIND_MAP_FAILED;
}

static void describe_page_fault(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;
	const char *noun = crash->access ? access_noun(crash->access) : "bad access";

	if (finding->cause == CAUSE_NULL_POINTER) {
		add_text(words->summary, "a %s through a null pointer", noun);
		if (!follows_refusal(finding))
			add_text(words->reading, "The log cannot say whether that is a plain bug or an "
						 "allocation that failed. ");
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

/* kernel.print-fatal-signals logs every signal that dumps core, whoever sent it. */
static void describe_signal(const struct finding *finding, struct words *words)
{
	int signal = finding->crash.signal;

	if (signal == SIGABRT) {
		add_text(words->summary, "it aborted");
		if (!follows_refusal(finding))
			add_text(words->reading,
				 "A program aborts after a failed check or allocation, or on finding its "
				 "heap corrupt. It usually says which on its stderr. ");
		return;
	}
	add_text(words->summary, "%s, for a reason that the log does not give", signal_name(signal).text);
	if (signal == SIGSEGV || signal == SIGBUS)
		add_text(words->reading, "The line has no address. A handler may have raised the signal "
					 "again after a bad access, or another process may have sent it. ");
	else if (signal != SIGILL && signal != SIGTRAP)
		add_text(words->reading, "This signal is no sign of a memory problem. ");
}

static void describe_bad_memory(const struct finding *finding, struct words *words)
{
	uint64_t page = finding->crash.logged.bad_page;

	set_text(words->summary, "%sgot %s from a hardware memory error: the RAM failed, not the program",
		 names_nobody(finding) ? "A process " : "", signal_name(finding->crash.signal).text);
	set_text(words->reading, "The hardware could not correct an error in a page of its memory");
	if (page)
		add_text(words->reading, " (physical page number %s)", ADDRESS(page));
	add_text(words->reading, ". A test that injects errors leaves the same lines. ");
	set_text(
		words->advice,
		"Find the memory module with ras-mc-ctl --errors or in the BMC's log, and have it replaced.");
}

static void describe_vsyscall(struct words *words)
{
	add_text(words->summary, "a call into the vsyscall page, which this kernel does not offer");
	add_text(words->reading, "Programs with glibc 2.13 or older make that call, as in CentOS 6 and "
				 "Debian 7 images. This is no lack of memory. ");
	set_text(words->advice, "Use a newer image or rebuild the program, or boot with vsyscall=emulate.");
}

void describe_logged_crash(struct finding *finding, struct words *words)
{
	set_text(words->summary, "%scrashed: ", names_nobody(finding) ? "A process " : "");
	if (finding->cause == CAUSE_HARDWARE_ERROR) {
		describe_bad_memory(finding, words);
		return;
	}
	if (finding->cause == CAUSE_VSYSCALL) {
		describe_vsyscall(words);
		return;
	}
	describe_error_code(&finding->crash, words);
	if (finding->crash.logged.signal_only)
		describe_signal(finding, words);
	else if (finding->crash.logged.trap[0])
		describe_trap(finding->crash.logged.trap, words);
	else
		describe_page_fault(finding, words);
	advise_on_place(finding, words);
	if (follows_refusal(finding)) {
		add_text(words->summary, ", just after it was refused memory");
		set_text(words->advice, "%s", finding->caused_by->words.plain_advice);
	} else if (finding->caused_by) {
		describe_gpu_behind_death(finding, words);
	}
}
