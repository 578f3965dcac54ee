#include "user/diagnose/holders/ranges.h"

#define DWARFING_RATIO 1024

/* What lies between range `index` and the one before it. */
struct border {
	uint64_t worth;
	size_t index;
};

int shares_biggest(const struct shares *shares)
{
	int biggest = 0;

	for (int i = 1; i <= MAX_SITES; i++)
		if (shares->bytes[i] > shares->bytes[biggest])
			biggest = i;
	return biggest - 1;
}

static bool have_same_name(const struct range *a, const struct range *b)
{
	return strncmp(a->name ?: "", b->name ?: "", FILE_NAME_SIZE) == 0;
}

static bool have_same_holder(const struct range *a, const struct range *b)
{
	return a->site == b->site && (a->site != NO_SITE || have_same_name(a, b));
}

/* The bytes of the neighbours, from `first` up, that have its holder. */
static uint64_t holding_from(const struct range *first, const struct range *end)
{
	uint64_t bytes = 0;

	for (const struct range *range = first; range < end && have_same_holder(first, range); range++)
		bytes += range->bytes;
	return bytes;
}

/* Joined to such a one, a crowd of small mappings would seem to be spread all over it. */
static bool dwarfs(const struct range *a, const struct range *b)
{
	return a->bytes / DWARFING_RATIO >= b->bytes;
}

/* Leaves out those that would show nothing. Returns how many there are. */
static size_t weigh_borders(const struct range *ranges, size_t count, struct border *borders)
{
	uint64_t holding = holding_from(ranges, ranges + count), largest_gap = 0;
	struct border *widest = NULL;
	size_t found = 0;

	for (size_t i = 1; i < count; i++) {
		uint64_t gap = ranges[i].start - ranges[i - 1].end, worth = gap;

		if (!have_same_holder(&ranges[i - 1], &ranges[i])) {
			uint64_t next_holding = holding_from(&ranges[i], ranges + count);

			worth = add_capped(gap, larger(holding, next_holding));
			holding = next_holding;
		} else if (!gap &&
			   (dwarfs(&ranges[i - 1], &ranges[i]) || dwarfs(&ranges[i], &ranges[i - 1]))) {
			worth = smaller(ranges[i - 1].bytes, ranges[i].bytes);
		}
		if (gap > largest_gap) {
			largest_gap = gap;
			widest = &borders[found];
		}
		if (worth)
			borders[found++] = (struct border){worth, i};
	}
	/* It decides whether a request fits. */
	if (widest)
		widest->worth = UINT64_MAX;
	return found;
}

static int by_index(const void *left, const void *right)
{
	const struct border *a = left, *b = right;

	return (a->index > b->index) - (a->index < b->index);
}

/* Among equals the roundest index goes first, which spreads the survivors evenly. */
static int by_worth(const void *left, const void *right)
{
	const struct border *a = left, *b = right;

	return (a->worth < b->worth) - (a->worth > b->worth)
		       ?: __builtin_ctzl(b->index) - __builtin_ctzl(a->index) ?: by_index(a, b);
}

static struct range join(const struct range *first, const struct range *end)
{
	struct range whole = *first;
	struct shares shares = {0};

	shares_add(&shares, first->site, first->bytes);
	for (const struct range *range = first + 1; range < end; range++) {
		whole.largest_gap = larger(whole.largest_gap, range->start - whole.end);
		whole.end = range->end;
		whole.bytes += range->bytes;
		whole.mappings += range->mappings - range->continues;
		whole.has_protection &= range->protection == whole.protection;
		whole.reserved &= range->reserved;
		whole.name = have_same_name(&whole, range) ? whole.name : NULL;
		shares_add(&shares, range->site, range->bytes);
	}
	whole.site = (int16_t)shares_biggest(&shares);
	return whole;
}

size_t ranges_merge(struct range *ranges, size_t count, size_t cap)
{
	if (count <= cap)
		return count;

	auto_free struct border *borders = must_calloc(count, sizeof(*borders));
	size_t kept = weigh_borders(ranges, count, borders);

	if (kept >= cap) {
		qsort(borders, kept, sizeof(*borders), by_worth);
		kept = cap - 1;
		qsort(borders, kept, sizeof(*borders), by_index);
	}
	borders[kept++].index = count;
	for (size_t i = 0; i < kept; i++)
		ranges[i] = join(ranges + (i ? borders[i - 1].index : 0), ranges + borders[i].index);
	return kept;
}
