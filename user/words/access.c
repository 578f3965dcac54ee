/* Words for the causes that bad_access.c finds. */
#include "user/words/parts.h"

#include <signal.h>

#include "user/model/space/calls.h"

#define USE_A_SANITIZER "run it under AddressSanitizer or Valgrind"

struct backtrace_text caller_of(const struct origin *origin, const char *otherwise)
{
	const struct stack *stack = origin ? origin_stack(origin) : NULL;
	const struct frame_name *culprit = backtrace_culprit(stack, SIZE_MAX);
	struct backtrace_text text;

	if (culprit)
		return backtrace_advised_name(stack, culprit);
	set_text(text.text, "%s", otherwise);
	return text;
}

static const char *file_name(const struct crash_evidence *crash)
{
	return crash->file[0] ? base_name(crash->file) : crash->area.name;
}

static void describe_use_after_unmap(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;
	const struct origin *freed = finding->origins[DEED_FREED];
	bool code = crash->access == ACCESS_EXECUTE && crash->area.name[0];

	add_text(words->summary, "use after unmap: %s %s %s %s earlier",
		 caller_of(freed, call_name(freed->call)).text, code ? "unloaded" : "released",
		 code ? crash->area.name : "the memory",
		 DURATION(subtract_capped(finding->time_ns, freed->time_ns)));
	if (freed->tid != finding->process.tid)
		add_text(words->summary, ", on thread %s", finding->deeds[DEED_FREED].thread);
	add_text(words->reading, "The address is %s into that range. ",
		 BYTES(crash->address - crash->area.start));
	if (finding->origins[DEED_REMAPPED])
		add_text(words->reading,
			 "The range was mapped again since, with permissions that forbid this %s. ",
			 access_noun(crash->access));

	if (freed->call == CALL_MREMAP)
		set_text(words->advice,
			 "Stop using old pointers after %s resizes the block: realloc and mremap move it or "
			 "cut it short.",
			 caller_of(freed, "the program").text);
	else
		set_text(words->advice, "Make %s wait until nothing uses %s, or drop the stale pointer.",
			 caller_of(freed, "the code that releases it").text,
			 code ? "the library" : "this memory");
}

static void describe_shadow_stack(struct words *words)
{
	add_text(words->summary, "a return address did not match its shadow stack");
	add_text(words->reading,
		 "The processor's control-flow protection stopped it. Either the stack was "
		 "overwritten, or the program switches stacks without telling the processor. ");
	set_text(words->advice,
		 "Look for an overrun of a local array with AddressSanitizer; if it uses coroutines or "
		 "patches return addresses, turn the shadow stack off for it.");
}

static void describe_guard(const struct finding *finding, struct words *words)
{
	add_text(words->summary, "a %s of a guard page (MADV_GUARD_INSTALL)",
		 access_noun(finding->crash.access));
	add_text(words->reading, "Such a guard lies inside a mapping, and /proc/PID/maps does not show it. ");
	set_text(words->advice, "Look for an overrun into, or a stale pointer to, what %s guards.",
		 caller_of(finding->origins[DEED_PROTECTED], "the program").text);
}

static void describe_forbidden_access(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;
	const char *file = file_name(crash);
	uint64_t allowed = crash->area.vm_flags & PROTECTION;
	bool reads_code = crash->access == ACCESS_READ && allowed == VM_EXEC;

	if (crash->access == ACCESS_EXECUTE)
		add_text(words->summary, "a jump into data");
	else if (crash->area.end && !allowed)
		add_text(words->summary, "a %s of inaccessible memory (PROT_NONE)",
			 access_noun(crash->access));
	else if (allowed == VM_EXEC)
		add_text(words->summary, "a %s execute-only memory", reads_code ? "read of" : "write to");
	else if (crash->access == ACCESS_WRITE && !(allowed & VM_WRITE))
		add_text(words->summary, "a write to read-only memory");
	else if (crash->code == SEGV_PKUERR)
		add_text(words->summary, "a %s that a protection key forbids", access_noun(crash->access));
	else
		add_text(words->summary, "a %s that the page's protection forbids",
			 access_noun(crash->access));
	if (file[0])
		add_text(words->summary, ", in %s", file);
	if (reads_code)
		set_text(words->advice,
			 "Have %s ask for PROT_READ as well as PROT_EXEC, or keep data out of the code.",
			 caller_of(finding->origins[DEED_PROTECTED] ?: finding->origins[DEED_MAPPED],
				   "the program")
				 .text);
	else if (crash->code == SEGV_PKUERR && allowed & (crash->access == ACCESS_WRITE ? VM_WRITE : VM_READ))
		set_text(words->advice, "Allow the access for that key on this thread first (pkey_set).");
	else if (finding->origins[DEED_PROTECTED])
		set_text(words->advice, "Undo what %s protects before this %s, or do not make it.",
			 caller_of(finding->origins[DEED_PROTECTED], "mprotect").text,
			 access_noun(crash->access));
	else if (crash->access == ACCESS_EXECUTE)
		set_text(words->advice, "Check the function pointer, or map generated code with PROT_EXEC.");
	else if (crash->area.traits & AREA_EXE || strstr(file, ".so"))
		set_text(words->advice, "Copy the constant or string literal before changing it.");
	else
		set_text(words->advice, "Map it with the access that it needs, or work on a copy.");
}

static void describe_protection(const struct finding *finding, struct words *words)
{
	if (finding->crash.code == SEGV_SHADOW_STACK)
		describe_shadow_stack(words);
	else if (finding->crash.guard)
		describe_guard(finding, words);
	else
		describe_forbidden_access(finding, words);
}

static void describe_out_of_bounds(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;
	const struct origin *mapped = finding->origins[DEED_MAPPED];
	const struct frame_name *maker = backtrace_culprit(mapped ? origin_stack(mapped) : NULL, SIZE_MAX);
	bool before = crash->address < crash->area.start;

	add_text(words->summary, "a %s just %s of a mapping of %s", access_noun(crash->access),
		 before ? "before the start" : "past the end", BYTES(crash->area.end - crash->area.start));
	add_text(words->reading, "The address is %s %s it. ",
		 BYTES(before ? crash->area.start - crash->address : crash->address - crash->area.end),
		 before ? "before" : "beyond");

	if (maker && !(maker->module && is_system_library(maker->module))) {
		set_text(words->advice, "Check this code's index or length against the size that %s maps.",
			 caller_of(mapped, "").text);
		return;
	}
	if (mapped && !mapped->before_trace)
		add_text(words->reading, "The program did not make that mapping, so the overrun may have "
					 "begun in one further down. ");
	set_text(words->advice, "Check this code's index or length against the size of its buffer.");
}

static void describe_wild_pointer(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;

	if (crash->has_address) {
		add_text(words->summary, "a %s through a wild pointer", access_noun(crash->access));
		add_text(words->reading,
			 finding->gaps ? "%s is far from every mapping. " : "Nothing was ever mapped at %s. ",
			 ADDRESS(crash->address));
		if (!finding->gaps && !finding->certain)
			add_text(words->reading, "It may also be a large index, from %s. ",
				 crash->around.below.end ? "the mapping a little below" : "a null pointer");
	} else if (crash->has_pointer) {
		add_text(words->summary, "a wild pointer, %s, that is no valid address at all",
			 ADDRESS(crash->pointer));
		add_text(words->reading, "It is non-canonical, so the processor reported no address; this "
					 "one is from the instruction. ");
	} else {
		add_text(words->summary, "a return to a wild address: its stack was overwritten");
	}
	set_text(words->advice, "The pointer was never set, or was overwritten earlier: %s.",
		 USE_A_SANITIZER);
}

static void describe_truncation(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;

	/* The kernel keeps shared anonymous memory in a file of this name, whose size is fixed. */
	if (strcmp(crash->area.name, "dev/zero") == 0) {
		add_text(words->summary, "it used shared anonymous memory past its first size of %s",
			 BYTES(crash->around.file_size));
		set_text(words->advice,
			 "Use a memfd and ftruncate: mremap does not grow shared anonymous memory.");
		return;
	}
	add_text(words->summary, "its mapped file %s is shorter than the mapping", file_name(crash));
	add_text(words->reading,
		 "The access is %s into the file, which is now %s long: it was truncated, or never "
		 "that long. ",
		 BYTES(crash->around.file_offset), BYTES(crash->around.file_size));
	set_text(words->advice, "Replace a mapped file by renaming a new one over it, never in "
				"place, and size a file before mapping it.");
}

static void describe_no_backing(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;

	if (crash->around.backing == BACKING_HUGE_PAGES) {
		add_text(words->summary, "no huge page was to be had for memory that it had mapped");
		add_text(words->reading, "The pool is empty or a hugetlb cgroup limit was reached; /dev/shm "
					 "has no part in it. ");
		set_text(words->advice, "Raise vm.nr_hugepages or the cgroup's hugetlb limit, or turn huge "
					"pages off in the program.");
	} else if (crash->around.backing == BACKING_TMPFS) {
		add_text(words->summary, "the tmpfs that holds %s is full, at %s", file_name(crash),
			 BYTES(crash->around.tmpfs_size));
		set_text(words->advice, "Enlarge that tmpfs (size= when mounting, --shm-size in Docker), or "
					"free space on it.");
	} else {
		add_text(words->summary, "the disk that holds %s is full", file_name(crash));
		set_text(words->advice, "Free space there, and fallocate the file before mapping it so that "
					"this is an error and not a crash.");
	}
	add_text(words->reading,
		 "A mapping gets its pages when they are first touched, so mmap itself succeeded. ");
}

static void describe_hardware_error(const struct finding *finding, struct words *words)
{
	add_text(words->summary, "a hardware memory error destroyed one of its pages");
	add_text(words->reading,
		 finding->crash.code == BUS_MCEERR_AO
			 ? "It had asked to be told early, so the stack shows only where it happened to be. "
			 : "The code that used the page is innocent. ");
	add_text(words->reading, "The kernel has taken the page out of use. ");
	set_text(words->advice, "Restart it, and find the failing RAM in the kernel log or with ras-mc-ctl "
				"--errors; in a virtual machine, ask the host's owner.");
}

static void describe_vsyscall(const struct finding *finding, struct words *words)
{
	bool reads = finding->crash.access == ACCESS_READ;

	add_text(words->summary, "it %s the legacy vsyscall page, which this kernel does not allow",
		 reads ? "read" : "called");
	add_text(words->reading,
		 reads ? "Old tools that instrument binaries do that. "
		       : "Programs with glibc 2.13 or older do that, as in CentOS 6 and Debian 7 images. ");
	set_text(words->advice, "Use a newer build or base image, or boot the host with vsyscall=%s.",
		 reads ? "emulate" : "xonly");
}

static void describe_failed_exec(const struct crash_evidence *crash, struct words *words)
{
	add_text(words->summary, "execve failed%s%s when the old program was gone already",
		 crash->exec_error ? " with " : "", crash->exec_error ? errno_name(crash->exec_error) : "");
	add_text(words->reading,
		 "The kernel had nothing to return to, and sent SIGSEGV. Nothing faulted, and "
		 "the new program never ran. ");
	set_text(words->advice, "Check that the program and its loader are whole, and that they fit under "
				"ulimit -v, ulimit -d and the commit limit.");
}

static void describe_unknown(const struct finding *finding, struct words *words)
{
	const struct crash_evidence *crash = &finding->crash;

	set_text(words->advice, "Open a core dump in gdb, or %s.", USE_A_SANITIZER);
	if (crash->in_exec) {
		describe_failed_exec(crash, words);
		return;
	}
	if (crash->misaligned) {
		add_text(words->summary, "an instruction needed an aligned address, and %s is not",
			 ADDRESS(crash->pointer));
		set_text(words->advice, "Align the data, or use an unaligned load or store.");
		return;
	}
	if (crash->code == SI_TIMER) {
		add_text(words->summary, "one of its own timers sent it %s; nothing faulted",
			 signal_name(crash->signal).text);
		set_text(words->advice,
			 "Find the timer_create call that asks for that signal; it may be a watchdog.");
		return;
	}
	if (crash->raised) {
		add_text(words->summary, "it sent itself %s; nothing faulted",
			 signal_name(crash->signal).text);
		set_text(words->advice, "Read what the program printed before it did so.");
		return;
	}
	add_text(words->summary, "%s, for a reason that memtrace cannot tell",
		 signal_name(crash->signal).text);
	if (crash->signal == SIGBUS && crash->around.backing != BACKING_NONE)
		add_text(words->reading, "Ruled out: a truncated file and a full filesystem. An I/O error, a "
					 "quota or a file that was being rewritten remain. ");
	else if (crash->has_address)
		add_text(words->reading, "Ruled out: a null pointer, a failed call's result, a stack "
					 "overflow and a protection fault. ");
	else if (crash->signal == SIGSEGV || crash->signal == SIGBUS)
		add_text(words->reading, "No address was reported. ");
	else
		add_text(words->reading, "It is no memory fault, and no call had just failed at a limit. ");
}

void describe_bad_access(struct finding *finding, struct words *words)
{
	static void (*const by_cause[CAUSE_COUNT])(const struct finding *, struct words *) = {
		[CAUSE_USE_AFTER_UNMAP] = describe_use_after_unmap,
		[CAUSE_STACK_OVERFLOW] = describe_stack_overflow,
		[CAUSE_PROTECTION] = describe_protection,
		[CAUSE_OUT_OF_BOUNDS] = describe_out_of_bounds,
		[CAUSE_WILD_POINTER] = describe_wild_pointer,
		[CAUSE_FILE_TRUNCATED] = describe_truncation,
		[CAUSE_NO_BACKING] = describe_no_backing,
		[CAUSE_HARDWARE_ERROR] = describe_hardware_error,
		[CAUSE_VSYSCALL] = describe_vsyscall,
	};

	(by_cause[finding->cause] ?: describe_unknown)(finding, words);
	if (finding->crash.at_edge)
		add_text(
			words->reading,
			"The address is right beside other memory, so an overrun of that is also possible. ");
}
