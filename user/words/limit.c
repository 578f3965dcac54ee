/* Words for failed calls and for limits that are near. */
#include "user/words/parts.h"

#include <sys/mman.h>

#include "user/model/space/calls.h"
#include "user/words/refusal/refusal.h"

/* From this share of what is mapped, doing without the arenas would help. */
#define NOTABLE_ARENAS_PERCENT 20

static bool is_map_32bit(const struct limit_evidence *evidence)
{
	return evidence->window_end == 2 * GIB;
}

static const char *window_name(const struct limit_evidence *evidence)
{
	if (is_map_32bit(evidence))
		return "MAP_32BIT address space";
	return evidence->window_end <= 4 * GIB ? "32-bit address space" : "address space";
}

static bool cannot_grow_in_place(const struct call_request *request)
{
	return request->call == CALL_MREMAP && request->error == ENOMEM && !(request->flags & MREMAP_MAYMOVE);
}

static bool forbids_only_brk(const struct finding *limit)
{
	return limit->cause == CAUSE_RLIMIT_DATA && limit->limit.obstacles.forbids_brk &&
	       !limit->limit.has_amounts;
}

static const char *mistake(const struct limit_evidence *evidence)
{
	const struct call_request *request = &evidence->request;

	if (evidence->cannot_populate)
		return request->error == ENOMEM ? "part of the range is PROT_NONE or past the end of its "
						  "file; no memory ran out"
						: "there was not enough RAM to read the range in";
	if (cannot_grow_in_place(request))
		return "no room to grow in place, and MREMAP_MAYMOVE was not given";
	if (request->error == EINVAL && !request->length && request->call == CALL_MMAP)
		return "the length was 0, as for an empty file";
	switch (request->error) {
	case ENOMEM:
		return "ENOMEM, though none of the usual limits was reached";
	case EEXIST:
		return "the address it asked for was taken";
	case EACCES:
		return "the file was not opened for that access";
	case EBADF:
		return "the file descriptor was not open";
	case ENODEV:
		return "that kind of file cannot be mapped";
	default:
		return strerrordesc_np(request->error) ?: "an unknown error";
	}
}

bool has_corrupt_size(const struct finding *limit)
{
	return limit->kind == KIND_MAP_FAILED && limit->limit.corrupt_size;
}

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

void describe_limit_cause(const struct finding *limit, struct words *words)
{
	const struct limit_evidence *evidence = &limit->limit;

	if (has_corrupt_size(limit)) {
		add_text(words->summary, "it asked for %s, a likely corrupt size",
			 BYTES(evidence->requested));
		return;
	}
	if (refusal_words_of(limit)) {
		refusal_words_of(limit)->name_cause(limit, words);
		return;
	}
	switch (limit->cause) {
	case CAUSE_ADDRESS_SPACE:
		add_text(words->summary, "out of %s, not out of RAM", window_name(evidence));
		break;
	case CAUSE_FRAGMENTATION:
		add_text(words->summary, "its %s is too fragmented for %s in one piece",
			 window_name(evidence), BYTES(evidence->requested));
		break;
	case CAUSE_OVERSIZE:
		if (evidence->requested > evidence->limit)
			add_text(words->summary, "it asked for %s, more than the whole %s",
				 BYTES(evidence->requested), window_name(evidence));
		else
			add_text(words->summary, "it asked for a range past the end of the %s",
				 window_name(evidence));
		break;
	case CAUSE_MAP_COUNT:
		add_text(words->summary, "out of mappings (vm.max_map_count is %s), not out of RAM",
			 COUNT(evidence->limit));
		break;
	case CAUSE_RLIMIT_AS:
		add_text(words->summary,
			 "over its address-space limit of %s (RLIMIT_AS, ulimit -v), not out of RAM",
			 BYTES(evidence->limit));
		break;
	case CAUSE_RLIMIT_DATA:
		if (forbids_only_brk(limit))
			add_text(words->summary, "its soft data limit is 0 (RLIMIT_DATA, ulimit -Sd), which "
						 "forbids brk but not mmap");
		else
			add_text(words->summary,
				 "over its data limit of %s (RLIMIT_DATA, ulimit -d), not out of RAM",
				 BYTES(evidence->limit));
		break;
	case CAUSE_RLIMIT_MEMLOCK:
		add_text(words->summary, "over its locked-memory limit of %s (RLIMIT_MEMLOCK, ulimit -l)",
			 BYTES(evidence->limit));
		break;
	case CAUSE_OVERCOMMIT:
		add_text(words->summary,
			 "the kernel would not promise %s of memory (vm.overcommit_memory is %u)",
			 BYTES(evidence->requested), evidence->overcommit_mode);
		break;
	case CAUSE_HUGETLB:
		add_text(words->summary, "too few huge pages are free for %s", BYTES(evidence->requested));
		break;
	case CAUSE_UNMAPPED_RANGE:
		add_text(words->summary, "the range has a hole at %s; no memory ran out",
			 ADDRESS(evidence->hole));
		break;
	case CAUSE_HEAP_BLOCKED:
		add_text(words->summary, "a mapping at %s keeps the heap from growing",
			 ADDRESS(evidence->neighbour.start));
		break;
	case CAUSE_GPU_MEMORY:
		describe_full_card(limit, limit, words);
		break;
	default:
		add_text(words->summary, "%s", mistake(evidence));
	}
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

static const struct site *notable_arenas(const struct sites *sites)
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

static void describe_nearness(const struct finding *finding, struct words *words)
{
	const struct limit_evidence *evidence = &finding->limit;

	set_text(words->summary, "has used %u%% of ", percent(evidence->used, evidence->limit));
	if (finding->cause == CAUSE_ADDRESS_SPACE)
		add_text(words->summary, "its %s", window_name(evidence));
	else if (finding->cause == CAUSE_MAP_COUNT)
		add_text(words->summary, "the mappings that vm.max_map_count allows");
	else if (finding->cause == CAUSE_RLIMIT_AS)
		add_text(words->summary, "its address-space limit (RLIMIT_AS, ulimit -v)");
	else
		add_text(words->summary, "its data limit (RLIMIT_DATA, ulimit -d)");
}

void describe_time_left(const struct limit_evidence *evidence, struct words *words)
{
	if (evidence->has_time_left && evidence->time_left_ns)
		add_text(words->summary, "; at this rate the rest lasts %s",
			 DURATION(evidence->time_left_ns));
}

static void describe_limit(struct finding *finding, struct words *words)
{
	if (finding->cause == CAUSE_CGROUP_MEMORY) {
		describe_filling_cgroup(finding, words);
		return;
	}
	if (finding->cause == CAUSE_RUNTIME_HEAP) {
		describe_filling_heap(finding, words);
		return;
	}
	if (finding->kind == KIND_NEAR_LIMIT) {
		describe_nearness(finding, words);
		describe_time_left(&finding->limit, words);
	} else {
		set_text(words->summary, "failed to %s: ",
			 finding->cause == CAUSE_GPU_MEMORY ? "get memory"
							    : call_name(finding->limit.request.call));
		describe_limit_cause(finding, words);
	}
	describe_limit_advice(finding, finding);
}

static void add_usage(struct sheet *sheet, const struct finding *finding, const struct finding *death)
{
	const struct limit_evidence *limit = &finding->limit;
	uint64_t at_death = used_at_death(finding, death);
	char row[256];

	if (!limit->has_amounts || finding->cause == CAUSE_OVERSIZE || has_corrupt_size(finding))
		return;
	if (finding->cause == CAUSE_OVERCOMMIT) {
		add_commit_row(sheet, finding);
		return;
	}
	if (finding->cause == CAUSE_MAP_COUNT)
		set_text(row, "%s of %s mappings", COUNT(limit->used), COUNT(limit->limit));
	else if (at_death)
		set_text(row, "%s of %s at the end; at the failed call %s", BYTES(at_death),
			 BYTES(limit->limit), BYTES(limit->used));
	else
		set_text(row, "%s of %s", BYTES(limit->used), BYTES(limit->limit));
	if (finding->cause == CAUSE_HUGETLB)
		add_text(row, " on the whole machine");
	else
		add_text(row, ", %s resident", BYTES(limit->usage.resident));
	if (limit->has_gap)
		add_text(row, "; largest free gap %s", BYTES(limit->largest_gap));
	if (finding->cause == CAUSE_FRAGMENTATION)
		add_text(row, ", %s free in all", BYTES(limit->free));
	sheet_row(sheet, "Used", "%s", row);
}

/* `death` is NULL for a failure on its own. */
static void add_failure(struct sheet *sheet, const struct finding *failure, const struct finding *death)
{
	const struct limit_evidence *limit = &failure->limit;
	char row[256];

	set_text(row, "%s", call_name(limit->request.call));
	if (limit->requested || limit->request.call < CALL_COUNT)
		add_text(row, " %s", BYTES(limit->requested));
	add_text(row, ", %s",
		 limit->gpu_status		   ? limit->gpu_status
		 : limit->request.call == CALL_BRK ? "refused"
						   : errno_name(limit->request.error));
	if (failure->count > 1)
		add_text(row, ", %s times", COUNT(failure->count));
	if (death && death->crash.has_cause)
		add_text(row, ", %s%s before the %s", failure->count > 1 ? "the last " : "",
			 DURATION(death->crash.since_failure_ns),
			 death->cause == CAUSE_GAVE_UP ? "exit" : "crash");
	sheet_row(sheet, "Failed", "%s", row);
	if (failure->stack)
		sheet_row(sheet, "", "in %s", backtrace_line(failure->stack, SIZE_MAX, false).text);
	if (failure->cause == CAUSE_HEAP_BLOCKED)
		sheet_row(sheet, "Blocker", "%s of %s at %s",
			  BYTES(limit->neighbour.end - limit->neighbour.start),
			  limit->neighbour.name[0] ? mapped_file_title(limit->neighbour.name)
						   : "anonymous memory",
			  ADDRESS(limit->neighbour.start));
	sheet_deed(sheet, "Mapped", &failure->deeds[DEED_MAPPED]);
	sheet_deed(sheet, "Unmapped", &failure->deeds[DEED_FREED]);
}

/* Who grew a heap says nothing once it is known who keeps it. */
static void add_holder_rows(struct sheet *sheet, const struct finding *told)
{
	const struct sites *keepers = &told->keepers.sites;

	if ((keepers->count && keepers->site->basis == BASIS_MAPPING) || !add_heap_rows(sheet, told))
		sheet_sites(sheet, &told->sites);
	else if (notable_arenas(&told->sites))
		sheet_site(sheet, holders_label(&told->sites), &told->sites, notable_arenas(&told->sites));
}

/* When one request dwarfs what is held, they are beside the point. */
static bool holders_matter(const struct finding *limit)
{
	if (limit->cause == CAUSE_MAP_COUNT || limit->cause == CAUSE_GPU_MEMORY ||
	    limit->limit.request.call == CALL_FORK)
		return true;
	return !forbids_only_brk(limit) && limit->limit.requested / 4 <= limit->limit.used;
}

void add_limit_rows(struct sheet *sheet, const struct finding *limit, const struct finding *death,
		    bool foretold)
{
	const struct refusal_words *refusal = refusal_words_of(limit);

	if (!refusal)
		add_usage(sheet, limit, death);
	else if (refusal->add_rows)
		refusal->add_rows(sheet, limit);
	if (limit->cause == CAUSE_GPU_MEMORY && add_full_card_rows(sheet, death ?: limit))
		foretold = true;
	if (!foretold && holders_matter(limit))
		add_holder_rows(sheet, death ?: limit);
	if (limit->kind == KIND_MAP_FAILED)
		add_failure(sheet, limit, death);
	else if (!limit->sites.count && limit->stack)
		sheet_row(sheet, "Last call", "%s", backtrace_line(limit->stack, SIZE_MAX, false).text);
}

static void add_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	if (finding->cause == CAUSE_CGROUP_MEMORY)
		add_filling_cgroup_rows(sheet, finding);
	else if (finding->cause == CAUSE_RUNTIME_HEAP)
		add_filling_heap_rows(sheet, finding);
	else
		add_limit_rows(sheet, finding, NULL, foretold);
}

const struct kind_words limit_words = {describe_limit, add_rows};
