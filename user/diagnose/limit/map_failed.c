/*
 * Repeats the kernel's own checks, in its order, on the counters that the probe copied. The first
 * check to fail is the cause, and it is certain only if no other fails too.
 */
#include "user/diagnose/limit/limit.h"

#include <sys/mman.h>

#include "user/model/space/calls.h"

#define OVERCOMMIT_GUESS 0
#define OVERCOMMIT_STRICT 2

/* The kernel keeps this much free below a stack. */
#define STACK_GUARD_GAP MIB

/* Other threads run between the refusal and the probe. A second pass allows for what they freed. */
#define LENIENT_PERCENT 2
#define LENIENT_MAPPINGS 32

/* A request this much smaller than its window should fit; not to is more than a probe's bad luck. */
#define SMALL_REQUEST_SHARE 16

/* No machine has this much, and a pointer that is taken for a size is more. */
#define ABSURD_SIZE (32 * 1024 * GIB)

struct checks {
	const struct failure_event *failure;
	const struct call_request *request;
	const struct usage *usage;
	const struct machine *machine;
	struct finding *finding;
	bool lenient;
	unsigned failed;
};

static void fails(struct checks *checks, enum cause cause, uint64_t used, uint64_t limit)
{
	struct limit_evidence *evidence = &checks->finding->limit;

	if (checks->finding->cause == cause || checks->failed++)
		return;
	checks->finding->cause = cause;
	evidence->has_amounts = limit != UNLIMITED;
	evidence->used = used;
	evidence->limit = limit;
}

static void fails_without_amounts(struct checks *checks, enum cause cause)
{
	fails(checks, cause, 0, UNLIMITED);
}

static bool exceeds(const struct checks *checks, uint64_t used, uint64_t more, uint64_t limit)
{
	uint64_t slack = checks->lenient ? limit / 100 * LENIENT_PERCENT : 0;

	return limit != UNLIMITED && add_capped(add_capped(used, more), slack) > (limit & ~(PAGE_BYTES - 1));
}

/* `spare` is how many mappings short of the limit this call already fails; -1 for only past it. */
static void check_map_count(struct checks *checks, int spare)
{
	const struct usage *usage = checks->usage;

	if ((int64_t)usage->mappings + spare + (checks->lenient ? LENIENT_MAPPINGS : 0) >=
	    usage->max_mappings)
		fails(checks, CAUSE_MAP_COUNT, usage->mappings, usage->max_mappings);
}

static void check_split(struct checks *checks)
{
	if (checks->failure->range.cuts || checks->lenient)
		check_map_count(checks, 0);
}

static void check_hole(struct checks *checks)
{
	const struct survey *range = &checks->failure->range;

	/* The end can wrap round, and then nothing was surveyed. */
	if (range->first_hole < range->high || range->high < range->low) {
		fails_without_amounts(checks, CAUSE_UNMAPPED_RANGE);
		checks->finding->limit.hole = range->high < range->low ? range->low : range->first_hole;
	}
}

static bool check_oversize(struct checks *checks, uint64_t address, uint64_t length)
{
	const struct survey *window = &checks->failure->window;
	uint64_t used = window->complete ? window->mapped : checks->usage->virtual;
	bool oversize =
		address ? add_capped(address, length) > window->high : length > window->high - window->low;

	if (oversize)
		fails(checks, CAUSE_OVERSIZE, smaller(used, window->high - window->low),
		      window->high - window->low);
	return oversize;
}

static void check_room(struct checks *checks, uint64_t length)
{
	const struct survey *window = &checks->failure->window;
	struct limit_evidence *evidence = &checks->finding->limit;
	bool whole_space = window->high == checks->usage->address_space;
	uint64_t size = window->high - window->low;
	uint64_t used = window->complete ? window->mapped : whole_space ? checks->usage->virtual : 0;
	bool too_little = add_capped(used, length) > size;

	if (check_oversize(checks, 0, length))
		return;
	if (window->complete) {
		/* A gap that is long enough can be useless: by alignment for huge pages, and with MAP_32BIT
		 * because each search starts at a random place in the window's first 32 MiB. */
		uint64_t slack = 2 * MIB + (window->low == GIB ? 32 * MIB : 0);

		if (window->largest_gap >= length + (checks->lenient ? slack : 0))
			return;
		evidence->has_gap = true;
		evidence->largest_gap = window->largest_gap;
	} else if (!too_little && !(checks->lenient && window->mapped && window->largest_gap < length)) {
		return;
	}
	fails(checks,
	      too_little || percent(used, size) >= USED_UP_PERCENT ? CAUSE_ADDRESS_SPACE
								   : CAUSE_FRAGMENTATION,
	      used, size);
}

static void check_rlimit_data(struct checks *checks, uint64_t growth)
{
	if (exceeds(checks, checks->usage->data, growth, checks->usage->rlimit_data))
		fails(checks, CAUSE_RLIMIT_DATA, checks->usage->data, checks->usage->rlimit_data);
}

static void check_rlimits(struct checks *checks, uint64_t growth, uint64_t flags)
{
	uint64_t used = larger(checks->usage->virtual, checks->lenient ? checks->failure->peak_virtual : 0);

	if (exceeds(checks, used, growth, checks->usage->rlimit_as))
		fails(checks, CAUSE_RLIMIT_AS, checks->usage->virtual, checks->usage->rlimit_as);
	if (is_data(flags))
		check_rlimit_data(checks, growth);
}

static void check_memlock(struct checks *checks, uint64_t growth)
{
	const struct usage *usage = checks->usage;

	if (!checks->failure->may_lock &&
	    (!usage->rlimit_memlock || exceeds(checks, usage->locked, growth, usage->rlimit_memlock)))
		fails(checks, CAUSE_RLIMIT_MEMLOCK, usage->locked, usage->rlimit_memlock);
}

static void check_commit(struct checks *checks, uint64_t growth)
{
	const struct machine *machine = checks->machine;
	uint64_t committed = checks->failure->committed ?: machine->committed;
	uint64_t reserved =
		machine->admin_reserve + smaller(checks->usage->virtual / 32, machine->user_reserve);

	if (!growth)
		return;
	if (machine->overcommit_mode == OVERCOMMIT_GUESS && machine->ram_and_swap &&
	    growth > machine->ram_and_swap)
		fails(checks, CAUSE_OVERCOMMIT, 0, machine->ram_and_swap);
	if (machine->overcommit_mode != OVERCOMMIT_STRICT)
		return;
	/* Unless the probe copied the total, it was read later, perhaps after the process had gone. */
	if (checks->lenient && !checks->failure->committed)
		committed += checks->usage->data;
	if (exceeds(checks, committed + reserved, growth, machine->commit_limit))
		fails(checks, CAUSE_OVERCOMMIT, committed, machine->commit_limit);
}

/* Reserving huge pages comes last, and has limits that are not read here: surplus pages, cgroups. */
static void check_huge_pages(struct checks *checks, uint64_t length)
{
	const struct machine *machine = checks->machine;
	unsigned shift = checks->request->flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;
	bool default_size = !shift || 1ULL << shift == machine->huge_page_size;

	if (default_size && length > machine->huge_available)
		fails(checks, CAUSE_HUGETLB, subtract_capped(machine->huge_pool, machine->huge_available),
		      machine->huge_pool);
	else if (checks->lenient && !checks->failed)
		fails_without_amounts(checks, CAUSE_HUGETLB);
}

static bool is_committed(const struct checks *checks, uint64_t flags)
{
	bool shared_anonymous = flags & VM_SHARED && !(flags & REGION_FILE);

	if (flags & VM_NORESERVE && checks->machine->overcommit_mode != OVERCOMMIT_STRICT)
		return false;
	return shared_anonymous || (flags & (VM_WRITE | VM_SHARED)) == VM_WRITE;
}

static bool request_places_itself(const struct call_request *request)
{
	if (request->call == CALL_SHMAT)
		return request->address;
	return request->flags &
	       (request->call == CALL_MREMAP ? MREMAP_FIXED : MAP_FIXED | MAP_FIXED_NOREPLACE);
}

/* mmap and shmat. */
static void check_new_mapping(struct checks *checks, uint64_t length, uint64_t flags)
{
	const struct call_request *request = checks->request;
	bool fixed = request_places_itself(request);

	if (request->error == EAGAIN || request->error == EPERM) {
		if (flags & VM_LOCKED || checks->failure->locks_future)
			check_memlock(checks, length);
		return;
	}
	if (request->error != ENOMEM)
		return;
	check_map_count(checks, -1);
	if (fixed)
		(void)check_oversize(checks, request->address, length);
	else
		check_room(checks, length);
	check_rlimits(checks, subtract_capped(length, checks->failure->range.mapped), flags);
	if (fixed)
		check_split(checks);
	if (flags & VM_HUGETLB || checks->failure->huge_file)
		check_huge_pages(checks, length);
	else if (is_committed(checks, flags))
		check_commit(checks, length);
}

static void check_mremap(struct checks *checks, uint64_t length)
{
	const struct call_request *request = checks->request;
	uint64_t flags = checks->failure->area.vm_flags;
	uint64_t growth = request->flags & MREMAP_DONTUNMAP
				  ? length
				  : subtract_capped(length, page_up(request->old_length));

	if (request->error == EFAULT)
		check_hole(checks);
	if (request->error == EAGAIN && flags & VM_LOCKED)
		check_memlock(checks, growth);
	/* Newer kernels call a size past the address space invalid, where older ones found no room. */
	if (request->error == EINVAL)
		(void)check_oversize(checks, 0, length);
	if (request->error != ENOMEM)
		return;
	if (request->flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))
		check_map_count(checks, 5);
	if (!growth) {
		check_split(checks);
		return;
	}
	check_rlimits(checks, growth, flags);
	if (flags & VM_ACCOUNT)
		check_commit(checks, growth);
	if (request->flags & MREMAP_MAYMOVE) {
		if (!request_places_itself(request))
			check_room(checks, length);
		check_map_count(checks, 3);
	}
}

static void check_brk(struct checks *checks)
{
	const struct failure_event *failure = checks->failure;
	const struct call_request *request = checks->request;
	const struct area *next = &failure->area;
	uint64_t end = page_up(add_capped(request->address, request->length));
	uint64_t growth = subtract_capped(end, page_up(request->address));
	uint64_t next_start =
		subtract_capped(next->start, next->vm_flags & VM_GROWSDOWN ? STACK_GUARD_GAP : 0);

	if (add_capped(failure->heap_and_data, request->length) > checks->usage->rlimit_data)
		fails(checks, CAUSE_RLIMIT_DATA, checks->usage->data, checks->usage->rlimit_data);
	if (check_oversize(checks, request->address, growth))
		return;
	if (failure->locks_future)
		check_memlock(checks, growth);
	if (next->end && end + PAGE_BYTES > next_start) {
		fails_without_amounts(checks, CAUSE_HEAP_BLOCKED);
		checks->finding->limit.neighbour = area_named(next);
	}
	check_rlimits(checks, growth, VM_READ | VM_WRITE);
	check_map_count(checks, -1);
	check_commit(checks, growth);
}

/* The calls that go through a range mapping by mapping, and stop at a hole. */
static void check_range_call(struct checks *checks)
{
	const struct survey *range = &checks->failure->range;
	const struct call_request *request = checks->request;

	if (request->call == CALL_MLOCK)
		check_memlock(checks, subtract_capped(range->high - range->low, range->locked));
	/* madvise reports a failed split as EAGAIN in 6.1, and as ENOMEM in 5.10. */
	if (request->call == CALL_MADVISE && request->error == EAGAIN)
		check_split(checks);
	if (request->error != ENOMEM)
		return;
	if (range->first_hole == range->low)
		check_hole(checks);
	if (request->call == CALL_MPROTECT && request->prot & PROT_WRITE && range->read_only) {
		check_rlimit_data(checks, range->read_only);
		check_commit(checks, range->uncommitted);
	}
	check_split(checks);
	check_hole(checks);
}

static void run_checks(struct checks *checks)
{
	const struct call_request *request = checks->request;
	uint64_t length = page_up(request->length);

	switch ((enum call)request->call) {
	case CALL_MMAP:
		check_new_mapping(checks, length, mmap_flags(request));
		break;
	case CALL_SHMAT:
		check_new_mapping(checks, length, VM_SHARED | REGION_FILE);
		break;
	case CALL_MREMAP:
		check_mremap(checks, length);
		break;
	case CALL_BRK:
		check_brk(checks);
		break;
	case CALL_MUNMAP:
	case CALL_SHMDT:
	case CALL_MBIND:
	case CALL_REMAP_FILE_PAGES:
		check_map_count(checks, 0);
		break;
	case CALL_MLOCKALL:
		checks->finding->limit.requested = checks->usage->virtual;
		check_memlock(checks, subtract_capped(checks->usage->virtual, checks->usage->locked));
		break;
	case CALL_MPROTECT:
	case CALL_MADVISE:
	case CALL_MLOCK:
	case CALL_MUNLOCK:
	case CALL_MSEAL:
		check_range_call(checks);
		break;
	default:
		break;
	}
}

/* How far below zero the size is, if it looks like a negative number of the process's word size. Otherwise 0.
 */
static uint64_t size_below_zero(const struct limit_evidence *evidence)
{
	uint64_t space = evidence->usage.address_space;

	if (space && space <= 4 * GIB && evidence->requested < 4 * GIB)
		return evidence->requested > 4 * GIB - 256 * MIB ? 4 * GIB - evidence->requested : 0;
	return evidence->requested > INT64_MAX ? -evidence->requested : 0;
}

/* Sanitizers and runtimes reserve terabytes on purpose, and probe for how many they can have. */
static void judge_size(struct limit_evidence *evidence)
{
	const struct call_request *request = &evidence->request;
	bool only_reserves = request->call == CALL_MMAP &&
			     (!(request->prot & PROT_WRITE) || request->flags & MAP_NORESERVE);

	evidence->below_zero = size_below_zero(evidence);
	evidence->corrupt_size =
		evidence->below_zero || (evidence->requested >= ABSURD_SIZE && !only_reserves);
}

static enum severity severity_of(const struct failure_event *failure, const struct finding *finding)
{
	const struct limit_evidence *evidence = &finding->limit;
	bool used_up = evidence->has_amounts && percent(evidence->used, evidence->limit) >= USED_UP_PERCENT;

	if (finding->cause == CAUSE_FRAGMENTATION)
		used_up = evidence->requested <= evidence->limit / SMALL_REQUEST_SHARE;
	if (failure->has_fallback || !finding_is_possible(KIND_MAP_FAILED, finding->cause, SEVERITY_WARNING))
		return SEVERITY_NOTICE;
	return used_up ? SEVERITY_WARNING : SEVERITY_NOTICE;
}

void diagnose_map_failed(const struct failure_event *failure, const struct machine *machine,
			 struct finding *finding)
{
	struct checks checks = {failure, &failure->request, &failure->usage, machine, finding, false, 0};

	finding->kind = KIND_MAP_FAILED;
	finding->cause = CAUSE_UNKNOWN;
	finding->limit = (struct limit_evidence){
		.request = failure->request,
		.usage = failure->usage,
		.requested = failure->request.length,
		.window_end = failure->window.high,
		.overcommit_mode = machine->overcommit_mode,
	};
	run_checks(&checks);
	finding->certain = checks.failed == 1;
	/* An mremap that may not move needs no limit to fail. */
	checks.lenient = failure->request.call != CALL_MREMAP || failure->request.flags & MREMAP_MAYMOVE;
	if (!checks.failed && checks.lenient)
		run_checks(&checks);
	judge_size(&finding->limit);
	finding->limit.free = subtract_capped(finding->limit.limit, finding->limit.used);
	finding->severity = severity_of(failure, finding);
}

bool map_failed_is_news(const struct finding *finding)
{
	return finding->cause != CAUSE_UNKNOWN || finding->limit.request.error == ENOMEM;
}
