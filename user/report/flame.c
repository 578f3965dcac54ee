/* Who keeps or holds the memory: a flame graph of the sites, and a table of them. */
#include "user/report/parts.h"

#define ROW_HEIGHT 19
#define NARROWEST 1 /* percent, like the next */
#define NAMED 3

struct flame {
	const struct finding *finding;
	const struct sites *holders;
	uint64_t total;
	size_t levels;
	bool of_keepers;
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

/* The first letters are the holders', which the map has too. */
static char letter_of(const struct flame *flame, size_t index)
{
	return holder_letter((int)(index + (flame->of_keepers ? MAX_SITES : 0)));
}

static bool is_culprit(const struct site *site, size_t level)
{
	const struct stack *stack = site->stack;

	return !site_has_path(site) || culprit_index(stack) == site_levels(site) - 1 - level;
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
	       ROW_HEIGHT - 1, name.text,
	       flame->of_keepers ? BYTES(amount) : amount_figure(flame->finding, amount).text,
	       (int)percent(amount, flame->total));
	if (share(flame, amount) > NAMED && strong)
		markup(out, "<text class='on' x='6' y='13'>%c %s</text>", letter_of(flame, first_of(sites)),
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

static struct label keeper_amount_label(const struct keepers *keepers, const struct site *keeper)
{
	struct label label;

	set_text(label.text, "%s%s", keeper->estimated && keeper->basis == BASIS_MAPPING ? "about " : "",
		 BYTES(keeper->bytes));
	if (keeper->basis == BASIS_MAPPING)
		add_text(label.text, " in %s block%s", COUNT(keeper->samples), plural(keeper->samples));
	else
		add_text(label.text, " (%s of %s samples)", COUNT(keeper->samples), COUNT(keepers->samples));
	return label;
}

static void put_site(FILE *out, const struct flame *flame, size_t index)
{
	const struct site *site = &flame->holders->site[index];
	double part = share(flame, site_amount(flame->holders, site));

	markup(out, "<tr><td class='fit'><span class='key %s'>%c</span><td>", holder_class((int)index).text,
	       letter_of(flame, index));
	if (site_has_path(site))
		markup(out, "<details><summary><code>%s</code>",
		       backtrace_line(site->stack, SIZE_MAX, false).text);
	else
		markup(out, "<code>%s</code>", site_label(site).text);
	markup(out, " <small>%s%s%s</small>", site->stack ? mapped_file_title(site->name) : "",
	       site->grew_heap ? " grew the heap" : "",
	       site->before_trace && site->name[0] ? " from before the trace" : "");
	if (site_has_path(site)) {
		markup(out, "</summary>");
		html_stack(out, site->stack);
		markup(out, "</details>");
	}
	markup(out, "<td class='n'>%s<td class='n soft spare'>%s%d%%\n",
	       (flame->of_keepers ? keeper_amount_label(&flame->finding->keepers, site)
				  : site_amount_label(flame->finding, site))
		       .text,
	       part < 1 ? "<" : "", part < 1 ? 1 : (int)(part + 0.5));
}

static const char *flame_title(enum resource resource)
{
	static const char *const titles[] = {
		[RESOURCE_ADDRESSES] = "Who holds the address space",
		[RESOURCE_MAPPINGS] = "Who made the mappings",
		[RESOURCE_RESIDENT] = "Who first touched the memory",
		[RESOURCE_GPU_MEMORY] = "Who holds the GPU's memory",
		[RESOURCE_GPU_ADDRESSES] = "Who holds the GPU's memory",
	};

	return resource < ARRAY_SIZE(titles) && titles[resource] ? titles[resource] : "Who holds the memory";
}

/* Leaves the caption open. */
static void put_graph(FILE *out, struct flame *flame, const char *title)
{
	site_set all = (1U << flame->holders->count) - 1;

	flame->levels = put_level(NULL, flame, all, 0, 0);
	markup(out, "<figure class='%s'><h3>%s</h3><svg height='%zu' role='img' aria-label='Flame graph'>",
	       flame->of_keepers ? "keepers" : "flame", title, flame->levels * ROW_HEIGHT);
	(void)put_level(out, flame, all, 0, 0);
	markup(out, "</svg><figcaption>Callers are below, and width stands for %s.",
	       flame->of_keepers ? "kept bytes" : unit_name(flame->holders->resource));
}

static void put_table(FILE *out, const struct incident *incident, const struct flame *flame)
{
	html_moment(out, incident, flame->finding);
	markup(out, "</figcaption></figure><table class='holders'>");
	for (size_t i = 0; i < flame->holders->count; i++)
		if (site_amount(flame->holders, &flame->holders->site[i]))
			put_site(out, flame, i);
	markup(out, "</table>\n");
}

void html_keepers(FILE *out, const struct incident *incident)
{
	const struct finding *finding = incident_pick(incident, has_keepers, NULL);

	if (!finding)
		return;

	const struct keepers *keepers = &finding->keepers;
	uint64_t named = amount_of(&keepers->sites, (1U << keepers->sites.count) - 1);
	struct flame flame = {finding, &keepers->sites, larger(named, keepers->sites.total_bytes),
			      .of_keepers = true};

	put_graph(out, &flame, "Who keeps the memory");
	markup(out, " The code listed here keeps %s of the %s that was looked at.", BYTES(named),
	       BYTES(flame.total));
	if (keepers->freed_bytes)
		markup(out, " Another %s is free, but still in malloc's heap.", BYTES(keepers->freed_bytes));
	put_table(out, incident, &flame);
}

bool html_holders(FILE *out, const struct incident *incident)
{
	const struct finding *finding = incident_pick(incident, has_holders, NULL);

	if (!finding)
		return false;

	const struct sites *holders = finding_holders(finding);
	struct flame flame = {.finding = finding, .holders = holders, .total = holders_total(finding)};
	bool estimated = false, grew_heap = false;

	put_graph(out, &flame, flame_title(holders->resource));
	markup(out, " The biggest sites, listed here, come to %s.", amount_figure(finding, flame.total).text);
	for_each_site(site, holders) {
		estimated |= site->estimated;
		grew_heap |= site->grew_heap;
	}
	if (estimated)
		markup(out, " Figures with “about” are estimated from samples.");
	if (!finding->sites.count)
		markup(out, " They explain the map's colours, and are not blamed.");
	else if (holders->resource == RESOURCE_RESIDENT || grew_heap)
		markup(out, " A heap reuses its memory, so the code that %s may be innocent.",
		       holders->resource == RESOURCE_RESIDENT ? "touched it first" : "grew it");
	put_table(out, incident, &flame);
	return true;
}
