/* The whole address space, coloured by holder. */

#include "user/report/parts.h"

#define EVEN_ROWS 4
#define MOST_ROWS 5
#define SMALLEST_SKIP (64 * MIB)
#define STACK_GUARD MIB /* the kernel's default stack_guard_gap */

struct map {
	const struct finding *finding;
	const struct range *ranges;
	size_t count;
	struct strip window;
	uint64_t mapped, covered;
	const char *free_word;
	struct strip rows[MOST_ROWS];
	size_t row_count;
	bool even; /* the rows have one scale, and leave nothing out */
	struct strip request;
	bool below_stack; /* the gap that it is laid against */
};

/* What lies before range `index`, or after the last. */
static struct strip gap_before(const struct map *map, size_t index)
{
	return (struct strip){index ? map->ranges[index - 1].end : map->window.start,
			      index < map->count ? map->ranges[index].start : map->window.end};
}

static uint64_t size_of(struct strip strip)
{
	return strip.end - strip.start;
}

static void choose_even_rows(struct map *map, size_t rows)
{
	/* A 32-bit window is a few pages short at each end, and round numbers read better. */
	uint64_t start = map->window.start & ~(MIB - 1);
	uint64_t step = add_capped((map->window.end - start - 1) / rows | (MIB - 1), 1);

	for (; start < map->window.end; map->row_count++) {
		uint64_t end = map->row_count + 1 == rows ? map->window.end
							  : smaller(add_capped(start, step), map->window.end);

		map->rows[map->row_count] = (struct strip){start, end};
		start = end;
	}
}

/* A 64-bit space is a few islands in an ocean, so each island gets a row. */
static void choose_islands(struct map *map)
{
	map->rows[map->row_count++] = (struct strip){map->ranges->start, map->ranges[map->count - 1].end};
	while (map->row_count < MOST_ROWS) {
		struct strip widest = {0};
		size_t cut = 0;

		for (size_t i = 1, row = 0; i < map->count; i++) {
			struct strip gap = gap_before(map, i);

			if (gap.start == map->rows[row].end) {
				row++;
			} else if (size_of(gap) > larger(size_of(widest), SMALLEST_SKIP) &&
				   size_of(gap) > size_of(map->rows[row]) / 3) {
				widest = gap;
				cut = row;
			}
		}
		if (!size_of(widest))
			return;
		for (size_t row = map->row_count++; row > cut; row--)
			map->rows[row] = map->rows[row - 1];
		map->rows[cut].end = widest.start;
		map->rows[cut + 1].start = widest.end;
	}
}

/* Laid against the largest gap, unless this map has one that it would have fitted. */
static void place_request(struct map *map, uint64_t bytes)
{
	struct strip largest = {0};

	for (size_t i = 0; i <= map->count; i++) {
		struct strip gap = gap_before(map, i);
		bool below_stack = i < map->count && strcmp(map->ranges[i].name ?: "", "[stack]") == 0;

		gap.end -= below_stack ? smaller(size_of(gap), STACK_GUARD) : 0;
		if (size_of(gap) > size_of(largest)) {
			largest = gap;
			map->below_stack = below_stack;
		}
	}
	if (!size_of(largest) || bytes <= size_of(largest) || bytes > size_of(map->window))
		return;
	map->request.start = smaller(largest.start, map->window.end - bytes);
	map->request.end = map->request.start + bytes;
}

static struct map map_of(const struct finding *finding, const struct finding *failure)
{
	struct map map = {
		.finding = finding, .ranges = finding->layout.ranges, .count = finding->layout.range_count};
	bool partial = fact_is(finding, "layout.partial", "true");
	uint64_t start = UINT64_MAX, end = 0, wanted = fact_number(failure, "evidence.requested_bytes");

	(void)parse_address(fact_text(finding, "layout.start"), &start);
	(void)parse_address(fact_text(finding, "layout.end"), &end);
	map.window =
		(struct strip){smaller(start, map.ranges->start), larger(end, map.ranges[map.count - 1].end)};
	map.free_word = partial ? "free or unknown" : "free";
	for (size_t i = 0; i < map.count; i++) {
		map.mapped += map.ranges[i].bytes;
		map.covered += map.ranges[i].end - map.ranges[i].start;
	}
	map.even = fact_is(failure, "cause", "fragmentation") || map.covered > size_of(map.window) / 16;
	/* A large request is easier to judge in one piece. */
	if (map.even)
		choose_even_rows(&map, wanted > size_of(map.window) / 16 ? 1 : EVEN_ROWS);
	else
		choose_islands(&map);
	if (map.even && !partial)
		place_request(&map, wanted);
	return map;
}

static bool continues(const struct map *map, size_t index)
{
	const struct range *range = &map->ranges[index];

	return !size_of(gap_before(map, index)) && range->site == range[-1].site &&
	       strcmp(range->name ?: "", range[-1].name ?: "") == 0;
}

/* Neighbours with one holder are named once. */
static void put_names(FILE *out, const struct map *map, struct strip row)
{
	for (size_t first = 0, next; first < map->count; first = next) {
		const struct range *range = &map->ranges[first];

		for (next = first + 1; next < map->count && continues(map, next);)
			next++;
		if (range->bytes > (range->end - range->start) / 4 * 3)
			strip_name(out, row, (struct strip){range->start, map->ranges[next - 1].end},
				   range_label(map->finding, range).text);
	}
}

static void put_row(FILE *out, const struct map *map, struct strip row)
{
	char wanted[64];

	strip_open(out, row);
	for (size_t i = 0; i <= map->count; i++)
		strip_gap(out, row, gap_before(map, i), map->free_word);
	for (size_t i = 0; i < map->count; i++)
		strip_range(out, row, map->finding, &map->ranges[i]);
	put_names(out, map, row);
	markup(out, "</svg>\n");
	set_text(wanted, "%s wanted", BYTES(size_of(map->request)));
	strip_bracket(out, row, map->request, wanted);
	strip_pointer(out, row, map->finding);
}

/* A hairline needs no key, unless it stands alone and so cuts a gap in two. */
static bool is_visible(const struct map *map, int site)
{
	for (const struct strip *row = map->rows; row < map->rows + map->row_count; row++) {
		uint64_t bytes = 0, least = size_of(*row) / 300;

		for (size_t i = 0; i < map->count; i++) {
			const struct range *range = &map->ranges[i];
			uint64_t part = subtract_capped(smaller(range->end, row->end),
							larger(range->start, row->start));

			if (range->site != site || !part)
				continue;
			bytes += part;
			if (bytes > least ||
			    smaller(size_of(gap_before(map, i)), size_of(gap_before(map, i + 1))) > least)
				return true;
		}
	}
	return false;
}

static void put_legend(FILE *out, const struct map *map)
{
	markup(out, "<p class='legend'>");
	for (size_t i = 0; i < finding_holders(map->finding)->count; i++) {
		const struct site *site = &finding_holders(map->finding)->site[i];

		if (!is_visible(map, i))
			continue;
		markup(out, "<span>");
		html_holder_key(out, i);
		markup(out, " %s", distinct_site_label(map->finding, site).text);
		if (site->stack && (site->name[0] || site->grew_heap))
			markup(out, " (%s)", shortened(site->name[0] ? site->name : "heap").text);
		markup(out, "</span>");
	}
	if (is_visible(map, NO_SITE))
		markup(out, "<span><span class='key hn'></span> other mappings</span>");
	markup(out, "<span><span class='key free'></span> %s</span></p>", map->free_word);
}

static bool has_ranges(const struct finding *finding, const void *unused)
{
	return finding->layout.range_count;
}

bool html_map(FILE *out, const struct incident *incident)
{
	const struct finding *finding = incident_pick(incident, has_ranges, NULL);

	if (!finding)
		return false;

	struct map map = map_of(finding, unmet_request(incident));

	markup(out, "<figure class='map'><h3>%s</h3>",
	       fact_is(finding, "layout.space", "gpu") ? "The GPU's address space" : "The address space");
	for (size_t i = 0; i < map.row_count; i++) {
		if (i && !map.even)
			markup(out, "<p class='skip soft'>⋯ %s %s ⋯</p>",
			       BYTES(map.rows[i].start - map.rows[i - 1].end), map.free_word);
		put_row(out, &map, map.rows[i]);
	}
	put_legend(out, &map);
	markup(out, "<figcaption>%s is mapped. %s; the smallest ranges are widened to a hairline.",
	       BYTES(map.mapped), map.even ? "To scale" : "Each row has its own scale");
	if (map.mapped < map.covered)
		markup(out,
		       " Where many ranges are drawn as one, the height shows how much of it is mapped.");
	if (finding_holders(finding)->resource == RESOURCE_RESIDENT && finding_holders(finding)->count)
		markup(out,
		       " A range has the colour of whoever touched most in it, however little is resident.");
	if (size_of(map.request))
		markup(out, " The refused request is laid against the largest gap%s.",
		       map.below_stack ? ", whose top the kernel keeps for the stack" : "");
	if (fact_is(finding, "layout.partial", "true"))
		markup(out, " Some ranges were not seen, so a gap may not be free.");
	html_moment(out, incident, finding);
	markup(out, "</figcaption></figure>\n");
	return true;
}
