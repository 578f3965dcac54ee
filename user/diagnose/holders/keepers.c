#include "user/diagnose/holders/keepers.h"

#include "user/base/scan.h"
#include "user/diagnose/holders/pools.h"
#include "user/model/stack/backtrace.h"

/* With fewer, a share could be chance. */
#define LEAST_SAMPLES 12
#define LEAST_SAMPLES_OF_KEEPER 3

#define LEAST_KEEPER_PERCENT 2
#define LEAST_KEEPER_BYTES (512 * KIB)

/* A block that sampled page faults put at this much of its size counts in full. */
#define WHOLLY_TOUCHED_PERCENT 70

/* So many words may fail to settle for each that does, before their memory is taken to be of another kind. */
#define RESTLESS_PER_SETTLED 3

/* Go's heap is twice what is alive, and that can have doubled since its profile was published. */
#define MOST_HEAP_PER_PROFILED 4

#define LEAST_WORDS_OF_POOL 4
#define CALLERS_OF_KEEPER 3

struct charges keepers_charge_mappings(const struct holdings *holdings)
{
	struct charges charges = {RESOURCE_ADDRESSES, must_calloc(holdings->count, sizeof(struct charge)), 0};

	for (const struct holding *holding = holdings->each; holding < holdings->each + holdings->count;
	     holding++)
		if (holding->maker->site &&
		    (holding->maker->call == CALL_MMAP || holding->maker->call == CALL_MREMAP))
			charges.charge[charges.count++] =
				(struct charge){holding->maker, holding->mapped, .mappings = 1};
	return charges;
}

static bool has_same_mapper(const struct site *a, const struct site *b)
{
	return a->stack && b->stack &&
	       backtrace_names_agree(a->stack, backtrace_culprit(a->stack, SIZE_MAX), b->stack,
				     backtrace_culprit(b->stack, SIZE_MAX));
}

struct use {
	uint64_t touched;
	unsigned words;
	unsigned reused;
};

/* A program's own allocator has no known name, but its memory passes from one writer to another. */
static bool is_reused(const struct sites *mappers, const struct use *uses, const struct site *site)
{
	unsigned words = 0, reused = 0;

	for (size_t i = 0; i < mappers->count; i++) {
		if (!uses[i].words || !has_same_mapper(site, &mappers->site[i]))
			continue;
		words += uses[i].words;
		reused += uses[i].reused;
	}
	return words >= LEAST_WORDS_OF_POOL && 2 * reused > words;
}

/* Gives a basis to those who keep blocks. Returns how much of what was touched is theirs. */
static uint64_t find_blocks(const struct heap *heap, const struct holdings *holdings, struct sites *mappers)
{
	auto_free struct use *uses = must_calloc(mappers->count + 1, sizeof(*uses));
	struct use *use_of = uses + 1; /* NO_SITE has a place too */
	uint64_t touched = 0;

	for (size_t i = 0; i < holdings->count; i++)
		if (holdings->each[i].touched && holdings->each[i].maker->call != CALL_BRK)
			use_of[sites_find(mappers, holdings->each[i].maker)].touched +=
				holdings->each[i].touched;
	for (size_t i = 0; i < heap->word_count; i++) {
		struct use *use = &use_of[sites_find(mappers, heap->words[i].maker)];

		use->words++;
		use->reused += heap->words[i].is_reused;
	}
	for (size_t i = 0; i < mappers->count; i++) {
		struct site *site = &mappers->site[i];

		if (!site->stack || site->reservation || site_is_pool(site) ||
		    is_reused(mappers, use_of, site))
			continue;
		site->basis = BASIS_MAPPING;
		site->samples = site->mappings;
		touched += use_of[i].touched;
		if (percent(use_of[i].touched, site->bytes) < WHOLLY_TOUCHED_PERCENT) {
			site->bytes = use_of[i].touched;
			site->estimated = true;
		}
	}
	return touched;
}

static bool is_in_pool(const struct kept_word *word, const struct sites *mappers)
{
	int place = sites_find(mappers, word->maker);

	return word->is_confirmed && (place == NO_SITE || !mappers->site[place].basis);
}

/* Where a word's own block could not be checked, the others that were written from the same place speak for
 * it. */
static bool is_left_over(const struct heap *heap, const struct kept_word *word)
{
	int at_site = 0, in_all = 0;

	for (const struct kept_word *other = heap->words;
	     !word->tenancy && other < heap->words + heap->word_count; other++) {
		int vote = (other->tenancy == TENANCY_ANOTHERS) - (other->tenancy == TENANCY_WRITERS);

		at_site += other->writer->site == word->writer->site ? vote : 0;
		in_all += vote;
	}
	return word->tenancy ? word->tenancy == TENANCY_ANOTHERS : (at_site ?: in_all) > 0;
}

/* Beside a collector's heap only malloc's are sampled, and they are known by the words in them. */
static uint64_t touched_in_malloc(const struct heap *heap, const struct holdings *holdings)
{
	uint64_t touched = 0;

	for (const struct holding *holding = holdings->each; holding < holdings->each + holdings->count;
	     holding++) {
		bool is_sampled = holding->maker->call == CALL_BRK;

		for (size_t i = 0; holding->touched && i < heap->word_count && !is_sampled; i++)
			is_sampled = heap->words[i].maker == holding->maker;
		touched += is_sampled ? holding->touched : 0;
	}
	return touched;
}

struct charges keepers_charge_words(const struct heap *heap, const struct holdings *holdings, uint64_t grown,
				    struct sites *mappers, struct keepers *keepers)
{
	struct charges charges = {RESOURCE_RESIDENT, must_calloc(heap->word_count, sizeof(struct charge)), 0};
	uint64_t in_pools =
		smaller(subtract_capped(holdings->touched, find_blocks(heap, holdings, mappers)), grown);
	double weight = (double)heap->changed_weight;

	*keepers = (struct keepers){.sites = {RESOURCE_RESIDENT, .total_bytes = in_pools}};
	for_each_site(site, mappers)
		keepers->sites.total_bytes += site->basis ? site->bytes : 0;
	for (size_t i = 0; i < heap->word_count; i++)
		weight += is_in_pool(&heap->words[i], mappers) ? (double)heap->words[i].weight : 0;

	uint64_t sampled = heap->gaps & GAP_MOVING_HEAP ? smaller(touched_in_malloc(heap, holdings), in_pools)
							: in_pools;
	double settled = (double)heap->settled_count;
	double restless =
		(double)subtract_capped(heap->restless_count, RESTLESS_PER_SETTLED * heap->settled_count);
	double scale = weight > 0 ? (double)sampled / weight * settled / (settled + restless) : 0;

	for (const struct kept_word *word = heap->words; word < heap->words + heap->word_count; word++) {
		uint64_t bytes = (uint64_t)((double)word->weight * scale);

		if (!is_in_pool(word, mappers))
			continue;
		keepers->samples++;
		keepers->freed_samples += word->is_freed;
		keepers->freed_bytes += word->is_freed ? bytes : 0;
		if (!word->is_freed && is_left_over(heap, word))
			keepers->left_over_samples++;
		else if (!word->is_freed)
			charges.charge[charges.count++] = (struct charge){word->writer, bytes, .mappings = 1};
	}
	return charges;
}

struct sites keepers_in_profile(const struct heap *heap, bool only_of_growth, struct keepers *keepers)
{
	struct sites profiled = {RESOURCE_RESIDENT, must_calloc(heap->profile.count, sizeof(struct site)),
				 .total_bytes = heap->profile.total_bytes};
	uint64_t samples = heap->profile_samples;

	for_each_site(site, &heap->profile) {
		if (only_of_growth && site->before_trace) {
			profiled.total_bytes = subtract_capped(profiled.total_bytes, site->bytes);
			samples = subtract_capped(samples, site->samples);
			continue;
		}
		profiled.site[profiled.count++] = *site;
		(void)stack_ref(site->stack);
	}
	keepers->samples += samples;
	return profiled;
}

static bool have_same_function(const struct frame_name *a, const struct frame_name *b)
{
	return a && b && a->function && b->function && strcmp(a->function, b->function) == 0 &&
	       strcmp(a->file ?: "", b->file ?: "") == 0;
}

/* One function fills an object on several lines. Cuts `into` off where their callers part. */
static bool joins(struct site *into, const struct site *site)
{
	const struct frame_name *own = backtrace_keeper(into->stack, into->depth), *left = own;
	const struct frame_name *other = backtrace_keeper(site->stack, site->depth), *right = other;

	for (size_t alike = 0; left || right; alike++) {
		if (!have_same_function(left, right) &&
		    !backtrace_names_agree(into->stack, left, site->stack, right)) {
			if (alike >= CALLERS_OF_KEEPER && left)
				into->depth = smaller(into->depth, left->frame);
			return alike >= CALLERS_OF_KEEPER;
		}
		left = backtrace_caller(into->stack, own, left);
		right = backtrace_caller(site->stack, other, right);
	}
	return true;
}

static void add_keepers(struct sites *keepers, const struct sites *candidates)
{
	for_each_site(site, candidates) {
		struct site *twin = keepers->site;

		if (!site->basis || !site->stack || !site->bytes)
			continue;
		while (twin < keepers->site + keepers->count &&
		       (twin->basis != site->basis || !joins(twin, site)))
			twin++;
		if (twin == keepers->site + keepers->count) {
			*twin = (struct site){
				.basis = site->basis, .stack = stack_ref(site->stack), .depth = site->depth};
			keepers->count++;
		}
		twin->bytes += site->bytes;
		twin->samples += site->samples;
		twin->estimated |= site->estimated;
	}
}

/* Go samples every large object, so one of those says as much as many small ones. */
static bool has_enough_samples(const struct heap *heap, const struct site *keeper,
			       const struct keepers *keepers)
{
	if (keeper->basis == BASIS_RUNTIME_PROFILE && keeper->bytes >= LEAST_SAMPLES * heap->go.rate)
		return true;

	/* Where most words are an earlier block's, a few of them pass for their own by chance. */
	uint64_t least =
		keepers->left_over_samples > keepers->samples / 2 ? LEAST_SAMPLES : LEAST_SAMPLES_OF_KEEPER;

	return keeper->basis == BASIS_MAPPING ||
	       (keeper->samples >= least && keepers->samples >= LEAST_SAMPLES);
}

/* V8 makes these for whichever line of the program finds its heap full. */
static bool is_collectors_table(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->name_count; i++)
		if (is_like(stack->names[i].function ?: "", "v8::internal::MemoryAllocator::*",
			    "v8::internal::MainAllocator::*", "v8::internal::Heap::CollectGarbage*"))
			return true;
	return false;
}

/* A collector's own tables grow with the heap, and are not why that grows. */
static bool is_worth_naming(const struct heap *heap, const struct site *keeper, const struct keepers *keepers)
{
	return backtrace_owner(keeper->stack, backtrace_culprit(keeper->stack, keeper->depth)) >=
		       OWNER_STANDARD &&
	       !is_collectors_table(keeper->stack) && keeper->bytes >= LEAST_KEEPER_BYTES &&
	       percent(keeper->bytes, keepers->sites.total_bytes) >= LEAST_KEEPER_PERCENT &&
	       has_enough_samples(heap, keeper, keepers);
}

static int by_bytes(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* A table and its entries have one keeper. A few stray samples must not spoil a figure that is exact. */
static void join_bases(struct sites *keepers)
{
	for_each_site(smaller_part, keepers) {
		for (struct site *part = keepers->site; part < smaller_part && smaller_part->bytes; part++) {
			if (part->basis == smaller_part->basis || smaller_part->bytes < part->bytes / 10 ||
			    part->basis == BASIS_RUNTIME_PROFILE || !joins(part, smaller_part))
				continue;
			part->bytes += smaller_part->bytes;
			part->estimated = true;
			smaller_part->bytes = 0;
		}
	}
}

/* Why most of the memory has no keeper, if that is so; otherwise, what a keeper cannot be told from. */
static unsigned gaps_of(const struct heap *heap, const struct keepers *keepers)
{
	uint64_t explained = keepers->freed_bytes, in_malloc = 0;
	uint64_t unwritten = heap->unwritten_count + keepers->left_over_samples;

	for_each_site(keeper, &keepers->sites)
		explained += keeper->bytes;
	for (size_t i = 0; i < heap->word_count; i++)
		in_malloc += heap->words[i].is_in_malloc;
	if (explained < keepers->sites.total_bytes / 2)
		return (heap->gaps & ~(heap->go.rate ? GAP_MOVING_HEAP : 0))
			       ?: unwritten >= LEAST_SAMPLES && 2 * unwritten > keepers->samples
				  ? GAP_UNWRITTEN
			  : keepers->samples < LEAST_SAMPLES ? GAP_FEW_SAMPLES
							     : 0;
	return keepers->sites.count && keepers->sites.site->basis == BASIS_LAST_WRITE &&
			       in_malloc < heap->word_count / 2
		       ? GAP_FREES_UNSEEN
		       : 0;
}

/* What nothing else explains is Go's heap. Its garbage is nobody's, and must not dilute the shares. */
static uint64_t total_with_profile(const struct keepers *keepers, const struct sites *profiled)
{
	uint64_t outside = keepers->freed_bytes;

	for_each_site(keeper, &keepers->sites)
		outside += keeper->bytes;

	uint64_t collected = subtract_capped(keepers->sites.total_bytes, outside);

	return outside + larger(profiled->total_bytes, collected / MOST_HEAP_PER_PROFILED);
}

unsigned keepers_finish(const struct heap *heap, struct sites *blocks, struct sites *writers,
			struct sites *profiled, struct keepers *keepers)
{
	struct sites *sites = &keepers->sites;
	size_t count = 0;

	for_each_site(writer, writers) {
		writer->basis = BASIS_LAST_WRITE;
		writer->samples = writer->mappings;
	}
	sites->site = must_calloc(blocks->count + writers->count + profiled->count, sizeof(*sites->site));
	add_keepers(sites, blocks);
	add_keepers(sites, writers);
	if (heap->go.rate)
		sites->total_bytes = total_with_profile(keepers, profiled);
	add_keepers(sites, profiled);
	sites_release(profiled);
	sites_release(blocks);
	sites_release(writers);
	qsort(sites->site, sites->count, sizeof(*sites->site), by_bytes);
	join_bases(sites);
	qsort(sites->site, sites->count, sizeof(*sites->site), by_bytes);
	for_each_site(keeper, sites) {
		if (count < MAX_SITES && is_worth_naming(heap, keeper, keepers))
			sites->site[count++] = *keeper;
		else
			stack_unref(keeper->stack);
	}
	sites->count = count;
	if (keepers->samples < LEAST_SAMPLES)
		keepers->freed_bytes = keepers->freed_samples = 0;
	return gaps_of(heap, keepers);
}
