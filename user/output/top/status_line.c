#include "user/output/top/status_line.h"

#include "user/output/top/fit.h"

struct wording {
	const char *among, *addresses, *mappings, *resident, *of;
	struct figure (*bytes)(uint64_t bytes);
	struct figure (*count)(uint64_t count);
	struct figure (*duration)(uint64_t nanoseconds);
};

/* The first that fits is used. */
static const struct wording wordings[] = {
	{"nearest of ", ": address space", ", mappings", ", resident", " of ", bytes_figure, count_figure,
	 duration_figure},
	{"nearest of ", ": address space", ", mappings", ", resident", "/", brief_bytes, brief_count,
	 brief_duration},
	{"of ", ": virt", ", maps", ", res", "/", brief_bytes, brief_count, brief_duration},
};

static void add_gauge(char *line, const struct wording *words, const char *name, struct figure used,
		      struct figure limit, uint64_t time_left_ns)
{
	text_append(line, STATUS_LINE_SIZE, "%s %s%s%s", name, used.text, words->of, limit.text);
	if (time_left_ns != NO_TIME_LEFT_KNOWN)
		text_append(line, STATUS_LINE_SIZE, " (%s left)",
			    words->duration(larger(time_left_ns, SECOND)).text);
}

/* Only the nearest limit has a forecast. */
static uint64_t time_to(const struct standing *standing, enum cause limit)
{
	return standing->nearest.cause == limit ? standing->time_left_ns : NO_TIME_LEFT_KNOWN;
}

static void compose(char *line, const struct wording *words, const struct standing *standing, size_t count)
{
	const struct sighting *seen = &standing->seen;
	const struct usage *usage = &seen->usage;

	text_format(line, STATUS_LINE_SIZE, "%s[%u]", standing->comm, standing->pid);
	if (count > 1)
		text_append(line, STATUS_LINE_SIZE, " (%s%s)", words->among, COUNT(count));
	add_gauge(line, words, words->addresses, words->bytes(usage->virtual),
		  words->bytes(smaller(usage->address_space, usage->rlimit_as)),
		  smaller(time_to(standing, CAUSE_ADDRESS_SPACE), time_to(standing, CAUSE_RLIMIT_AS)));
	if (standing->nearest.cause == CAUSE_RLIMIT_DATA)
		add_gauge(line, words, ", data", words->bytes(usage->data), words->bytes(usage->rlimit_data),
			  standing->time_left_ns);
	add_gauge(line, words, words->mappings, words->count(usage->mappings),
		  words->count(usage->max_mappings), time_to(standing, CAUSE_MAP_COUNT));
	/* A cgroup's limit counts more than this one process. */
	if (seen->cgroup.limit && standing->nearest.cause != CAUSE_GLOBAL) {
		text_append(line, STATUS_LINE_SIZE, "%s %s", words->resident,
			    words->bytes(usage->resident).text);
		add_gauge(line, words, ", cgroup", words->bytes(seen->cgroup.used),
			  words->bytes(seen->cgroup.limit), time_to(standing, CAUSE_CGROUP_MEMORY));
	} else {
		add_gauge(line, words, words->resident, words->bytes(usage->resident),
			  words->bytes(larger(seen->own + seen->available, usage->resident)),
			  time_to(standing, CAUSE_GLOBAL));
	}
}

void status_line(char line[STATUS_LINE_SIZE], const struct standings *standings, unsigned width)
{
	const struct standing *nearest = NULL;
	char whole[STATUS_LINE_SIZE] = "";

	for (size_t i = 0; i < standings->count; i++)
		if (!nearest || standing_compare(standings->rows[i], nearest) < 0)
			nearest = standings->rows[i];
	for (size_t i = 0; nearest && i < ARRAY_SIZE(wordings) && (!i || text_width(whole) > width); i++)
		compose(whole, &wordings[i], nearest, standings->count);
	line[0] = '\0';
	(void)text_append_fitted(line, STATUS_LINE_SIZE, whole, width);
}
