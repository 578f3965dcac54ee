/* Words for a stack overflow. Each kind of stack has its size set in another place. */
#include "user/words/parts.h"

static void describe_refused_growth(const struct crash_evidence *crash, struct words *words)
{
	add_text(words->summary, "its stack could not grow past %s: ", BYTES(crash->stack_bytes));
	if (crash->stack_limit == STACK_AT_RLIMIT_MEMLOCK) {
		add_text(words->summary, "over its locked-memory limit of %s (RLIMIT_MEMLOCK, ulimit -l)",
			 BYTES(crash->around.rlimit_memlock));
		add_text(words->reading, "The stack is locked, as after mlockall, so each new page counts. ");
		set_text(words->advice, "Raise ulimit -l (LimitMEMLOCK= in systemd), grant CAP_IPC_LOCK, or "
					"lock less.");
	} else {
		add_text(words->summary,
			 "the kernel would promise no more memory (vm.overcommit_memory is 2)");
		add_text(words->reading, "In strict mode all processes share one commit limit. ");
		set_text(words->advice,
			 "Raise vm.overcommit_ratio, add swap, or set vm.overcommit_memory=0.");
	}
	add_text(words->reading, "The stack is under its own limit, so ulimit -s will not help. ");
}

static void read_main_stack(const struct crash_evidence *crash, struct words *words)
{
	if (crash->stack_limit == STACK_AT_RLIMIT_STACK) {
		add_text(words->reading, "It needed at least %s, which is past RLIMIT_STACK. ",
			 BYTES(crash->around.stack.end - crash->address));
		set_text(words->advice,
			 "Recurse less and keep large arrays off the stack, or raise ulimit -s.");
	} else if (crash->stack_limit == STACK_AT_RLIMIT_AS) {
		add_text(words->reading,
			 "It is under its own limit, but could not grow: the process is at RLIMIT_AS. ");
		set_text(words->advice, "Map less, or raise ulimit -v.");
	} else if (crash->stack_limit == STACK_AT_NEIGHBOUR) {
		add_text(words->reading,
			 "It is under RLIMIT_STACK, but a guard or another mapping lies below it. ");
		set_text(words->advice, "Recurse less, or raise the runtime's own stack size.");
	} else {
		add_text(words->reading,
			 "It is under its resource limits, but the kernel would not let it grow by %s. ",
			 BYTES(crash->around.stack.start - crash->address));
		set_text(words->advice,
			 "Keep large arrays off the stack, and check the size of any that varies.");
	}
}

void describe_stack_overflow(const struct finding *finding, struct words *words)
{
	static const char *const owners[] = {
		[STACK_KIND_UNKNOWN] = "this thread's",	     [STACK_OF_MAIN_THREAD] = "the main thread's",
		[STACK_OF_THREAD] = "this thread's",	     [STACK_OF_COROUTINE] = "a coroutine's",
		[STACK_OF_SIGNALS] = "its signal handlers'",
	};
	const struct crash_evidence *crash = &finding->crash;
	uint64_t size =
		crash->stack_limit == STACK_AT_RLIMIT_STACK ? crash->around.rlimit_stack : crash->stack_bytes;

	if (crash->stack_limit == STACK_AT_RLIMIT_MEMLOCK || crash->stack_limit == STACK_AT_OVERCOMMIT) {
		describe_refused_growth(crash, words);
		return;
	}
	add_text(words->summary, "stack overflow: %s stack%s%s is used up", owners[crash->stack_kind],
		 size ? " of " : "", size ? BYTES(size) : "");
	if (crash->stack_kind == STACK_OF_MAIN_THREAD) {
		read_main_stack(crash, words);
	} else if (crash->stack_kind == STACK_OF_COROUTINE) {
		add_text(words->reading,
			 "The program made this stack itself and switched to it, so no setting "
			 "for threads changes its size. ");
		set_text(words->advice, "Recurse less, or have %s make the coroutine's stack larger.",
			 caller_of(finding->origins[DEED_MAPPED], "the program").text);
	} else if (crash->stack_kind == STACK_OF_SIGNALS) {
		set_text(words->advice, "Do less in the handler, or give sigaltstack a larger stack.");
	} else {
		add_text(words->reading, "A thread's stack has a fixed size, chosen when it is created; "
					 "ulimit -s does not change one that the program chose. ");
		set_text(words->advice,
			 "Recurse less, or give the thread a larger stack (pthread_attr_setstacksize).");
	}
}
