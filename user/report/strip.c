/* A row of addresses to scale, for the map and for the close-up of an address. */
#include <math.h>

#include "user/model/space/calls.h"
#include "user/report/parts.h"

#define COLOURS 8
#define TOP 16
#define HEIGHT 26
#define HAIRLINE 0.15 /* percent, like the next two */
#define EDGED 0.6
#define NAMED 5

struct figure holder_class(int site)
{
	return figure_format("h%c", site == NO_SITE ? 'n' : site < COLOURS ? '0' + site : 'x');
}

char holder_letter(int site)
{
	return site == NO_SITE ? ' ' : (char)('A' + site);
}

void html_holder_key(FILE *out, int site)
{
	markup(out, "<span class='key %s'>%c</span>", holder_class(site).text, holder_letter(site));
}

bool focus_of(const struct finding *finding, uint64_t *address)
{
	return parse_address(fact_text(finding, "layout.address"), address) ||
	       parse_address(fact_text(finding, "evidence.address"), address);
}

const char *range_permissions(const struct range *range)
{
	return range->has_protection ? permissions_name(range->protection) : "";
}

struct label range_label(const struct finding *finding, const struct range *range)
{
	struct label label = shortened(range->name ?: "");

	if (range->site != NO_SITE)
		set_text(label.text, "%c %s", holder_letter(range->site),
			 shortened(range->name
					   ?: site_label(&finding_holders(finding)->site[range->site]).text)
				 .text);
	return label;
}

static double across(struct strip strip, uint64_t address)
{
	return 100 * (double)subtract_capped(smaller(address, strip.end), strip.start) /
	       (double)(strip.end - strip.start);
}

static double width_of(struct strip strip, struct strip part)
{
	return across(strip, part.end) - across(strip, part.start);
}

static bool overlaps(struct strip a, struct strip b)
{
	return a.start < b.end && b.start < a.end;
}

/* Leaves the tag open. */
static void put_box(FILE *out, struct strip strip, struct strip part, double y, double height)
{
	markup(out, "<rect x='%f%%' width='%f%%' y='%f' height='%f'",
	       fmin(across(strip, part.start), 100 - HAIRLINE), fmax(width_of(strip, part), HAIRLINE), y,
	       height);
}

void strip_open(FILE *out, struct strip strip)
{
	markup(out,
	       "<svg class='strip' height='%d' role='img' aria-label='Addresses from %s'><g "
	       "class='mono'><text y='11'>%s</text>"
	       "<text class='end' x='100%%' y='11'>%s</text></g><text class='mid spare' x='50%%' y='11'>%s "
	       "across</text>"
	       "<rect class='track' y='%d' width='100%%' height='%d'/>\n",
	       TOP + HEIGHT + 6, ADDRESS(strip.start), ADDRESS(strip.start), ADDRESS(strip.end),
	       BYTES(strip.end - strip.start), TOP, HEIGHT);
}

static void put_range_title(FILE *out, const struct finding *finding, const struct range *range)
{
	markup(out, "<title>%s%s\n%s to %s %s\n%s", range_label(finding, range).text,
	       range->released ? " (released)" : "", ADDRESS(range->start), ADDRESS(range->end),
	       range_permissions(range), BYTES(range->bytes));
	if (range->mappings > 1)
		markup(out, " in %s mappings", COUNT(range->mappings));
	if (range->largest_gap)
		markup(out, ", with gaps of up to %s", BYTES(range->largest_gap));
	markup(out, "</title>");
}

void strip_range(FILE *out, struct strip strip, const struct finding *finding, const struct range *range)
{
	struct strip part = {range->start, range->end};
	double filled = fmax(HEIGHT * (double)range->bytes / (double)(range->end - range->start), 1);
	bool solid = range->bytes == range->end - range->start;

	if (!overlaps(strip, part))
		return;
	if (!solid) {
		put_box(out, strip, part, TOP + HEIGHT - filled, filled);
		markup(out, " class='fill %s'/>", holder_class(range->site).text);
	}
	put_box(out, strip, part, TOP, HEIGHT);
	markup(out, " class='hover %s %s%s'>",
	       range->released ? "released"
	       : solid	       ? "fill"
			       : "pale",
	       holder_class(range->site).text,
	       width_of(strip, part) > EDGED && !range->released ? " edged" : "");
	put_range_title(out, finding, range);
	markup(out, "</rect>\n");
}

void strip_gap(FILE *out, struct strip strip, struct strip gap, const char *word)
{
	if (!overlaps(strip, gap) || width_of(strip, gap) < HAIRLINE)
		return;
	put_box(out, strip, gap, TOP, HEIGHT);
	markup(out, " class='gap hover'><title>%s %s\n%s to %s</title></rect>\n", BYTES(gap.end - gap.start),
	       word, ADDRESS(gap.start), ADDRESS(gap.end));
	if (width_of(strip, gap) > 1.5 * NAMED)
		markup(out, "<text class='mid %s' x='%f%%' y='%d'>%s</text>",
		       width_of(strip, gap) > 4 * NAMED ? "" : "spare",
		       across(strip, gap.start) + width_of(strip, gap) / 2, TOP + 17,
		       BYTES(gap.end - gap.start));
}

/* An inner <svg> clips the name to its range. */
void strip_name(FILE *out, struct strip strip, struct strip part, const char *text)
{
	if (text[0] && width_of(strip, part) > NAMED)
		markup(out, "<svg x='%f%%' width='%f%%'><text class='on' x='6' y='%d'>%s</text></svg>\n",
		       across(strip, part.start), width_of(strip, part), TOP + 17, text);
}

/* It goes in a row of its own, below the strip, on whichever side has room. */
static void put_remark(FILE *out, double from, double to, const char *text)
{
	bool left = from > 100 - to;

	markup(out, "<text class='alarm %s' x='%f%%' dx='%d' y='9'>%s</text>", left ? "end" : "",
	       left ? from : to, left ? -6 : 6, text);
}

void strip_bracket(FILE *out, struct strip strip, struct strip part, const char *text)
{
	if (!overlaps(strip, part))
		return;
	markup(out, "<svg height='16' class='request'>");
	put_box(out, strip, part, 0, 9);
	markup(out, " class='wanted'><title>%s</title></rect>", text);
	if (width_of(strip, part) < 60)
		put_remark(out, across(strip, part.start), across(strip, part.end), text);
	markup(out, "</svg>\n");
}

bool is_fault_address(const struct finding *finding, uint64_t address)
{
	return !fact_is(finding, "kind", "map_failed") &&
	       fact_is(finding, "evidence.address", ADDRESS(address));
}

void strip_pointer(FILE *out, struct strip strip, const struct finding *finding)
{
	uint64_t address;
	char text[64];

	if (!focus_of(finding, &address) || address < strip.start || address >= strip.end)
		return;

	double x = across(strip, address);

	set_text(text, "%s%s", is_fault_address(finding, address) ? "fault at " : "call at ",
		 ADDRESS(address));
	markup(out,
	       "<svg height='16' class='pointer'><line class='mark' x1='%f%%' x2='%f%%' y1='%d' y2='11'/>", x,
	       x, -HEIGHT - 6);
	put_remark(out, x, x, text);
	markup(out, "</svg>\n");
}
