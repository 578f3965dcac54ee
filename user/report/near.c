/* A close-up of the address that a fault or a failed call was about, beside its neighbours. */
#include "user/diagnose/crash/crash.h"
#include "user/report/parts.h"

#define EACH_SIDE 3

static bool holds(const struct saved_range *range, uint64_t address)
{
	return range->start <= address && address < range->end;
}

static uint64_t distance(const struct saved_range *range, uint64_t address)
{
	return larger(subtract_capped(range->start, address), subtract_capped(address, range->end));
}

/* A released range wins over whatever has been mapped in its place. */
static const struct saved_range *nearest(const struct saved_ranges *near, uint64_t address)
{
	const struct saved_range *best = near->range;

	for (const struct saved_range *range = near->range; range < near->range + near->count; range++) {
		if (holds(range, address) ? !holds(best, address) || range->released
					  : distance(range, address) < distance(best, address))
			best = range;
	}
	return best;
}

static struct strip choose_strip(const struct saved_ranges *near, uint64_t address)
{
	const struct saved_range *focus = nearest(near, address), *last = &near->range[near->count - 1];
	uint64_t page = address & ~(WIRE_PAGE - 1);
	uint64_t start = smaller(focus->start, page), end = larger(focus->end, add_capped(page, WIRE_PAGE));
	uint64_t margin = (end - start) / 2 / WIRE_PAGE * WIRE_PAGE + WIRE_PAGE;
	struct strip strip = {subtract_capped(start, margin), add_capped(end, margin)};

	/* Past the outermost neighbours nothing is known, and it must not look free. */
	strip.start = larger(strip.start, smaller(start, near->range->start));
	strip.end = smaller(strip.end, larger(end, last->end));
	if (focus->released)
		return strip;

	/* Near the edge of a large range, the edge is what matters. */
	uint64_t edge = holds(focus, address) ? smaller(address - focus->start, focus->end - address)
					      : distance(focus, address);
	uint64_t reach = (smaller(edge / KIB, 1ULL << 51) + 8) * WIRE_PAGE;

	return (struct strip){larger(strip.start, subtract_capped(page, reach)),
			      smaller(strip.end, add_capped(page, reach))};
}

static void put_strip(FILE *out, const struct saved_record *record, uint64_t address)
{
	const struct saved_ranges *near = &record->near;
	struct strip strip = choose_strip(near, address);

	strip_open(out, strip);
	for (int released = 0; released < 2; released++) {
		for (const struct saved_range *range = near->range; range < near->range + near->count;
		     range++) {
			if (range->released != released)
				continue;
			strip_range(out, strip, record, range);
			if (!released)
				strip_name(out, strip, (struct strip){range->start, range->end},
					   range_label(record, range).text);
		}
	}
	strip_close(out);
	strip_pointer(out, strip, record);
}

static void put_neighbour(FILE *out, const struct saved_record *record, const struct saved_range *range,
			  uint64_t address)
{
	markup(out, "<tr class='%s'><td class='fit'>", holds(range, address) ? "here" : "");
	if (range->released)
		markup(out, "<span class='key released'></span>");
	else
		html_holder_key(out, range->site);
	markup(out, "<td class='mono fit'>%s<td class='n'>%s<td class='mono fit spare'>%s<td>%s%s",
	       ADDRESS(range->start), BYTES(range->end - range->start), range->permissions,
	       range->released ? "released " : "", range->name ?: "");
	if (!range->name && range->site != SAVED_NO_SITE)
		markup(out, "%s%s", record->sites[range->site].stack.frames ? "by " : "",
		       site_label(&record->sites[range->site]).text);
	if (holds(range, address))
		markup(out, " ◀ the address is %s into it", BYTES(address - range->start));
	markup(out, "\n");
}

static void put_stray(FILE *out, const struct saved_range *range, uint64_t address)
{
	markup(out, "<tr class='here'><td>▶<td class='mono fit'>%s<td colspan='3'>", ADDRESS(address));
	if (address == range->end)
		markup(out, "the first byte past the range at %s\n", ADDRESS(range->start));
	else
		markup(out, "%s %s the range at %s\n", BYTES(distance(range, address)),
		       address < range->start ? "before" : "past the end of", ADDRESS(range->start));
}

static void put_neighbours(FILE *out, const struct saved_record *record, uint64_t address)
{
	const struct saved_ranges *near = &record->near;
	const struct saved_range *focus = nearest(near, address);
	size_t at = focus - near->range;
	bool stray = !holds(focus, address);

	markup(out, "<table><tr><th><th>Start<th class='n'>Size<th class='spare'><th>What");
	for (size_t i = subtract_capped(at, EACH_SIDE); i < smaller(near->count, at + EACH_SIDE + 1); i++) {
		if (i == at && stray && address < focus->start)
			put_stray(out, focus, address);
		put_neighbour(out, record, &near->range[i], address);
		if (i == at && stray && address >= focus->end)
			put_stray(out, focus, address);
	}
	markup(out, "</table>");
}

/* Another finding's address is beside the point, and its holders have other letters. */
static bool has_neighbours(const struct saved_record *record, const void *incident)
{
	const struct saved_record *lead = incident_lead(incident);

	return record->near.count && (record == lead || record == incident_cause(incident, lead));
}

void html_near(FILE *out, const struct incident *incident)
{
	const struct saved_record *record = incident_pick(incident, has_neighbours, incident);
	uint64_t address;

	/* The neighbours of a null pointer or of MAP_FAILED have nothing to do with it. */
	if (!saved_focus(record, &address) || address < NULL_PAGES_END ||
	    saved_is(record, "cause", "map_failed_used"))
		return;
	markup(out, "<figure class='near'><h3>Around the %s</h3>",
	       is_fault_address(record, address) ? "faulting address" : "address of the failed call");
	put_strip(out, record, address);
	put_neighbours(out, record, address);
	markup(out, "<figcaption>To scale.");
	if (nearest(&record->near, address)->released)
		markup(out, " The dashed range had been released.");
	if (!record->ranges.count || !saved_field(record, "layout.address") ||
	    saved_is(record, "layout.partial", "true"))
		markup(out, " Only these ranges are known; there may be others.");
	html_moment(out, incident, record);
	markup(out, "</figcaption></figure>\n");
}
