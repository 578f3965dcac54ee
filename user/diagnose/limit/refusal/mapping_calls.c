/* The limits that the mapping calls meet. */
#include "user/diagnose/limit/refusal/checks.h"

#include <sys/mman.h>

#include "user/model/space/calls.h"

#define LENIENT_MAPPINGS 32

/* The kernel keeps this much free below a stack. */
#define STACK_GUARD_GAP (256 * PAGE_BYTES)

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
		uint64_t slack = HUGE_PAGE_BYTES + (window->low == GIB ? 32 * MIB : 0);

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

static void check_memlock(struct checks *checks, uint64_t growth)
{
	const struct usage *usage = checks->usage;

	if (!checks->failure->may_lock &&
	    (!usage->rlimit_memlock || exceeds(checks, usage->locked, growth, usage->rlimit_memlock)))
		fails(checks, CAUSE_RLIMIT_MEMLOCK, usage->locked, usage->rlimit_memlock);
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

	if (checks->obstacles->forbids_brk && checks->usage->rlimit_data)
		fails_without_amounts(checks, CAUSE_RLIMIT_DATA);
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

	/* The kernel marks the range as locked once the limit allows it, and only then reads it in. */
	if (request->call == CALL_MLOCK && request->error != EPERM && range->locked &&
	    range->locked == range->high - range->low &&
	    (checks->failure->may_lock || checks->usage->locked <= checks->usage->rlimit_memlock)) {
		checks->finding->limit.cannot_populate = true;
		return;
	}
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

void check_mapping_call(struct checks *checks)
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
