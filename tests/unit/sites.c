/* The model's bookkeeping, and the blame that is drawn from it. */
#include "tests/unit/unit.h"

#include <sys/mman.h>

#include "user/diagnose/holders/sites.h"
#include "user/model/space/calls.h"

#define BASE 0x10000000ULL
#define NO_STACK 0

static uint64_t now_ns;

/* `function` stands for a whole stack, and `site` for the probe's hash of it. */
static void call(struct space *space, enum call what, uint64_t page, uint64_t pages, uint32_t tid,
		 uint64_t site, uint64_t function)
{
	struct call_event record = {
		.header = {.host_tid = tid, .time_ns = ++now_ns, .site = site},
		.request = {.call = what,
			    .address = BASE + page * PAGE,
			    .result = BASE + page * PAGE,
			    .length = pages * PAGE,
			    .prot = what == CALL_MMAP ? PROT_READ : PROT_NONE,
			    .flags = MAP_PRIVATE | MAP_ANONYMOUS},
	};
	struct stack *stack = function ? stack_from_ip(function, NULL) : NULL;

	if (stack)
		stack_set_frames(stack, &(struct frame){.address = function}, 1, STACK_COMPLETE);

	record.header.stack = stack;

	struct origin *origin = origin_new(&record.header);

	space_apply_call(space, &record, origin);
	origin_unref(origin);
	stack_unref(stack);
}

static struct sites tally(struct space *space, enum resource resource, uint64_t used)
{
	struct charges charges = sites_charge(resource_regions(&(struct process){.space = space}, resource),
					      resource, UINT64_MAX);
	struct sites sites;

	sites_tally(&charges, used, &sites);
	free(charges.charge);
	space_unref(space);
	return sites;
}

static uint64_t function_of(const struct site *site)
{
	return site->stack ? site->stack->frames[0].address : NO_STACK;
}

TEST(a_late_munmap_leaves_the_newer_mapping_alone)
{
	struct space *space = space_new(true);

	call(space, CALL_MMAP, 0, 8, 1, 1, 0xa);
	call(space, CALL_MMAP, 4, 8, 2, 2, 0xb);
	call(space, CALL_MUNMAP, 0, 8, 1, 3, 0xc);
	assert_int_equal(regions_at(&space->released, BASE + 5 * PAGE)->changed_by->host_tid, 1);

	struct sites sites = tally(space, RESOURCE_ADDRESSES, 0);

	assert_int_equal(sites.count, 1);
	assert_int_equal(function_of(sites.site), 0xb);
	assert_int_equal(sites.site[0].bytes, 8 * PAGE);
	sites_release(&sites);
}

TEST(a_boundary_is_charged_to_the_call_that_cut_it)
{
	struct space *space = space_new(true);

	call(space, CALL_MMAP, 0, 100, 1, 1, 0xa);
	for (uint64_t page = 1; page < 20; page += 2)
		call(space, CALL_MPROTECT, page, 1, 1, 2, 0xb);
	for (uint64_t page = 51; page < 60; page += 2)
		call(space, CALL_MUNMAP, page, 1, 1, 3, 0xc);

	struct sites sites = tally(space, RESOURCE_MAPPINGS, 0);

	assert_true(function_of(&sites.site[0]) == 0xb && sites.site[0].mappings == 20);
	assert_true(function_of(&sites.site[1]) == 0xc && sites.site[1].mappings == 5);
	assert_true(function_of(&sites.site[2]) == 0xa && sites.site[2].mappings == 1);
	sites_release(&sites);
}

TEST(of_two_callers_that_look_alike_only_the_one_that_keeps_is_blamed)
{
	struct space *space = space_new(true);

	for (uint64_t turn = 0; turn < 1000; turn++) {
		call(space, CALL_MMAP, 2 * turn, 1, 1, 7, turn % 100 == 10 ? 0xa : NO_STACK);
		call(space, CALL_MMAP, 5000, 1, 1, 7, turn % 100 == 99 ? 0xb : NO_STACK);
		call(space, CALL_MUNMAP, 5000, 1, 1, 8, NO_STACK);
	}

	struct sites sites = tally(space, RESOURCE_ADDRESSES, 0);

	assert_int_equal(sites.count, 1);
	assert_int_equal(function_of(sites.site), 0xa);
	assert_true(sites.site[0].estimated && sites.site[0].bytes == 1000 * PAGE);
	sites_release(&sites);
}

TEST(what_the_model_missed_is_unattributed_and_not_pinned_on_a_small_holder)
{
	struct space *space = space_new(true);

	call(space, CALL_MMAP, 0, 10, 1, 1, 0xa);

	struct sites sites = tally(space, RESOURCE_ADDRESSES, 1000 * PAGE);

	assert_int_equal(function_of(sites.site), NO_STACK);
	assert_int_equal(sites.site[0].bytes, 990 * PAGE);
	sites_release(&sites);
}

TEST(the_history_of_releases_is_bounded_and_keeps_the_latest)
{
	struct space *space = space_new(true);
	const uint64_t pages = 3ULL * RELEASED_CAP;

	call(space, CALL_MMAP, 0, pages, 1, 1, 0xa);
	for (uint64_t page = 0; page < pages; page++)
		call(space, CALL_MUNMAP, page, 1, 1, 2, NO_STACK);
	assert_true(space->released.count <= RELEASED_CAP);
	assert_non_null(regions_at(&space->released, BASE + (pages - 1000) * PAGE));
	space_unref(space);
	assert_int_equal(regions_total(), 0);
}

RUN_TESTS(CASE(a_late_munmap_leaves_the_newer_mapping_alone),
	  CASE(a_boundary_is_charged_to_the_call_that_cut_it),
	  CASE(of_two_callers_that_look_alike_only_the_one_that_keeps_is_blamed),
	  CASE(what_the_model_missed_is_unattributed_and_not_pinned_on_a_small_holder),
	  CASE(the_history_of_releases_is_bounded_and_keeps_the_latest))
