/* How to read a failed call or a limit that is near, and what to do about it. */
#include <sys/mman.h>

#include "user/model/space/calls.h"
#include "user/words/limit/limit.h"
#include "user/words/refusal/refusal.h"

/* From this share of what is mapped, doing without the arenas would help. */
#define NOTABLE_ARENAS_PERCENT 20

static void describe_corrupt_size(const struct finding *limit, struct words *words)
{
	uint64_t below_zero = limit->limit.below_zero;

	add_text(words->reading, "No memory ran out. The size is %s", ADDRESS(limit->limit.requested));
	if (below_zero && below_zero < 4 * GIB)
		add_text(words->reading, ", which is -%s as a signed number", COUNT(below_zero));
	add_text(words->reading, ". ");
	set_text(words->advice,
		 "Check how the program computes this size: look for a negative number cast to "
		 "size_t, an overflow, or a value that was never set.");
}

static void read_overcommit(const struct limit_evidence *evidence, struct words *words)
{
	const struct call_request *request = &evidence->request;

	if (request->call == CALL_MMAP && request->flags & MAP_SHARED)
		add_text(words->reading, "MAP_SHARED with MAP_ANONYMOUS counts in full, touched or not. ");
	else if (request->call == CALL_MMAP)
		add_text(words->reading, "PROT_WRITE with MAP_PRIVATE counts in full, touched or not%s. ",
			 request->flags & MAP_ANONYMOUS ? "" : ", even for a file");
	if (evidence->overcommit_mode == OVERCOMMIT_STRICT)
		add_text(words->reading, "In strict mode all processes share one commit limit. ");
	else
		add_text(words->reading, "One request may not exceed RAM plus swap. ");
}

static void read_limit(const struct finding *limit, const struct site *holder, struct words *words)
{
	const struct limit_evidence *evidence = &limit->limit;
	const struct call_request *request = &evidence->request;

	if (limit->cause == CAUSE_RLIMIT_AS && request->call == CALL_MMAP && !request->prot)
		add_text(words->reading,
			 "The call only reserved addresses (PROT_NONE) and needed no RAM, but this "
			 "limit counts reservations too. ");
	if (limit->cause == CAUSE_RLIMIT_MEMLOCK && request->call == CALL_MLOCKALL)
		add_text(words->reading, "mlockall counts all that is mapped, touched or not. ");
	if (limit->cause == CAUSE_RLIMIT_DATA && request->call != CALL_NONE &&
	    evidence->used > evidence->limit)
		add_text(words->reading,
			 "The call that failed is innocent: the process was over the limit already, "
			 "as it can be after MAP_FIXED over a reservation. ");
	if (limit->cause == CAUSE_MAP_COUNT && request->call != CALL_NONE && request->call != CALL_MMAP &&
	    request->call != CALL_BRK && request->call != CALL_MREMAP && request->call != CALL_SHMAT)
		add_text(words->reading, "%s on part of a mapping splits it, and each piece counts. ",
			 call_name(request->call));
	if (limit->cause == CAUSE_OVERCOMMIT)
		read_overcommit(evidence, words);
	if (limit->cause == CAUSE_UNKNOWN && request->error == ENOMEM && !cannot_grow_in_place(request) &&
	    !evidence->cannot_populate && request->call < CALL_COUNT)
		add_text(words->reading,
			 "Ruled out: address space, vm.max_map_count, resource limits and overcommit. ");
	if (holder && holder->grew_heap && limit->cause != CAUSE_MAP_COUNT &&
	    evidence->requested <= evidence->used)
		add_text(words->reading,
			 "A heap reuses blocks without a system call, so the code that grew it "
			 "may be innocent. ");
}

/* What to do about the limit, for the causes where something can be done about the code instead. */
static const char *way_around(const struct finding *limit)
{
	if (limit->cause == CAUSE_RLIMIT_AS)
		return "raise ulimit -v (LimitAS= in systemd); to cap RAM, use a cgroup's memory.max";
	if (limit->cause == CAUSE_RLIMIT_DATA)
		return "raise ulimit -d (LimitDATA= in systemd)";
	if (limit->cause != CAUSE_ADDRESS_SPACE)
		return NULL;
	if (is_map_32bit(&limit->limit))
		return "do without MAP_32BIT; more RAM will not help";
	return limit->limit.window_end <= 4 * GIB ? "run a 64-bit build; more RAM will not help"
						  : "reserve smaller ranges; more RAM will not help";
}

static const char *fixed_advice(const struct finding *limit)
{
	static const char *const by_cause[CAUSE_COUNT] = {
		[CAUSE_FRAGMENTATION] = "Reserve the large range at start-up, map it in smaller pieces, or "
					"use a 64-bit address space.",
		[CAUSE_OVERSIZE] = "Unless the program is probing, check how it computes this size: a "
				   "negative or overflowed number is the usual reason.",
		[CAUSE_RLIMIT_MEMLOCK] =
			"Raise ulimit -l (LimitMEMLOCK= in systemd, --ulimit memlock in "
			"Docker), or grant CAP_IPC_LOCK, which has no effect in a user namespace.",
		[CAUSE_OVERCOMMIT] = "Ask for less, or if most of it stays untouched use MAP_NORESERVE or "
				     "vm.overcommit_memory=1.",
		[CAUSE_HUGETLB] = "Raise vm.nr_hugepages, or fall back to ordinary pages.",
		[CAUSE_UNMAPPED_RANGE] = "Unless the program is probing, stop it from using this range after "
					 "part of it is unmapped.",
		[CAUSE_HEAP_BLOCKED] = "Place that mapping elsewhere, or fall back to mmap when brk fails, "
				       "as glibc's malloc does.",
	};
	const struct call_request *request = &limit->limit.request;

	if (limit->cause == CAUSE_OVERCOMMIT && limit->limit.overcommit_mode == OVERCOMMIT_STRICT)
		return "Raise vm.overcommit_ratio, add swap, or set vm.overcommit_memory=0.";
	if (limit->cause == CAUSE_OVERCOMMIT && request->call == CALL_MMAP &&
	    !(request->flags & MAP_ANONYMOUS))
		return "Map the file read-only, with MAP_SHARED or with MAP_NORESERVE, or set "
		       "vm.overcommit_memory=1.";
	if (limit->cause == CAUSE_OVERCOMMIT && request->call == CALL_SHMGET)
		return "Ask for less, or if most of it stays untouched use SHM_NORESERVE or "
		       "vm.overcommit_memory=1.";
	if (by_cause[limit->cause])
		return by_cause[limit->cause];
	if (limit->limit.cannot_populate)
		return request->error == ENOMEM
			       ? "Lock only the pages that can be read, or use mlock2 with MLOCK_ONFAULT; a "
				 "higher ulimit -l will not help."
			       : "Lock less, or give it more RAM; a higher ulimit -l will not help.";
	if (request->call >= CALL_COUNT)
		return request->error == ENOMEM ? "Compare Committed_AS with CommitLimit in /proc/meminfo, "
						  "and look in dmesg for a page allocation failure."
						: "Correct the call, and check its result.";
	if (cannot_grow_in_place(request))
		return "Pass MREMAP_MAYMOVE, unless the program has a fallback.";
	if (request->error == ENOMEM)
		return "Look for a refusal by the file's driver, a seccomp filter or a security module.";
	return "Correct the call, and compare its result with MAP_FAILED before using it.";
}

const struct site *notable_arenas(const struct sites *sites)
{
	for_each_site(site, sites)
		if (site->arenas && percent(site->bytes, sites->total_bytes) >= NOTABLE_ARENAS_PERCENT)
			return site;
	return NULL;
}

/* Returns whether they are the cause: no code that can be changed holds more. */
static bool advise_on_arenas(const struct finding *limit, struct finding *told, const char *otherwise)
{
	const struct site *arenas = notable_arenas(&told->sites);
	struct words *words = &told->words;

	if (!arenas || limit->limit.requested > limit->limit.used)
		return false;

	bool are_cause = !main_keeper(told) || main_keeper(told)->bytes < arenas->bytes;

	for (const struct site *bigger = told->sites.site; bigger < arenas; bigger++)
		are_cause &= bigger->stack && !bigger->grew_heap && !site_can_be_changed(bigger);
	add_text(words->reading,
		 "glibc's malloc reserves addresses for an arena for each thread, up to 8 a core. They take "
		 "no RAM, but count here%s. ",
		 are_cause ? "" : "; MALLOC_ARENA_MAX=2 would spare most of them");
	if (!are_cause)
		return false;
	add_text(words->summary, "; malloc's per-thread arenas reserve %s of it", BYTES(arenas->bytes));
	set_text(words->advice, "Set MALLOC_ARENA_MAX=2 in its environment, or %s.", otherwise);
	return true;
}

static const char *profiler_for(const struct stack *stack)
{
	if (backtrace_has_function(stack, "runtime.mallocgc"))
		return "Go's pprof";
	return stack_runtime(stack) == RUNTIME_PYTHON ? "memray" : "heaptrack";
}

void describe_limit_advice(const struct finding *limit, struct finding *told)
{
	struct words *words = &told->words;
	const struct limit_evidence *evidence = &limit->limit;
	const struct site *holder = dominant_site(&told->sites);
	const char *otherwise = way_around(limit);
	const struct site *keeper = main_keeper(told);

	if (has_corrupt_size(limit)) {
		describe_corrupt_size(limit, words);
		return;
	}
	if (refusal_words_of(limit)) {
		refusal_words_of(limit)->advise(limit, told);
		return;
	}
	if (limit->cause == CAUSE_GPU_MEMORY) {
		advise_on_full_card(limit, told);
		return;
	}
	if (forbids_only_brk(limit)) {
		set_text(words->advice,
			 "Fall back to mmap when brk fails, as glibc's malloc does, or raise ulimit -Sd.");
		return;
	}
	if (otherwise && advise_on_arenas(limit, told, otherwise))
		return;
	/* Where the holder is a block's own, it says the same, and exactly. */
	if (otherwise && (!keeper || keeper->basis != BASIS_MAPPING) && advise_on_keeper(told, otherwise)) {
		read_limit(limit, NULL, words);
		return;
	}
	read_limit(limit, holder, words);
	/* When one request dwarfs what is held, the holders are not the problem. */
	if (evidence->requested > evidence->used && limit->cause != CAUSE_MAP_COUNT)
		holder = NULL;
	if (limit->cause == CAUSE_MAP_COUNT)
		set_text(words->advice,
			 "Raise the limit (sysctl vm.max_map_count=%llu), or have %s make fewer mappings.",
			 (unsigned long long)larger(1048576, smaller(4 * evidence->limit, INT32_MAX)),
			 site_can_be_changed(holder) ? SITE_NAME(holder) : "the program");
	else if (!otherwise)
		set_text(words->advice, "%s", fixed_advice(limit));
	else if (holder && holder->grew_heap)
		set_text(words->advice,
			 "Find what keeps the heap's blocks with a heap profiler such as %s, or %s.",
			 profiler_for(holder->stack), otherwise);
	else if (site_can_be_changed(holder))
		set_text(words->advice, "Release what %s maps, or %s.", SITE_NAME(holder), otherwise);
	else
		set_text(words->advice, "Map less, or %s.", otherwise);
}
