/* What happened, for failed calls and for limits that are near. */
#include "user/words/limit/limit.h"

#include <sys/mman.h>

#include "user/model/space/calls.h"
#include "user/words/refusal/refusal.h"

bool is_map_32bit(const struct limit_evidence *evidence)
{
	return evidence->window_end == 2 * GIB;
}

static const char *window_name(const struct limit_evidence *evidence)
{
	if (is_map_32bit(evidence))
		return "MAP_32BIT address space";
	return evidence->window_end <= 4 * GIB ? "32-bit address space" : "address space";
}

bool cannot_grow_in_place(const struct call_request *request)
{
	return request->call == CALL_MREMAP && request->error == ENOMEM && !(request->flags & MREMAP_MAYMOVE);
}

bool forbids_only_brk(const struct finding *limit)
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
