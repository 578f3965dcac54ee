#include "user/model/space/space.h"

/* A hook is late only while its thread is preempted. Anything older has been lost. */
#define OVERTAKEN_LIFETIME (5 * SECOND)

struct space *space_new(bool tracked)
{
	struct space *space = must_calloc(1, sizeof(*space));

	space->references = 1;
	space->tracked = tracked;
	return space;
}

struct space *space_ref(struct space *space)
{
	space->references++;
	return space;
}

static void forget_overtaken(struct space *space, size_t index)
{
	struct overtaken *entry = &space->overtaken[index];

	origin_unref(entry->made_by);
	memmove(entry, entry + 1, (--space->overtaken_count - index) * sizeof(*entry));
}

static void forget_regions(struct space *space)
{
	/* Forgetting the ranges frees no memory, so the history must not follow that. */
	space->mapped.totals = space->touched.totals = NULL;
	if (space->history.trail)
		space->history.trail->anchor = (struct anchor){0};
	regions_clear(&space->mapped);
	regions_clear(&space->released);
	regions_clear(&space->touched);
	regions_clear(&space->guards);
	while (space->overtaken_count)
		forget_overtaken(space, 0);
}

void space_unref(struct space *space)
{
	if (!space || --space->references)
		return;
	forget_regions(space);
	for (enum measure measure = 0; space->history.trail && measure < SPACE_MEASURES; measure++)
		curve_release(&space->history.trail->curves[measure]);
	free(space->history.trail);
	code_map_unref(space->code);
	free(space->overtaken);
	free(space);
}

/* Whether `more` regions may be added. */
static bool has_room(struct space *space, size_t more)
{
	if (space->tracked && regions_total() + more > REGIONS_CAP) {
		forget_regions(space);
		space->tracked = false;
		space->overflowed = true;
	}
	return space->tracked;
}

static void copy_regions(struct regions *to, const struct regions *from)
{
	for_each_region(region, from, 0, UINT64_MAX)
		if (!(region->flags & VM_DONTCOPY))
			regions_insert(to, region)->flags &= ~(uint64_t)VM_LOCKED;
}

struct space *space_fork(const struct space *parent, bool tracked)
{
	struct space *child = space_new(tracked && parent->tracked);

	child->code = code_map_ref(parent->code);
	child->overflowed = parent->overflowed;
	child->has_gaps = parent->has_gaps;
	child->partial_history = parent->partial_history;
	child->releases = parent->releases;
	if (has_room(child, parent->mapped.count + parent->touched.count + parent->released.count +
				    parent->guards.count)) {
		copy_regions(&child->mapped, &parent->mapped);
		copy_regions(&child->touched, &parent->touched);
		copy_regions(&child->released, &parent->released);
		copy_regions(&child->guards, &parent->guards);
	}
	return child;
}

void space_set_tracked(struct space *space, bool tracked)
{
	forget_regions(space);
	space->tracked = space->tracked_late = space->partial_history = tracked;
	space->overflowed = false;
	space->kernel_mappings = 0;
}

void space_list(struct space *space, const struct listed_mapping *mapping, bool before_trace,
		uint64_t time_ns)
{
	if (!has_room(space, 1))
		return;

	struct origin *origin = origin_listed(mapping->name, before_trace, time_ns);

	regions_split(&space->mapped, mapping->start, origin);
	regions_split(&space->mapped, mapping->end, origin);
	for (uint64_t at = mapping->start; at < mapping->end;) {
		struct region *region = regions_from(&space->mapped, at);

		if (!region || region->start > at) {
			struct region missing = {
				.start = at,
				.end = region ? smaller(region->start, mapping->end) : mapping->end,
				.flags = mapping->flags,
				.made_by = origin,
				.cut_by = origin,
			};

			region = regions_insert(&space->mapped, &missing);
		}
		regions_alter(&space->mapped, region, region->end,
			      (region->flags & ~(uint64_t)PROTECTION) | (mapping->flags & PROTECTION));
		region->apart = at == mapping->start;
		at = region->end;
	}
	origin_unref(origin);
}

void space_erase(struct space *space, uint64_t start, uint64_t end, struct origin *cut_by)
{
	regions_erase(&space->mapped, start, end, cut_by);
	regions_erase(&space->touched, start, end, NULL);
	regions_erase(&space->guards, start, end, NULL);
	code_map_remove(&space->code, start, end);
}

void space_grow_stack(struct space *space, const struct area *stack)
{
	struct region *lowest = regions_from(&space->mapped, stack->start);

	if (!(stack->vm_flags & VM_GROWSDOWN) || !lowest || !(lowest->flags & VM_GROWSDOWN) ||
	    lowest->start <= stack->start || lowest->start >= stack->end)
		return;

	struct region grown = region_keep(lowest);

	grown.start = stack->start;
	regions_delete(&space->mapped, lowest);
	regions_insert(&space->mapped, &grown);
	region_drop(&grown);
}

void space_listed(struct space *space, uint64_t time_ns)
{
	space->listed_ns = time_ns;
	space->kernel_mappings = 0;
	while (space->overtaken_count)
		forget_overtaken(space, 0);
}

static void remember_release(struct space *space, struct region released)
{
	released.cut_by = NULL;
	released.serial = ++space->releases;
	regions_erase(&space->released, released.start, released.end, NULL);
	regions_insert(&space->released, &released);
	space->partial_history |= regions_keep_latest(&space->released, RELEASED_CAP, space->releases);
}

static void release(struct space *space, uint64_t start, uint64_t end, struct origin *origin)
{
	if (start >= end)
		return;
	for_each_region(region, &space->mapped, start, end) {
		struct region released = *region;

		released.start = larger(start, region->start);
		released.end = smaller(end, region->end);
		released.changed_by = origin;
		remember_release(space, released);
	}
	space_erase(space, start, end, origin);
}

static void add_overtaken(struct space *space, struct overtaken entry)
{
	if (entry.start >= entry.end)
		return;
	if (!space->overtaken)
		space->overtaken = must_calloc(OVERTAKEN_CAP, sizeof(entry));
	origin_ref(entry.made_by);
	if (space->overtaken_count == OVERTAKEN_CAP)
		forget_overtaken(space, 0);
	space->overtaken[space->overtaken_count++] = entry;
}

/*
 * Hooks run after the kernel drops its lock, so one thread's mmap can arrive before the munmap
 * that freed the address. That munmap, when it comes, must leave the newer mapping alone.
 */
static void overtake(struct space *space, uint64_t start, uint64_t end, uint64_t time_ns)
{
	for_each_region(region, &space->mapped, start, end)
		add_overtaken(space, (struct overtaken){
					     .start = larger(start, region->start),
					     .end = smaller(end, region->end),
					     .time_ns = time_ns,
					     .flags = region->flags,
					     .made_by = region->made_by,
				     });
}

/* The entry that this unmapping settles at the lowest address, or -1. */
static ssize_t find_overtaken(struct space *space, uint64_t start, uint64_t end, const struct origin *origin)
{
	ssize_t found = -1;
	uint64_t lowest = end;

	for (size_t i = 0; i < space->overtaken_count; i++) {
		const struct overtaken *entry = &space->overtaken[i];
		uint64_t low = larger(start, entry->start), high = smaller(end, entry->end);

		if (low >= high || low >= lowest || origin->time_ns > entry->time_ns + OVERTAKEN_LIFETIME)
			continue;

		/* A thread's own calls arrive in order: what it mapped since is what it now unmaps. */
		const struct region *live = regions_at(&space->mapped, low);

		if (live && live->end >= high && live->made_by->host_tid == origin->host_tid)
			continue;
		found = (ssize_t)i;
		lowest = low;
	}
	return found;
}

void space_unmap(struct space *space, uint64_t start, uint64_t end, struct origin *origin)
{
	ssize_t index;

	(void)has_room(space, 1);
	while ((index = find_overtaken(space, start, end, origin)) >= 0) {
		struct overtaken below = space->overtaken[index], above = below;
		struct region settled = {
			.start = larger(start, below.start),
			.end = smaller(end, below.end),
			.flags = below.flags,
			.made_by = origin_ref(below.made_by),
			.changed_by = origin,
		};

		forget_overtaken(space, index);
		below.end = settled.start;
		above.start = settled.end;
		add_overtaken(space, below);
		add_overtaken(space, above);
		release(space, start, settled.start, origin);
		remember_release(space, settled);
		origin_unref(settled.made_by);
		start = settled.end;
	}
	release(space, start, end, origin);
	while (space->overtaken_count && origin->time_ns > space->overtaken[0].time_ns + OVERTAKEN_LIFETIME)
		forget_overtaken(space, 0);
}

void space_map(struct space *space, uint64_t start, uint64_t end, uint64_t flags, bool replaces,
	       struct origin *origin)
{
	struct region region = {
		.start = start, .end = end, .flags = flags, .made_by = origin, .cut_by = origin};

	if (start >= end || !has_room(space, 1))
		return;
	if (!replaces && origin->time_ns > space->listed_ns)
		overtake(space, start, end, origin->time_ns);
	if (space->locks_future)
		region.flags |= VM_LOCKED;
	space_erase(space, start, end, origin);

	struct region *next = region_next(regions_insert(&space->mapped, &region));

	if (next && next->start == end)
		next->apart = false;
}

void space_change(struct space *space, uint64_t start, uint64_t end, uint64_t clear, uint64_t set,
		  struct origin *origin)
{
	if (start >= end || !has_room(space, 2))
		return;
	for_each_region(region, &space->mapped, start, end) {
		uint64_t flags = (region->flags & ~clear) | set;

		if (flags == region->flags)
			continue;
		if (region->start < start) {
			regions_split(&space->mapped, start, origin);
			region = region_next(region);
		}
		if (region->end > end)
			regions_split(&space->mapped, end, origin);

		struct region *next = region_next(region);

		/* Pieces that the kernel had merged are cut apart now, by this call. */
		if (region->start == start && !space_starts_mapping(region))
			origin_replace(&region->cut_by, origin);
		if (next && next->start == end && !space_starts_mapping(next))
			origin_replace(&next->cut_by, origin);
		if ((flags ^ region->flags) & (PROTECTION | VM_LOCKED))
			origin_replace(&region->changed_by, origin);
		regions_alter(&space->mapped, region, region->end, flags);
		region->apart = false;
		if (next && next->start == region->end)
			next->apart = false;
	}
}

void space_guard(struct space *space, uint64_t start, uint64_t end, struct origin *origin)
{
	if (start >= end || !has_room(space, 2))
		return;
	regions_erase(&space->guards, start, end, NULL);
	if (!origin)
		return;
	regions_erase(&space->touched, start, end, NULL);
	regions_insert(&space->guards, &(struct region){.start = start, .end = end, .made_by = origin});
}

void space_touch(struct space *space, uint64_t address, struct origin *origin)
{
	uint64_t page = address & ~(PAGE_BYTES - 1);
	struct region region = {
		.start = page, .end = page + PAGE_BYTES, .flags = REGION_TOUCH, .made_by = origin};

	if (!has_room(space, 1))
		return;
	regions_erase(&space->touched, region.start, region.end, NULL);
	regions_insert(&space->touched, &region);
}

bool space_starts_mapping(const struct region *region)
{
	const struct region *previous = region_previous(region);

	if (!previous || previous->end != region->start || region->apart || previous->flags != region->flags)
		return true;
	return region->flags & (REGION_FILE | VM_SHARED) && previous->made_by != region->made_by;
}
