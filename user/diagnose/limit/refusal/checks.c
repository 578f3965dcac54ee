#include "user/diagnose/limit/refusal/checks.h"

#include <sys/mman.h>

#include "user/model/space/calls.h"

#define LENIENT_PERCENT 2

bool fails(struct checks *checks, enum cause cause, uint64_t used, uint64_t limit)
{
	struct limit_evidence *evidence = &checks->finding->limit;

	if (checks->finding->cause == cause || checks->failed++)
		return false;
	checks->finding->cause = cause;
	evidence->has_amounts = limit != UNLIMITED;
	evidence->used = used;
	evidence->limit = limit;
	return true;
}

bool fails_without_amounts(struct checks *checks, enum cause cause)
{
	return fails(checks, cause, 0, UNLIMITED);
}

bool fails_at_setting(struct checks *checks, enum cause cause, const char *setting, struct quota quota)
{
	checks->failed += checks->finding->cause == cause;
	if (!fails(checks, cause, quota.used, quota.limit))
		return false;
	set_text(checks->finding->limit.setting.name, "%s", setting);
	return true;
}

bool exceeds(const struct checks *checks, uint64_t used, uint64_t more, uint64_t limit)
{
	uint64_t slack = checks->lenient ? limit / 100 * LENIENT_PERCENT : 0;

	return limit != UNLIMITED && add_capped(add_capped(used, more), slack) > (limit & ~(PAGE_BYTES - 1));
}

bool check_oversize(struct checks *checks, uint64_t address, uint64_t length)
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

void check_rlimit_data(struct checks *checks, uint64_t growth)
{
	if (exceeds(checks, checks->usage->data, growth, checks->usage->rlimit_data))
		fails(checks, CAUSE_RLIMIT_DATA, checks->usage->data, checks->usage->rlimit_data);
}

void check_rlimits(struct checks *checks, uint64_t growth, uint64_t flags)
{
	uint64_t used = larger(checks->usage->virtual, checks->lenient ? checks->failure->peak_virtual : 0);

	if (exceeds(checks, used, growth, checks->usage->rlimit_as))
		fails(checks, CAUSE_RLIMIT_AS, checks->usage->virtual, checks->usage->rlimit_as);
	if (is_data(flags))
		check_rlimit_data(checks, growth);
}

void check_commit(struct checks *checks, uint64_t growth)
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
void check_huge_pages(struct checks *checks, uint64_t length)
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
