/*
 * The runtime has a bucket for each stack and size that it has sampled. A bucket counts allocations and frees
 * four times: once for all that a finished collection has published, and once for each of three cycles that
 * are pending. Only the published counts say what is alive, and they are one or two collections old.
 */
#include "user/symbols/go/buckets.h"

#include <math.h>
#include <unistd.h>

/* About 100 ms of reading. The newest come first. */
#define MOST_BUCKETS 50000

#define HEAP_BUCKET 1
#define MOST_RECORDED_FRAMES 1024
#define USUAL_FRAMES 40
#define PENDING_CYCLES 3
#define MOST_RATE (4 * GIB)
#define MOST_BYTES (1ULL << 47)

/* With fewer samples, a stack's habits could be chance. */
#define LEAST_TELLING_SAMPLES 3
#define MOSTLY 0.75

/* An object of this many times the rate is all but sure to be sampled. */
#define SURE_RATES 4

struct cycle {
	uint64_t allocations, frees, allocated_bytes, freed_bytes;
};

struct counts {
	struct cycle published, pending[PENDING_CYCLES];
};

struct bucket {
	uint64_t next_in_chain, next, type, hash, size, depth;
	uint64_t words[MOST_RECORDED_FRAMES +
		       sizeof(struct counts) / sizeof(uint64_t)]; /* stack, then counts */
};

struct amount {
	double samples;
	double bytes; /* that they stand for */
};

/* Of one bucket, and later of all that have its stack. */
struct tally {
	uint64_t key;
	uint64_t address;
	struct amount allocated, freed; /* as published */
	struct amount allocated_since;
	double cycle_allocated, cycle_freed; /* the most bytes in a pending cycle */
	struct largest {
		uint64_t alive, freed, since;
	} largest; /* of the objects that are too large to have been missed */
	struct amount kept;
};

static bool read_word(int memory, uint64_t address, uint64_t *word)
{
	return pread(memory, word, sizeof(*word), (off_t)address) == sizeof(*word);
}

static ssize_t bucket_size(uint64_t depth)
{
	return (ssize_t)(offsetof(struct bucket, words) + depth * sizeof(uint64_t) + sizeof(struct counts));
}

static const struct counts *counts_of(const struct bucket *bucket)
{
	return (const struct counts *)&bucket->words[bucket->depth];
}

static bool read_once(int memory, uint64_t address, struct bucket *bucket)
{
	ssize_t got = pread(memory, bucket, bucket_size(USUAL_FRAMES), (off_t)address);

	if (got < bucket_size(0) || bucket->depth > MOST_RECORDED_FRAMES)
		return false;
	if (got < bucket_size(bucket->depth))
		got = pread(memory, bucket, bucket_size(bucket->depth), (off_t)address);
	if (bucket->type != HEAP_BUCKET || bucket->depth > MOST_RECORDED_FRAMES ||
	    got < bucket_size(bucket->depth) || bucket->size > MOST_BYTES)
		return false;

	const struct cycle *published = &counts_of(bucket)->published;

	return published->allocated_bytes == published->allocations * bucket->size &&
	       published->freed_bytes == published->frees * bucket->size;
}

/* The runtime may be publishing it at this moment. What fails twice has another layout. */
static bool read_bucket(int memory, uint64_t address, struct bucket *bucket)
{
	for (int tries = 0; tries < 2; tries++)
		if (read_once(memory, address, bucket))
			return true;
	return false;
}

static void add_amount(struct amount *sum, struct amount part)
{
	sum->samples += part.samples;
	sum->bytes += part.bytes;
}

static struct amount amount_of(uint64_t samples, double weight)
{
	return (struct amount){(double)samples, (double)samples * weight};
}

static struct tally tally_of(const struct bucket *bucket, uint64_t address, uint64_t rate)
{
	const struct counts *counts = counts_of(bucket);
	/* An object is sampled with a chance of 1 - e^(-size / rate), and at a rate of 1 always. */
	double size = (double)(bucket->size ?: 1),
	       weight = rate == 1 ? size : size / -expm1(-size / (double)rate);
	struct tally tally = {1, address, amount_of(counts->published.allocations, weight),
			      .freed = amount_of(counts->published.frees, weight)};

	for (size_t i = 0; i < smaller(bucket->depth, (uint64_t)STACK_MAX_DEPTH); i++)
		tally.key = hash_mix(tally.key, bucket->words[i]);
	for (const struct cycle *cycle = counts->pending; cycle < counts->pending + PENDING_CYCLES; cycle++) {
		add_amount(&tally.allocated_since, amount_of(cycle->allocations, weight));
		tally.cycle_allocated = fmax(tally.cycle_allocated, (double)cycle->allocations * weight);
		tally.cycle_freed = fmax(tally.cycle_freed, (double)cycle->frees * weight);
	}
	if (bucket->size >= larger(SURE_RATES * rate, MIB))
		tally.largest =
			(struct largest){tally.allocated.samples > tally.freed.samples ? bucket->size : 0,
					 tally.freed.samples > 0 ? bucket->size : 0,
					 tally.allocated_since.samples > 0 ? bucket->size : 0};
	return tally;
}

static void add_tally(struct tally *sum, const struct tally *part)
{
	add_amount(&sum->allocated, part->allocated);
	add_amount(&sum->freed, part->freed);
	add_amount(&sum->allocated_since, part->allocated_since);
	sum->cycle_allocated += part->cycle_allocated;
	sum->cycle_freed += part->cycle_freed;
	sum->largest = (struct largest){larger(sum->largest.alive, part->largest.alive),
					larger(sum->largest.freed, part->largest.freed),
					larger(sum->largest.since, part->largest.since)};
}

static struct amount kept_by(const struct tally *tally)
{
	struct amount alive = {tally->allocated.samples - tally->freed.samples,
			       tally->allocated.bytes - tally->freed.bytes};

	if (alive.samples < 1 || alive.bytes < 1)
		return (struct amount){0};
	/* A slice or a table that grows frees only smaller copies of itself. Its latest may be pending. */
	if (tally->largest.freed && tally->largest.alive > tally->largest.freed)
		return (struct amount){alive.samples, fmax(alive.bytes, (double)tally->largest.since)};

	double freed_share = tally->freed.bytes / tally->allocated.bytes;
	double garbage_per_cycle = fmax(tally->cycle_freed, tally->cycle_allocated * freed_share);
	/* A few samples of short-lived objects can be chance. That is two standard deviations. */
	double doubt = freed_share > MOSTLY && !tally->largest.alive ? 2 / sqrt(alive.samples) : 0;

	/* What is allocated while the collector marks counts as alive. That is about a third of a cycle's. */
	if (alive.bytes * (1 - doubt) <= garbage_per_cycle / 2)
		return (struct amount){0};
	/* A heap can double between collections. Code that has let go of nothing is taken to go on that way.
	 */
	if (alive.samples >= LEAST_TELLING_SAMPLES &&
	    tally->freed.bytes + tally->cycle_freed < alive.bytes / 20)
		add_amount(&alive, tally->allocated_since);
	return alive;
}

static int by_key(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

static int by_kept(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return (a->kept.bytes < b->kept.bytes) - (a->kept.bytes > b->kept.bytes);
}

/* Leaves one for each stack that keeps memory, biggest first. Returns how many. */
static size_t rank_stacks(struct tally *tallies, size_t count)
{
	size_t stacks = 0;

	qsort(tallies, count, sizeof(*tallies), by_key);
	for (size_t i = 0; i < count;) {
		struct tally sum = tallies[i];

		while (++i < count && tallies[i].key == sum.key)
			add_tally(&sum, &tallies[i]);
		sum.kept = kept_by(&sum);
		if (sum.kept.samples > 0)
			tallies[stacks++] = sum;
	}
	qsort(tallies, stacks, sizeof(*tallies), by_kept);
	return stacks;
}

/* The runtime also lists the callers that a function was inlined into. Naming a frame finds those again. */
static void copy_frames(const struct bucket *bucket, const struct go_table *table, uint64_t bias,
			struct go_stack *stack)
{
	size_t listed = smaller(bucket->depth, (uint64_t)STACK_MAX_DEPTH);

	stack->depth = 0;
	stack->is_cut = listed < bucket->depth;
	for (size_t i = 0; i < listed;) {
		uint64_t callers[GO_MOST_INLINED];
		size_t count = go_inlined_callers(table, bucket->words[i] - 1 - bias, callers);

		stack->returns[stack->depth++] = bucket->words[i++];
		/* It leaves out wrappers. */
		for (size_t caller = 0; caller < count && i < listed; caller++)
			i += bucket->words[i] - 1 - bias == callers[caller];
	}
}

static uint64_t whole(double number)
{
	return (uint64_t)fmin(number, (double)MOST_BYTES);
}

static bool tally_list(int memory, uint64_t address, uint64_t rate, struct tally *tallies, size_t *count)
{
	struct bucket bucket;

	for (*count = 0; address && *count < MOST_BUCKETS; address = bucket.next) {
		if (!read_bucket(memory, address, &bucket))
			return false;
		tallies[(*count)++] = tally_of(&bucket, address, rate);
	}
	return true;
}

static bool add_stack(int memory, const struct tally *tally, const struct go_table *table, uint64_t bias,
		      struct go_profile *profile)
{
	struct bucket bucket;

	profile->bytes += whole(tally->kept.bytes);
	profile->samples += whole(tally->kept.samples);
	if (profile->count == GO_PROFILE_STACKS)
		return true;
	if (!read_bucket(memory, tally->address, &bucket))
		return false;

	struct go_stack *stack = &profile->stacks[profile->count++];

	*stack = (struct go_stack){tally->key, whole(tally->kept.bytes), whole(tally->kept.samples),
				   .allocations =
					   whole(tally->allocated.samples + tally->allocated_since.samples)};
	copy_frames(&bucket, table, bias, stack);
	return true;
}

bool go_read_buckets(int memory, const struct go_table *table, const struct go_variables *variables,
		     uint64_t bias, struct go_profile *profile)
{
	uint64_t head;
	size_t count;

	profile->count = profile->bytes = profile->samples = 0;
	if (!read_word(memory, variables->rate + bias, &profile->rate) || profile->rate > MOST_RATE ||
	    !read_word(memory, variables->buckets + bias, &head))
		return false;
	if (!profile->rate)
		return true;

	/* Most of it is never touched. */
	struct tally *tallies = malloc(MOST_BUCKETS * sizeof(*tallies));
	bool is_sound = tallies && tally_list(memory, head, profile->rate, tallies, &count);

	count = is_sound ? rank_stacks(tallies, count) : 0;
	for (size_t i = 0; i < count && is_sound; i++)
		is_sound = add_stack(memory, &tallies[i], table, bias, profile);
	free(tallies);
	return is_sound;
}
