#include "user/model/space/calls.h"

#include <sys/mman.h>
#include <sys/shm.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#define MADV_GUARD_REMOVE 103
#endif

#define ADVICE(n) (REGION_ADVICE << (n))
#define REGION_POLICY ADVICE(7)
#define REGION_SEALED ADVICE(8)
#define POPULATED_SAMPLES 64
#define DEFAULT_HUGE_PAGE_SHIFT __builtin_ctzll(HUGE_PAGE_BYTES)

/* The kinds of advice that set a flag on the mapping, and so can split it. */
static const struct {
	uint32_t advice;
	uint64_t clear;
	uint64_t set;
} advice_flags[] = {
	{MADV_NORMAL, ADVICE(0) | ADVICE(1), 0},
	{MADV_RANDOM, ADVICE(1), ADVICE(0)},
	{MADV_SEQUENTIAL, ADVICE(0), ADVICE(1)},
	{MADV_DONTFORK, 0, VM_DONTCOPY},
	{MADV_DOFORK, VM_DONTCOPY, 0},
	{MADV_MERGEABLE, 0, ADVICE(2)},
	{MADV_UNMERGEABLE, ADVICE(2), 0},
	{MADV_HUGEPAGE, ADVICE(4), ADVICE(3)},
	{MADV_NOHUGEPAGE, ADVICE(3), ADVICE(4)},
	{MADV_DONTDUMP, 0, ADVICE(5)},
	{MADV_DODUMP, ADVICE(5), 0},
	{MADV_WIPEONFORK, 0, ADVICE(6)},
	{MADV_KEEPONFORK, ADVICE(6), 0},
};

const char *call_name(unsigned call)
{
	static const char *const names[] = {
		[CALL_NONE] = "none",
		[CALL_MMAP] = "mmap",
		[CALL_MUNMAP] = "munmap",
		[CALL_MPROTECT] = "mprotect",
		[CALL_MREMAP] = "mremap",
		[CALL_BRK] = "brk",
		[CALL_MADVISE] = "madvise",
		[CALL_MLOCK] = "mlock",
		[CALL_MUNLOCK] = "munlock",
		[CALL_MLOCKALL] = "mlockall",
		[CALL_MUNLOCKALL] = "munlockall",
		[CALL_SHMAT] = "shmat",
		[CALL_SHMDT] = "shmdt",
		[CALL_MBIND] = "mbind",
		[CALL_MSEAL] = "mseal",
		[CALL_REMAP_FILE_PAGES] = "remap_file_pages",
		[CALL_FORK] = "fork",
		[CALL_EXECVE] = "execve",
		[CALL_SHMGET] = "shmget",
		[CALL_GPU_ALLOCATE] = "gpu_allocate",
		[CALL_GPU_RESERVE] = "gpu_reserve",
		[CALL_GPU_MAP] = "gpu_map",
		[CALL_GPU_UNMAP] = "gpu_unmap",
		[CALL_GPU_FREE] = "gpu_free",
		[CALL_GPU_MIGRATE] = "gpu_migrate",
		[CALL_GPU_PAGE_FAULT] = "gpu_page_fault",
		[CALL_GPU_PIN] = "gpu_pin",
		[CALL_GPU_RELEASE] = "gpu_release",
		[CALL_GPU_CONTEXT] = "gpu_context",
	};
	_Static_assert(ARRAY_SIZE(names) == CALL_NAME_COUNT, "every call has a name");

	return call < CALL_NAME_COUNT ? names[call] : NULL;
}

const char *permissions_name(unsigned flags)
{
	return NAME_AMONG(flags & PROTECTION, "---", "r--", "-w-", "rw-", "--x", "r-x", "-wx", "rwx");
}

uint64_t mmap_flags(const struct call_request *request)
{
	uint32_t flags = request->flags;

	return (request->prot & PROTECTION) | (flags & MAP_SHARED ? VM_SHARED : 0) |
	       (flags & MAP_GROWSDOWN ? VM_GROWSDOWN : 0) | (flags & MAP_LOCKED ? VM_LOCKED : 0) |
	       (flags & MAP_NORESERVE ? VM_NORESERVE : 0) | (flags & MAP_HUGETLB ? VM_HUGETLB : 0) |
	       (flags & MAP_ANONYMOUS ? 0 : REGION_FILE);
}

uint64_t model_flags(uint64_t vm_flags, bool has_file)
{
	uint64_t kept =
		PROTECTION | VM_SHARED | VM_GROWSDOWN | VM_LOCKED | VM_NORESERVE | VM_HUGETLB | VM_DONTCOPY;

	return (vm_flags & kept) | (has_file ? REGION_FILE : 0);
}

static uint64_t reported_flags(const struct call_event *call)
{
	return model_flags(call->vm_flags, call->name[0]);
}

static uint64_t mapped_length(const struct call_request *request)
{
	if (request->call != CALL_MMAP || !(request->flags & MAP_HUGETLB))
		return page_up(request->length);

	uint64_t huge_page =
		1ULL << ((request->flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK) ?: DEFAULT_HUGE_PAGE_SHIFT);

	return (request->length + huge_page - 1) & ~(huge_page - 1);
}

/* The call fills the range itself, without page faults. */
static void populate(struct space *space, uint64_t start, uint64_t end, struct origin *origin)
{
	uint64_t step = page_up((end - start) / POPULATED_SAMPLES + 1);

	origin->touched_bytes = step;
	for (uint64_t at = start; at + step <= end; at += step)
		space_touch(space, at, origin);
}

static void move_touches(struct space *space, const struct regions *touches, uint64_t by)
{
	for_each_region(touch, touches, 0, UINT64_MAX)
		space_touch(space, touch->start + by, touch->made_by);
}

static void apply_mremap(struct space *space, const struct call_event *call, struct origin *origin)
{
	const struct call_request *request = &call->request;
	uint64_t from = request->address, to = request->result;
	uint64_t old_length = page_up(request->old_length), length = page_up(request->length);
	struct regions touches = {0};

	if (to == from) {
		space_unmap(space, from + length, from + old_length, origin);
		space_map(space, from + old_length, from + length, reported_flags(call), false, origin);
		return;
	}
	for_each_region(touch, &space->touched, from, from + smaller(old_length, length))
		regions_insert(&touches, touch);
	if (request->flags & MREMAP_DONTUNMAP)
		regions_erase(&space->touched, from, from + old_length, NULL);
	else
		space_unmap(space, from, from + old_length, origin);
	space_map(space, to, to + length, reported_flags(call), request->flags & MREMAP_FIXED, origin);
	move_touches(space, &touches, to - from);
	regions_clear(&touches);
}

static void apply_madvise(struct space *space, uint32_t advice, uint64_t start, uint64_t end,
			  struct origin *origin)
{
	if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE)
		regions_erase(&space->touched, start, end, NULL);
	if (advice == MADV_GUARD_INSTALL || advice == MADV_GUARD_REMOVE)
		space_guard(space, start, end, advice == MADV_GUARD_INSTALL ? origin : NULL);
	for (size_t i = 0; i < ARRAY_SIZE(advice_flags); i++)
		if (advice_flags[i].advice == advice)
			space_change(space, start, end, advice_flags[i].clear, advice_flags[i].set, origin);
}

/* shmdt is not told the size. It takes every piece of the segment that starts here. */
static uint64_t segment_end(const struct space *space, uint64_t address)
{
	for (size_t i = 0; i < space->overtaken_count; i++)
		if (space->overtaken[i].start == address && space->overtaken[i].flags & REGION_SEGMENT)
			return space->overtaken[i].end;

	const struct region *first = regions_at(&space->mapped, address);
	uint64_t end = address;

	for (const struct region *piece = first; piece; piece = region_next(piece)) {
		if (piece->made_by != first->made_by || !(piece->flags & REGION_SEGMENT))
			break;
		end = piece->end;
	}
	return end;
}

static void apply(struct space *space, const struct call_event *call, uint64_t start, uint64_t end,
		  struct origin *origin)
{
	const struct call_request *request = &call->request;

	switch ((enum call)request->call) {
	case CALL_MMAP:
		origin->reservation = !request->prot && request->flags & MAP_NORESERVE;
		space_map(space, start, end, mmap_flags(request), request->flags & MAP_FIXED, origin);
		if (request->flags & (MAP_POPULATE | MAP_LOCKED) && request->flags & MAP_ANONYMOUS &&
		    request->prot & PROT_WRITE)
			populate(space, start, end, origin);
		break;
	case CALL_SHMAT:
		space_map(space, start, end, reported_flags(call) | REGION_SEGMENT,
			  request->flags & SHM_REMAP, origin);
		break;
	case CALL_MUNMAP:
	case CALL_SHMDT:
		space_unmap(space, start, end, origin);
		break;
	case CALL_BRK:
		if (request->result > request->address)
			space_map(space, start, end, VM_READ | VM_WRITE, false, origin);
		else
			space_unmap(space, start, end, origin);
		break;
	case CALL_MREMAP:
		apply_mremap(space, call, origin);
		break;
	case CALL_MPROTECT:
		space_change(space, start, end, PROTECTION, request->prot & PROTECTION, origin);
		break;
	case CALL_MADVISE:
		apply_madvise(space, request->flags, start, end, origin);
		break;
	case CALL_MLOCK:
		space_change(space, start, end, 0, VM_LOCKED, origin);
		break;
	case CALL_MUNLOCK:
		space_change(space, start, end, VM_LOCKED, 0, origin);
		break;
	case CALL_MLOCKALL:
		space->locks_future = request->flags & MCL_FUTURE;
		space_change(space, 0, UINT64_MAX, 0, request->flags & MCL_CURRENT ? VM_LOCKED : 0, origin);
		break;
	case CALL_MUNLOCKALL:
		space->locks_future = false;
		space_change(space, 0, UINT64_MAX, VM_LOCKED, 0, origin);
		break;
	case CALL_MBIND:
	case CALL_REMAP_FILE_PAGES:
		space_change(space, start, end, 0, REGION_POLICY, origin);
		break;
	case CALL_MSEAL:
		space_change(space, start, end, 0, REGION_SEALED, origin);
		break;
	default:
		break;
	}
}

static int64_t mappings_between(const struct space *space, uint64_t start, uint64_t end)
{
	int64_t count = 0;

	for_each_region(region, &space->mapped, start, add_capped(end, 1))
		count += region->start >= start && space_starts_mapping(region);
	return count;
}

/* Whether alike neighbours merge depends on history that is not traced, so the kernel's count decides. */
static void keep_apart(struct space *space, uint64_t edge, int64_t *unexplained, struct origin *origin)
{
	struct region *region = *unexplained > 0 ? regions_at(&space->mapped, edge) : NULL;

	if (!region || region->start != edge || space_starts_mapping(region))
		return;
	region->apart = true;
	region->cut_by = region->cut_by ?: origin_ref(origin);
	--*unexplained;
}

static const struct call_site *site_of(const struct origin *origin)
{
	return origin ? origin->site : NULL;
}

/* Joins pieces that differ in nothing that a report could show, or a write barrier would shred the model. */
static void rejoin(struct space *space, uint64_t start, uint64_t end)
{
	struct region *region = regions_from(&space->mapped, start);

	while (region && region->start <= end) {
		struct region *previous = region_previous(region), *next = region_next(region);

		if (!space_starts_mapping(region) && previous->made_by == region->made_by &&
		    site_of(previous->changed_by) == site_of(region->changed_by)) {
			regions_alter(&space->mapped, previous, region->end, previous->flags);
			regions_delete(&space->mapped, region);
		}
		region = next;
	}
}

void space_apply_call(struct space *space, const struct call_event *call, struct origin *origin)
{
	const struct call_request *request = &call->request;
	bool places = request->call == CALL_MMAP || request->call == CALL_SHMAT;
	uint64_t start = places ? request->result : request->address & ~(PAGE_BYTES - 1);
	uint64_t end = places ? start + mapped_length(request) : page_up(request->address + request->length);

	if (request->call == CALL_BRK) {
		start = page_up(smaller(request->address, request->result));
		end = page_up(larger(request->address, request->result));
	} else if (request->call == CALL_SHMDT) {
		end = segment_end(space, start);
	}
	origin->call = request->call;
	memcpy(origin->name, call->name, strnlen(call->name, sizeof(origin->name) - 1));

	bool counted = space->kernel_mappings && request->call != CALL_MREMAP && request->call != CALL_MUNMAP;
	int64_t unexplained = (int64_t)call->mappings - space->kernel_mappings;

	if (counted)
		unexplained += mappings_between(space, start, end);
	apply(space, call, start, end, origin);
	if (counted) {
		unexplained -= mappings_between(space, start, end);
		keep_apart(space, start, &unexplained, origin);
		keep_apart(space, end, &unexplained, origin);
	}
	if (!places && request->call != CALL_MUNMAP)
		rejoin(space, start, end);
	space->kernel_mappings = call->mappings;
}

void space_apply_failure(struct space *space, const struct failure_event *failure, struct origin *origin)
{
	const struct survey *range = &failure->range;

	origin->call = failure->request.call;
	if (failure->request.call == CALL_MPROTECT && range->first_hole < range->high)
		space_change(space, range->low, range->first_hole, PROTECTION,
			     failure->request.prot & PROTECTION, origin);
	space->kernel_mappings = failure->usage.mappings;
}
