#include "user/diagnose/holders/sites.h"

#include <math.h>

#include "user/diagnose/holders/pools.h"
#include "user/model/stack/backtrace.h"

/*
 * Stacks that agree this far are one site, or an interpreter's leak would be spread over thousands.
 * Once they have names, only the frames that text would show count.
 */
#define UNNAMED_SITE_DEPTH 24
#define SITE_DEPTH 8

/* One for each bit of a site's `members`. */
#define CANDIDATE_SITES 64

#define GROWTH_PERCENT 20

#define REMAINDER_PERCENT 5
#define SAMPLED_REMAINDER_PERCENT 25

struct amounts {
	double bytes;
	double mappings;
	double unused;
};

struct tally {
	struct site site;
	struct amounts sum;
	const char *name; /* NULL once two differ */
	UT_hash_handle hh;
};

/* The calls of one call site: what those without a stack hold, and the weight of those with one. */
struct pool {
	const struct call_site *site;
	const struct origin *example;
	struct amounts stackless;
	double weight;
	UT_hash_handle hh;
};

/* The biggest site that has a sampled call from this call site. */
struct sampled_site {
	const struct call_site *call_site;
	int site;
	UT_hash_handle hh;
};

static uint64_t key_of(const struct origin *origin, const struct stack *stack)
{
	uint64_t key = origin->site ? 1 : 2 + origin->before_trace;

	if (stack)
		return hash_mix(stack_hash(stack, UNNAMED_SITE_DEPTH), origin->call);
	for (const char *letter = origin->name; !origin->site && *letter; letter++)
		key = hash_mix(key, (unsigned char)*letter);
	return key;
}

static struct amounts amounts_of(const struct charge *charge)
{
	return (struct amounts){(double)charge->bytes, (double)charge->mappings, (double)charge->unused};
}

static struct amounts plus_share(struct amounts own, double share, struct amounts of)
{
	return (struct amounts){own.bytes + share * of.bytes, own.mappings + share * of.mappings,
				own.unused + share * of.unused};
}

static void add(struct tally **table, const struct origin *origin, struct stack *stack,
		struct amounts amounts, bool estimated)
{
	uint64_t key = key_of(origin, stack);
	struct tally *tally;

	HASH_FIND(hh, *table, &key, sizeof(key), tally);
	if (!tally) {
		tally = must_calloc(1, sizeof(*tally));
		tally->name = origin->name;
		tally->site = (struct site){
			.stack = stack,
			.key = key,
			.depth = stack ? stack->depth : 0,
			.call = stack ? origin->call : CALL_NONE,
			.grew_heap =
				(stack && origin->call == CALL_BRK) || strcmp(origin->name, "[heap]") == 0,
			.reservation = origin->reservation,
			.before_trace = origin->before_trace,
			.listed = !origin->site,
		};
		HASH_ADD(hh, *table, site.key, sizeof(key), tally);
	}
	if (stack)
		tally->site.depth = smaller(tally->site.depth, stack_shared_depth(tally->site.stack, stack));
	if (tally->name && strcmp(tally->name, origin->name) != 0)
		tally->name = NULL;
	tally->site.estimated |= estimated;
	tally->sum = plus_share(tally->sum, 1, amounts);
}

static struct pool *pool_of(struct pool **pools, const struct origin *origin)
{
	struct pool *pool;

	HASH_FIND_PTR(*pools, &origin->site, pool);
	if (!pool) {
		pool = must_calloc(1, sizeof(*pool));
		pool->site = origin->site;
		pool->example = origin;
		HASH_ADD_PTR(*pools, site, pool);
	}
	return pool;
}

static double weight_of(const struct charge *charge)
{
	return (double)charge->origin->stands_for * (double)(charge->bytes ?: 1);
}

/*
 * What calls without a stack hold is shared among the sampled calls of the same site that still
 * hold something. So where two callers look alike to the probe, the one that frees gets no blame.
 */
static void add_all(struct tally **table, const struct charges *charges)
{
	const struct charge *end = charges->charge + charges->count;
	struct pool *pools = NULL, *pool, *next;

	for (const struct charge *charge = charges->charge; charge < end; charge++) {
		if (!charge->origin->site) {
			add(table, charge->origin, NULL, amounts_of(charge), false);
		} else if (charge->origin->stack) {
			pool_of(&pools, charge->origin)->weight += weight_of(charge);
		} else {
			pool = pool_of(&pools, charge->origin);
			pool->stackless = plus_share(pool->stackless, 1, amounts_of(charge));
		}
	}
	for (const struct charge *charge = charges->charge; charge < end; charge++) {
		if (!charge->origin->stack)
			continue;
		pool = pool_of(&pools, charge->origin);

		double share = weight_of(charge) / pool->weight;

		add(table, charge->origin, charge->origin->stack,
		    plus_share(amounts_of(charge), share, pool->stackless), pool->stackless.bytes > 0);
	}
	HASH_ITER(hh, pools, pool, next) {
		if (pool->weight <= 0)
			add(table, pool->example, origin_stack(pool->example), pool->stackless, true);
	}
	HASH_FREE_ALL(pools);
}

static int by_bytes(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static int by_mappings(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return (a->mappings < b->mappings) - (a->mappings > b->mappings) ?: by_bytes(a, b);
}

static void keep_biggest(struct sites *sites, size_t most)
{
	qsort(sites->site, sites->count, sizeof(*sites->site),
	      sites->resource == RESOURCE_MAPPINGS ? by_mappings : by_bytes);
	for (; sites->count > most; sites->count--)
		stack_unref(sites->site[sites->count - 1].stack);
}

/* What the kernel counts and the model does not. Left out, it would make a small holder look like the cause.
 */
static void add_remainder(struct sites *sites, enum resource resource, uint64_t used)
{
	uint64_t *total = resource == RESOURCE_MAPPINGS ? &sites->total_mappings : &sites->total_bytes;
	uint64_t remainder = subtract_capped(used, *total);
	struct site *site = &sites->site[sites->count];

	if (percent(remainder, used) <
	    (resource == RESOURCE_RESIDENT ? SAMPLED_REMAINDER_PERCENT : REMAINDER_PERCENT))
		return;
	*(resource == RESOURCE_MAPPINGS ? &site->mappings : &site->bytes) = remainder;
	*total = used;
	sites->count++;
}

/* Samples can come to more than there is, the more so where an allocator gives pages back and takes them
 * again. */
static void scale_down(struct sites *sites, uint64_t used)
{
	if (sites->resource != RESOURCE_RESIDENT || !used || sites->total_bytes <= used)
		return;
	for_each_site(site, sites)
		site->bytes = (unsigned __int128)site->bytes * used / sites->total_bytes;
	sites->total_bytes = used;
}

void sites_tally(const struct charges *charges, uint64_t used, struct sites *sites)
{
	struct tally *table = NULL, *tally, *next;

	add_all(&table, charges);
	/* With room for the remainder, and for the arenas. */
	*sites = (struct sites){.resource = charges->resource,
				.site = must_calloc(HASH_COUNT(table) + 2, sizeof(*sites->site))};
	for (size_t i = 0; i < charges->count; i++) {
		sites->total_bytes += charges->charge[i].bytes;
		sites->total_mappings += charges->charge[i].mappings;
	}
	HASH_ITER(hh, table, tally, next) {
		struct site *site = &sites->site[sites->count++];

		*site = tally->site;
		stack_ref(site->stack);
		site->bytes = (uint64_t)llround(tally->sum.bytes);
		site->unused = (uint64_t)llround(tally->sum.unused);
		site->mappings = (uint64_t)llround(tally->sum.mappings);
		site->estimated |= charges->resource == RESOURCE_RESIDENT;
		text_clean(site->name, sizeof(site->name), tally->name ?: "", FILE_NAME_SIZE);
	}
	HASH_FREE_ALL(table);
	scale_down(sites, used);
	add_remainder(sites, charges->resource, used);
	keep_biggest(sites, CANDIDATE_SITES);
	sites->keys = must_calloc(sites->count, sizeof(*sites->keys));
	for (size_t i = 0; i < sites->count; i++) {
		sites->keys[i] = sites->site[i].key;
		sites->site[i].members = 1ULL << i;
	}
}

static void merge(struct site *into, const struct site *site)
{
	into->members |= site->members;
	into->bytes += site->bytes;
	into->mappings += site->mappings;
	into->estimated |= site->estimated;
	if (strcmp(into->name, site->name) != 0)
		into->name[0] = '\0';
	stack_unref(site->stack);
}

/* Whichever call was a thread's first made its arena. Only the part that is in use is that call's doing. */
static void move_to_arenas(struct site *site, struct site *arenas)
{
	uint64_t unused = smaller(site->unused, site->bytes);
	uint64_t mappings = (uint64_t)llround((double)site->mappings * (double)unused / (double)site->bytes);

	if (!arenas->stack) {
		arenas->stack = stack_ref(site->stack);
		arenas->depth = larger(backtrace_culprit(site->stack, SIZE_MAX)->frame, 1);
	}
	/* On a map, a range has one colour. */
	if (unused > site->bytes / 2) {
		arenas->members |= site->members;
		site->members = 0;
	}
	arenas->estimated |= site->estimated;
	arenas->bytes += unused;
	arenas->mappings += mappings;
	site->bytes -= unused;
	site->mappings -= mappings;
}

void sites_finish(struct sites *sites)
{
	struct site *kept_end = sites->site;
	struct site arenas = {.call = CALL_MMAP, .arenas = true};

	/* One line of source calls from several addresses, and reaches the kernel by several ways. */
	for_each_site(site, sites) {
		struct site *twin = sites->site;

		/* A runtime that sets up its own heap has not grown it for anyone. */
		site->grew_heap |=
			site_is_pool(site) &&
			(site->call == CALL_BRK ||
			 backtrace_owner(site->stack, backtrace_culprit(site->stack, site->depth)) !=
				 OWNER_RUNTIME ||
			 site_is_arena_reservation(site));
		if (site->unused && site->bytes && site_is_arena_reservation(site))
			move_to_arenas(site, &arenas);
		while (twin < kept_end && (site->call != twin->call || site->grew_heap != twin->grew_heap ||
					   !backtraces_read_alike(twin->stack, &twin->depth, site->stack,
								  site->depth, SITE_DEPTH)))
			twin++;
		if (twin < kept_end)
			merge(twin, site);
		else
			*kept_end++ = *site;
	}
	if (arenas.stack)
		*kept_end++ = arenas;
	sites->count = kept_end - sites->site;
	keep_biggest(sites, MAX_SITES);
}

bool sites_keep_growth(struct sites *sites)
{
	struct sites grown = {.resource = sites->resource, .site = sites->site, .keys = sites->keys};

	for_each_site(site, sites) {
		grown.total_bytes += site->stack ? site->bytes : 0;
		grown.total_mappings += site->stack ? site->mappings : 0;
	}
	if (percent(sites_total(&grown), sites_total(sites)) < GROWTH_PERCENT)
		return false;
	for_each_site(site, sites)
		if (site->stack)
			grown.site[grown.count++] = *site;
	*sites = grown;
	return true;
}

static uint64_t named_amount(const struct sites *sites)
{
	uint64_t amount = 0;

	for (size_t i = 0; i < sites->count; i++)
		if (sites->site[i].stack || sites->site[i].before_trace)
			amount += site_amount(sites, &sites->site[i]);
	return amount;
}

bool sites_have_shrunk(const struct sites *before, const struct sites *now)
{
	return named_amount(now) < named_amount(before) / 10 * 9;
}

static int find_key(const struct sites *sites, uint64_t key)
{
	for (size_t i = 0; i < sites->count; i++)
		for (uint64_t members = sites->site[i].members; members; members &= members - 1)
			if (sites->keys[__builtin_ctzll(members)] == key)
				return (int)i;
	return NO_SITE;
}

int sites_find(const struct sites *sites, const struct origin *origin)
{
	const struct stack *stack = origin->stack ?: origin->site ? origin->site->latest : NULL;

	return stack ? find_key(sites, key_of(origin, stack)) : NO_SITE;
}

struct site_index site_index_new(const struct sites *sites, const struct regions *regions,
				 enum resource resource)
{
	struct site_index index = {sites, resource, NULL};

	for_each_region(region, regions, 0, sites->count ? UINT64_MAX : 0) {
		const struct origin *origin = answerable_call(region, resource);
		int site = origin && origin->stack ? find_key(sites, key_of(origin, origin->stack)) : NO_SITE;
		struct sampled_site *sampled;

		if (site == NO_SITE)
			continue;
		HASH_FIND_PTR(index.sampled, &origin->site, sampled);
		if (!sampled) {
			sampled = must_calloc(1, sizeof(*sampled));
			*sampled = (struct sampled_site){origin->site, .site = site};
			HASH_ADD_PTR(index.sampled, call_site, sampled);
		}
		sampled->site = site < sampled->site ? site : sampled->site;
	}
	return index;
}

int site_index_find(const struct site_index *index, const struct region *region)
{
	const struct origin *origin = answerable_call(region, index->resource);
	struct sampled_site *sampled = NULL;

	if (!origin || !index->sites->count)
		return NO_SITE;
	if (origin->site && !origin->stack)
		HASH_FIND_PTR(index->sampled, &origin->site, sampled);
	return sampled ? sampled->site : find_key(index->sites, key_of(origin, origin_stack(origin)));
}

void site_index_release(struct site_index *index)
{
	HASH_FREE_ALL(index->sampled);
}
