/* A close-up of the address that a fault or a failed call was about, beside its neighbours. */
#include "user/report/parts.h"

#define EACH_SIDE 3

struct neighbours {
	const struct range *range;
	size_t count;
};

/* Where the layout has none, a fault's evidence may still name one, which is then put in `own`. */
static struct neighbours neighbours_of(const struct finding *finding, struct range *own)
{
	bool on_gpu = finding->kind == KIND_GPU_FAULT;

	if (finding->layout.near_count || (!on_gpu && finding->kind != KIND_CRASH))
		return (struct neighbours){finding->layout.near, finding->layout.near_count};
	*own = (struct range){
		.start = on_gpu ? finding->gpu.range_start : finding->crash.area.start,
		.end = on_gpu ? finding->gpu.range_end : finding->crash.area.end,
		.name = !on_gpu && finding->crash.area.name[0] ? finding->crash.area.name : NULL,
		.site = NO_SITE,
		.released = finding->deeds[DEED_FREED].call != CALL_NONE,
	};
	own->bytes = own->end - own->start;
	return (struct neighbours){own, own->end > own->start};
}

static bool holds(const struct range *range, uint64_t address)
{
	return range->start <= address && address < range->end;
}

static uint64_t distance(const struct range *range, uint64_t address)
{
	return larger(subtract_capped(range->start, address), subtract_capped(address, range->end));
}

/* A released range wins over whatever has been mapped in its place. */
static const struct range *nearest(const struct neighbours *near, uint64_t address)
{
	const struct range *best = near->range;

	for (const struct range *range = near->range; range < near->range + near->count; range++) {
		if (holds(range, address) ? !holds(best, address) || range->released
					  : distance(range, address) < distance(best, address))
			best = range;
	}
	return best;
}

static struct strip choose_strip(const struct neighbours *near, uint64_t address)
{
	const struct range *focus = nearest(near, address), *last = &near->range[near->count - 1];
	uint64_t page = address & ~(SMALL_PAGE_BYTES - 1);
	uint64_t start = smaller(focus->start, page),
		 end = larger(focus->end, add_capped(page, SMALL_PAGE_BYTES));
	uint64_t margin = (end - start) / 2 / SMALL_PAGE_BYTES * SMALL_PAGE_BYTES + SMALL_PAGE_BYTES;
	struct strip strip = {subtract_capped(start, margin), add_capped(end, margin)};

	/* Past the outermost neighbours nothing is known, and it must not look free. */
	strip.start = larger(strip.start, smaller(start, near->range->start));
	strip.end = smaller(strip.end, larger(end, last->end));
	if (focus->released)
		return strip;

	/* Near the edge of a large range, the edge is what matters. */
	uint64_t edge = holds(focus, address) ? smaller(address - focus->start, focus->end - address)
					      : distance(focus, address);
	uint64_t reach = (smaller(edge / KIB, 1ULL << 51) + 8) * SMALL_PAGE_BYTES;

	return (struct strip){larger(strip.start, subtract_capped(page, reach)),
			      smaller(strip.end, add_capped(page, reach))};
}

static void put_strip(FILE *out, const struct finding *finding, const struct neighbours *near,
		      uint64_t address)
{
	struct strip strip = choose_strip(near, address);

	strip_open(out, strip);
	for (int released = 0; released < 2; released++) {
		for (const struct range *range = near->range; range < near->range + near->count; range++) {
			if (range->released != released)
				continue;
			strip_range(out, strip, finding, range);
			if (!released)
				strip_name(out, strip, (struct strip){range->start, range->end},
					   range_label(finding, range).text);
		}
	}
	markup(out, "</svg>\n");
	strip_pointer(out, strip, finding);
}

static void put_neighbour(FILE *out, const struct finding *finding, const struct range *range,
			  uint64_t address)
{
	markup(out, "<tr class='%s'><td class='fit'>", holds(range, address) ? "here" : "");
	if (range->released)
		markup(out, "<span class='key released'></span>");
	else
		html_holder_key(out, range->site);
	markup(out, "<td class='mono fit'>%s<td class='n'>%s<td class='mono fit spare'>%s<td>%s%s",
	       ADDRESS(range->start), BYTES(range->end - range->start), range_permissions(range),
	       range->released ? "released " : "", range->name ?: "");
	if (!range->name && range->site != NO_SITE)
		markup(out, "%s%s", finding_holders(finding)->site[range->site].stack ? "by " : "",
		       site_label(&finding_holders(finding)->site[range->site]).text);
	if (holds(range, address))
		markup(out, " ◀ the address is %s into it", BYTES(address - range->start));
	markup(out, "\n");
}

static void put_stray(FILE *out, const struct range *range, uint64_t address)
{
	markup(out, "<tr class='here'><td>▶<td class='mono fit'>%s<td colspan='3'>", ADDRESS(address));
	if (address == range->end)
		markup(out, "the first byte past the range at %s\n", ADDRESS(range->start));
	else
		markup(out, "%s %s the range at %s\n", BYTES(distance(range, address)),
		       address < range->start ? "before" : "past the end of", ADDRESS(range->start));
}

static void put_neighbours(FILE *out, const struct finding *finding, const struct neighbours *near,
			   uint64_t address)
{
	const struct range *focus = nearest(near, address);
	size_t at = focus - near->range;
	bool stray = !holds(focus, address);

	markup(out, "<table><tr><th><th>Start<th class='n'>Size<th class='spare'><th>What");
	for (size_t i = subtract_capped(at, EACH_SIDE); i < smaller(near->count, at + EACH_SIDE + 1); i++) {
		if (i == at && stray && address < focus->start)
			put_stray(out, focus, address);
		put_neighbour(out, finding, &near->range[i], address);
		if (i == at && stray && address >= focus->end)
			put_stray(out, focus, address);
	}
	markup(out, "</table>");
}

/* Another finding's address is beside the point, and its holders have other letters. */
static bool has_neighbours(const struct finding *finding, const void *incident)
{
	const struct finding *lead = incident_lead(incident);

	return neighbours_of(finding, &(struct range){0}).count &&
	       (finding == lead || finding == incident_cause(incident, lead));
}

void html_near(FILE *out, const struct incident *incident)
{
	const struct finding *finding = incident_pick(incident, has_neighbours, incident);
	uint64_t address;

	/* The neighbours of a null pointer or of MAP_FAILED have nothing to do with it. */
	if (!focus_of(finding, &address) || address < NULL_PAGES_END ||
	    fact_is(finding, "cause", "map_failed_used"))
		return;

	struct range own;
	struct neighbours near = neighbours_of(finding, &own);

	markup(out, "<figure class='near'><h3>Around the %s</h3>",
	       is_fault_address(finding, address) ? "faulting address" : "address of the failed call");
	put_strip(out, finding, &near, address);
	put_neighbours(out, finding, &near, address);
	markup(out, "<figcaption>To scale.");
	if (nearest(&near, address)->released)
		markup(out, " The dashed range had been released.");
	if (!finding->layout.range_count || !has_fact(finding, "layout.address") ||
	    fact_is(finding, "layout.partial", "true"))
		markup(out, " Only these ranges are known; there may be others.");
	html_moment(out, incident, finding);
	markup(out, "</figcaption></figure>\n");
}
