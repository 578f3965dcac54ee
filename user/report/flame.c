/* Who holds the memory: a flame graph of the sites, and a table of them. */

#include "user/report/parts.h"

#define ROW_HEIGHT 19
#define NARROWEST 1 /* percent, like the next */
#define NAMED 3

struct flame {
	const struct finding *finding;
	const struct sites *holders;
	uint64_t total;
	size_t levels;
};

/* The sites that share their frames below some level, as a set of bits. */
typedef uint32_t site_set;

static size_t first_of(site_set sites)
{
	return __builtin_ctz(sites);
}

static uint64_t amount_of(const struct sites *holders, site_set sites)
{
	uint64_t sum = 0;

	for (; sites; sites &= sites - 1)
		sum += site_amount(holders, &holders->site[first_of(sites)]);
	return sum;
}

static double share(const struct flame *flame, uint64_t amount)
{
	return 100 * (double)amount / (double)flame->total;
}

static bool is_culprit(const struct site *site, size_t level)
{
	const struct stack *stack = site->stack;

	return !stack || culprit_index(stack) == site_levels(site) - 1 - level;
}

static void put_cell(FILE *out, const struct flame *flame, site_set sites, size_t level, double x)
{
	const struct site *site = &flame->holders->site[first_of(sites)];
	struct label name = shortened(site_level_label(site, level).text);
	uint64_t amount = amount_of(flame->holders, sites);
	bool alone = !(sites & (sites - 1)), strong = alone && is_culprit(site, level);

	markup(out,
	       "<svg x='%f%%' width='%f%%' y='%zu' height='%d'><rect class='hover edged %s %s' width='100%%' "
	       "height='%d'><title>%s\n%s, %d%%</title></rect>",
	       x, share(flame, amount), (flame->levels - 1 - level) * ROW_HEIGHT, ROW_HEIGHT,
	       strong ? "fill" : "pale", holder_class(alone ? (int)first_of(sites) : NO_SITE).text,
	       ROW_HEIGHT - 1, name.text, amount_figure(flame->finding, amount).text,
	       (int)percent(amount, flame->total));
	if (share(flame, amount) > NAMED && strong)
		markup(out, "<text class='on' x='6' y='13'>%c %s</text>", holder_letter(first_of(sites)),
		       name.text);
	else if (share(flame, amount) > NAMED)
		markup(out, "<text class='ink' x='6' y='13'>%s</text>", name.text);
	markup(out, "</svg>\n");
}

/* Takes out of `sites` those whose frame at this level is that of the first. A culprit stands alone. */
static site_set take_alike(const struct sites *holders, site_set *sites, size_t level)
{
	const struct site *first = &holders->site[first_of(*sites)];
	struct label name = site_level_label(first, level);
	site_set alike = 1U << first_of(*sites);

	for (size_t i = 0; i < holders->count && !is_culprit(first, level); i++)
		if (*sites & 1U << i && !is_culprit(&holders->site[i], level) &&
		    strcmp(site_level_label(&holders->site[i], level).text, name.text) == 0)
			alike |= 1U << i;
	*sites &= ~alike;
	return alike;
}

/* With no `out`, it only measures. Returns the height in levels. */
static size_t put_level(FILE *out, const struct flame *flame, site_set sites, size_t level, double x)
{
	size_t height = level;

	for (size_t i = 0; i < flame->holders->count; i++)
		if (site_levels(&flame->holders->site[i]) <= level)
			sites &= ~(1U << i);
	while (sites) {
		site_set alike = take_alike(flame->holders, &sites, level);
		double width = share(flame, amount_of(flame->holders, alike));

		if (width >= NARROWEST && out)
			put_cell(out, flame, alike, level, x);
		if (width >= NARROWEST)
			height = larger(height, put_level(out, flame, alike, level + 1, x));
		x += width;
	}
	return height;
}

static void put_site(FILE *out, const struct flame *flame, size_t index)
{
	const struct site *site = &flame->holders->site[index];
	double part = share(flame, site_amount(flame->holders, site));

	markup(out, "<tr><td class='fit'>");
	html_holder_key(out, index);
	markup(out, "<td>");
	if (site->stack)
		markup(out, "<details><summary><code>%s</code>",
		       backtrace_line(site->stack, SIZE_MAX, false).text);
	else
		markup(out, "<code>%s</code>", site_label(site).text);
	markup(out, " <small>%s%s%s</small>", site->stack ? site->name : "",
	       site->grew_heap ? " grew the heap" : "",
	       site->before_trace && site->name[0] ? " from before the trace" : "");
	if (site->stack) {
		markup(out, "</summary>");
		html_stack(out, site->stack);
		markup(out, "</details>");
	}
	markup(out, "<td class='n'>%s<td class='n soft spare'>%s%d%%\n",
	       site_amount_label(flame->finding, site).text, part < 1 ? "<" : "",
	       part < 1 ? 1 : (int)(part + 0.5));
}

static const char *flame_title(enum resource resource)
{
	static const char *const titles[] = {
		[RESOURCE_ADDRESSES] = "Who holds the address space",
		[RESOURCE_MAPPINGS] = "Who made the mappings",
		[RESOURCE_RESIDENT] = "Who touched the memory",
		[RESOURCE_GPU_MEMORY] = "Who holds the GPU's memory",
		[RESOURCE_GPU_ADDRESSES] = "Who holds the GPU's memory",
	};

	return resource < ARRAY_SIZE(titles) && titles[resource] ? titles[resource] : "Who holds the memory";
}

bool html_holders(FILE *out, const struct incident *incident)
{
	const struct finding *finding = incident_pick(incident, has_holders, NULL);

	if (!finding)
		return false;

	const struct sites *holders = finding_holders(finding);
	struct flame flame = {.finding = finding, .holders = holders, .total = holders_total(finding)};
	site_set all = (1U << holders->count) - 1;
	bool estimated = false;

	flame.levels = put_level(NULL, &flame, all, 0, 0);
	markup(out, "<figure class='flame'><h3>%s</h3><svg height='%zu' role='img' aria-label='Flame graph'>",
	       flame_title(holders->resource), flame.levels * ROW_HEIGHT);
	(void)put_level(out, &flame, all, 0, 0);
	markup(out,
	       "</svg><figcaption>Callers are below, and width stands for %s. The biggest sites, listed "
	       "here, come to %s.",
	       unit_name(holders->resource), amount_figure(finding, flame.total).text);
	for (size_t i = 0; i < holders->count; i++)
		estimated |= holders->site[i].estimated;
	if (estimated)
		markup(out, " Figures with “about” are estimated from samples.");
	if (!finding->sites.count)
		markup(out, " They explain the map's colours, and are not blamed.");
	html_moment(out, incident, finding);
	markup(out, "</figcaption></figure><table class='holders'>");
	for (size_t i = 0; i < holders->count; i++)
		if (site_amount(holders, &holders->site[i]))
			put_site(out, &flame, i);
	markup(out, "</table>\n");
	return true;
}
