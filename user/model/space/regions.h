/* A set of address ranges that do not overlap, each remembering the calls that shaped it. */
#pragma once

#include <bsd/sys/tree.h>

#include "user/model/stack/origin.h"

struct region {
	uint64_t start;
	uint64_t end;
	uint64_t flags; /* VM_* and REGION_* */
	struct origin *made_by;
	struct origin *changed_by; /* its latest protection or lock; for a released range, the release */
	struct origin *cut_by; /* what put a boundary at its start */
	uint32_t serial; /* released ranges: their order */
	bool apart; /* the kernel did not merge it with the one before, alike as they look */
	RB_ENTRY(region) link;
};

/* Marks a sampled page, which stands for its origin's `touched_bytes`. */
#define REGION_TOUCH (1ULL << 31)

struct region_totals {
	uint64_t bytes;
	uint64_t data;
	uint64_t locked;
	uint64_t touched;
};

struct regions {
	RB_HEAD(region_tree, region) tree;
	size_t count;
	struct region_totals *totals; /* kept up to date, unless NULL */
};

/* Whether RLIMIT_DATA counts a mapping. */
static inline bool is_data(uint64_t flags)
{
	return (flags & (VM_WRITE | VM_SHARED | VM_GROWSDOWN)) == VM_WRITE;
}

/* Adds up what the set holds now, and from now on. */
void regions_keep_totals(struct regions *regions, struct region_totals *totals);

/* The first region that ends above `address`, or NULL. */
struct region *regions_from(const struct regions *regions, uint64_t address);
struct region *regions_at(const struct regions *regions, uint64_t address);
struct region *regions_last(const struct regions *regions);
struct region *region_next(const struct region *region);
struct region *region_previous(const struct region *region);

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here */
#define for_each_region(each, set, low, high)                                                                \
	for (struct region *each = regions_from(set, low); (each) && (each)->start < (high);                 \
	     (each) = region_next(each))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Inserts a copy, with references of its own. Its range must be free. */
struct region *regions_insert(struct regions *regions, const struct region *region);

/* A region in a set changes its end and its flags only through this, which keeps the totals. */
void regions_alter(struct regions *regions, struct region *region, uint64_t end, uint64_t flags);

/* Makes `address` a boundary, if it is inside a region. */
void regions_split(struct regions *regions, uint64_t address, struct origin *cut_by);

/* A copy that belongs to no set, and holds its origins until region_drop(). All zero for NULL. */
struct region region_keep(const struct region *region);
void region_drop(struct region *region);

void regions_delete(struct regions *regions, struct region *region);
void regions_erase(struct regions *regions, uint64_t start, uint64_t end, struct origin *cut_by);
void regions_clear(struct regions *regions);

/* Past `cap`, keeps the quarter with the latest serials. Returns whether any were dropped. */
bool regions_keep_latest(struct regions *regions, size_t cap, uint32_t latest_serial);

/* Over all sets. */
size_t regions_total(void);
