/* Who holds what ran out. */
#pragma once

#include "user/model/event/identity.h"
#include "user/model/finding/kinds.h"
#include "user/model/stack/stack.h"

#define MAX_SITES 10
#define NO_SITE (-1)

/* How a keeper is known. */
enum basis {
	BASIS_NONE, /* the site is no keeper */
	BASIS_MAPPING,
	BASIS_LAST_WRITE,
	BASIS_RUNTIME_PROFILE,
};

const char *basis_name(unsigned basis);

/* Code that holds some of what ran out. */
struct site {
	uint64_t bytes;
	uint64_t mappings;
	uint64_t samples; /* of a keeper */
	uint64_t unused; /* of the bytes of a reservation: those that are still inaccessible */
	struct stack *stack; /* NULL when nobody can be named */
	uint64_t key; /* what its calls were added up under */
	uint64_t members; /* bit N: it includes the calls of `keys[N]` */
	size_t depth; /* how many of its frames all of the site's calls share */
	enum call call;
	enum basis basis;
	bool estimated;
	bool grew_heap; /* malloc reuses blocks, so this code need not be what keeps them */
	bool reservation;
	bool arenas; /* the addresses that glibc's malloc has set aside for all threads, and does not use */
	bool before_trace;
	bool listed; /* no call was seen to make it */
	char name[2 * NAME_SIZE]; /* of the mapped file, if it is one file */
};

struct sites {
	enum resource resource;
	struct site *site; /* biggest first */
	size_t count;
	uint64_t *keys; /* of the sites, before those that read alike were joined */
	uint64_t total_bytes; /* with those too small to be listed */
	uint64_t total_mappings;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here */
#define for_each_site(each, sites)                                                                           \
	for (struct site *each = (sites)->site; each && each < (sites)->site + (sites)->count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t site_amount(const struct sites *sites, const struct site *site)
{
	return sites->resource == RESOURCE_MAPPINGS ? site->mappings : site->bytes;
}

static inline uint64_t sites_total(const struct sites *sites)
{
	return sites->resource == RESOURCE_MAPPINGS ? sites->total_mappings : sites->total_bytes;
}

/* The copy does not lead back to regions. */
struct sites sites_copy(const struct sites *sites);
void sites_release(struct sites *sites);
