/* Words for how a process has grown, and for who keeps that memory. */
#include "user/words/parts.h"

#define SHOWN_KEEPERS 3
#define SHOWN_PERCENT 5
#define SHOWN_TYPES 3

/* A collector's heap that is less than this part of the process is beside the point. */
#define LEAST_HEAP_SHARE 16

/* With less of the growth than this looked at, the rest may be what matters. */
#define LEAST_EXPLAINED_PERCENT 20

static bool is_most_of(const struct finding *finding, uint64_t bytes)
{
	return bytes && percent(bytes, finding->keepers.sites.total_bytes) >= DOMINANT_PERCENT &&
	       percent(bytes, subtract_capped(finding->growth.end, finding->growth.start)) >=
		       LEAST_EXPLAINED_PERCENT;
}

static bool is_fragmented(const struct finding *finding)
{
	return is_most_of(finding, finding->keepers.freed_bytes);
}

const struct site *main_keeper(const struct finding *finding)
{
	const struct sites *keepers = &finding->keepers.sites;

	return keepers->count && is_most_of(finding, keepers->site->bytes) && !is_fragmented(finding) &&
			       site_can_be_changed(keepers->site)
		       ? keepers->site
		       : NULL;
}

bool advise_on_keeper(struct finding *finding, const char *otherwise)
{
	const struct site *keeper = main_keeper(finding);
	struct words *words = &finding->words;

	if (is_fragmented(finding)) {
		add_text(words->reading, "This looks like fragmentation and not a leak: most of the growth "
					 "has been freed, but malloc "
					 "cannot give back what lies between blocks in use. ");
		set_text(words->advice, "Call malloc_trim now and then, keep small long-lived objects from "
					"among large short-lived ones, "
					"or try an allocator such as jemalloc.");
		return true;
	}
	if (!keeper)
		return false;

	const struct frame_name *frame = backtrace_keeper(keeper->stack, keeper->depth);
	struct backtrace_text name = backtrace_advised_name(keeper->stack, frame);

	if (finding->kind != KIND_SUMMARY)
		add_text(words->summary, "%s %s kept %s of it",
			 strchr(words->summary, ':') || strchr(words->summary, ';') ? ";" : ":",
			 backtrace_name_and_line(keeper->stack, frame).text, BYTES(keeper->bytes));
	finding->gaps &= ~GAP_MOVING_HEAP;
	if (keeper->basis == BASIS_LAST_WRITE)
		add_text(words->reading,
			 "That code wrote the memory last; the reference that holds it may be in a caller. ");
	if (!otherwise)
		set_text(words->advice, "If it should not grow, bound what %s stores.", name.text);
	else if (finding->growth.levelled || keeper->basis == BASIS_MAPPING)
		set_text(words->advice, "Make %s keep less, or %s.", name.text, otherwise);
	else
		set_text(words->advice, "Bound what %s stores; only if it needs all that, %s.", name.text,
			 otherwise);
	return true;
}

static struct figure rate_figure(uint64_t per_second)
{
	if (per_second >= MIB)
		return figure_format("%s a second", BYTES(per_second));
	return figure_format("%s %s", BYTES(per_second * (per_second >= KIB ? 60 : 3600)),
			     per_second >= KIB ? "a minute" : "an hour");
}

static const char *limit_title(enum cause limit)
{
	return limit == CAUSE_CGROUP_MEMORY ? "its cgroup's limit"
	       : limit == CAUSE_RLIMIT_AS   ? "its address-space limit (ulimit -v)"
	       : limit == CAUSE_RLIMIT_DATA ? "its data limit (ulimit -d)"
	       : limit == CAUSE_GLOBAL	    ? "the end of the machine's memory"
					    : "the end of its address space";
}

static void add_growth_rows(struct sheet *sheet, const struct resident_growth *growth)
{
	if (!growth->end)
		return;
	if (growth->levelled)
		sheet_row(sheet, "Grew", "%s to %s, and then stayed level", BYTES(growth->start),
			  BYTES(growth->end));
	else
		sheet_row(sheet, "Grew", "%s to %s in %s, %s", BYTES(growth->start), BYTES(growth->end),
			  DURATION(growth->duration_ns), rate_figure(growth->per_second).text);
	if (growth->has_time_left)
		sheet_row(sheet, "", "at its latest rate it reaches %s in %s", limit_title(growth->limit),
			  DURATION(growth->time_left_ns));
}

static void add_keeper_rows(struct sheet *sheet, const struct keepers *keepers)
{
	for (size_t i = 0; i < keepers->sites.count && i < SHOWN_KEEPERS; i++) {
		const struct site *keeper = &keepers->sites.site[i];
		char amount[128];

		if (i && percent(keeper->bytes, keepers->sites.total_bytes) < SHOWN_PERCENT)
			break;
		if (keeper->basis == BASIS_MAPPING)
			set_text(amount, "%s%s in %s block%s", keeper->estimated ? "about " : "",
				 BYTES(keeper->bytes), COUNT(keeper->samples), plural(keeper->samples));
		else
			set_text(amount, "%s (%s of %s samples%s)", BYTES(keeper->bytes),
				 COUNT(keeper->samples), COUNT(keepers->samples),
				 keeper->basis == BASIS_RUNTIME_PROFILE ? " in Go's profile" : "");
		sheet_row(sheet, i ? "" : "Kept by", "%s   %s", amount,
			  keeper->stack ? holder_line(keeper->stack, keeper->depth).text : "(no stack)");
	}
	if (percent(keepers->freed_bytes, keepers->sites.total_bytes) >= SHOWN_PERCENT &&
	    keepers->freed_bytes)
		sheet_row(sheet, "Freed", "%s (%s of %s samples) is free, but still in malloc's heap",
			  BYTES(keepers->freed_bytes), COUNT(keepers->freed_samples),
			  COUNT(keepers->samples));
}

static void add_census_rows(struct sheet *sheet, const struct census *census)
{
	for (size_t i = 0; i < SHOWN_TYPES && census->types[i].name[0] &&
			   percent(census->types[i].bytes, census->total_bytes) >= SHOWN_PERCENT / 2;
	     i++)
		sheet_row(sheet, i ? "" : "Heap has", "%s%s (%u%%)   %s", census->estimated ? "about " : "",
			  BYTES(census->types[i].bytes), percent(census->types[i].bytes, census->total_bytes),
			  census->types[i].name);
}

bool add_heap_rows(struct sheet *sheet, const struct finding *finding)
{
	uint64_t explained = finding->keepers.freed_bytes;

	/* A collector's heap fills while the process stays level. */
	if (!finding->growth.levelled || !finding->census.total_bytes)
		add_growth_rows(sheet, &finding->growth);
	add_keeper_rows(sheet, &finding->keepers);
	if (finding->census.total_bytes >= finding->growth.end / LEAST_HEAP_SHARE)
		add_census_rows(sheet, &finding->census);
	/* Of a block that is only partly in use, it also matters who fills it. */
	for_each_site(keeper, &finding->keepers.sites)
		explained = add_capped(
			explained, keeper->basis == BASIS_MAPPING && keeper->estimated ? 0 : keeper->bytes);
	return is_most_of(finding, explained) || finding->census.total_bytes > finding->growth.end / 3;
}
