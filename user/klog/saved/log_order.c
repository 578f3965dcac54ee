#include "user/klog/saved/log_order.h"

#include "user/base/base.h"
#include "user/klog/parse/log_marker.h"

#define HELD_BYTES_CAP (4 * MIB)
#define MESSAGE_CAP 8192
#define SEEN_LINES 65536

/* Where a log has no times, its lines are taken to be this far apart. */
#define UNTIMED_LINE_NS (10 * MILLISECOND)

#define BETWEEN_EVENTS (5 * SECOND)

struct held_line {
	struct log_line line;
	char message[];
};

struct seen_line {
	uint64_t line;
	uint64_t source;
	uint32_t host; /* 0 for none */
	bool has_uptime;
};

/* Of the first line, without spaces: logs differ in how they keep the rest. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; *text && *text != '\n'; text++)
		hash = *text == ' ' ? hash : hash_mix(hash, (unsigned char)*text);
	return hash;
}

/* A line that its own source repeats is a real repeat. */
static bool seen_elsewhere(struct log_order *order, const struct seen_line *line, bool by_clock)
{
	order->seen = order->seen ?: must_calloc(SEEN_LINES, sizeof(*order->seen));

	struct seen_line *slot = &order->seen[line->line % SEEN_LINES];

	if (slot->line == line->line && slot->source != line->source &&
	    (slot->host == line->host || !slot->host || !line->host) &&
	    !(by_clock && slot->has_uptime && line->has_uptime))
		return true;
	*slot = *line;
	return false;
}

/* One copy may have only the uptime, and another only the clock. */
static bool is_a_copy(struct log_order *order, const struct prefixed_line *line)
{
	const struct log_place *place = &line->line.place;
	unsigned form = (line->clock_ns ? 1 : 0) + (line->uptime_ns ? 2 : 0);
	uint64_t message = hash_text(0, line->line.message);
	struct seen_line seen = {
		.source = hash_mix(hash_mix(hash_mix(line->source, (uintptr_t)place->file), order->section),
				   form),
		.host = hash_text(0, place->host),
		.has_uptime = line->uptime_ns,
	};
	bool copy = false;

	if (line->uptime_ns) {
		seen.line = hash_mix(message, line->uptime_ns);
		copy = seen_elsewhere(order, &seen, false);
	}
	if (line->clock_ns) {
		seen.line = hash_mix(hash_mix(message, seen.host), line->clock_ns);
		copy |= seen_elsewhere(order, &seen, true);
	}
	return copy;
}

static int compare(uint64_t earlier, uint64_t later)
{
	return earlier && later ? (later > earlier) - (later < earlier) : 0;
}

/* The later lines of one record have no prefix, nor has the second line of a Kubernetes event. */
static void set_host(struct log_order *order, struct prefixed_line *line)
{
	const char *message = line->line.message;
	char *host = line->line.place.host;

	if (!line->has_prefix && !host[0] &&
	    (starts_with(message, "Killed process ") || !log_marker_first(message).at))
		memcpy(host, order->host, HOST_SIZE);
	memcpy(order->host, host, HOST_SIZE);
}

static void set_time(struct log_order *order, struct prefixed_line *line)
{
	struct log_place *place = &line->line.place;
	const struct prefixed_line *previous = &order->previous;
	const struct log_place *before = &previous->line.place;

	if (!line->clock_ns && !line->uptime_ns) {
		place->time_ns = before->time_ns + (place->line - before->line) * UNTIMED_LINE_NS;
		/* A heading, such as "/var/log/kern.log:". */
		order->section +=
			!line->has_prefix &&
			(line->line.message[0] ? ends_with(line->line.message, ":") : line->source != 0);
		return;
	}
	place->time_ns = line->clock_ns ?: line->uptime_ns;
	if (strcmp(place->host, before->host) == 0 && line->source == previous->source) {
		int step = compare(previous->uptime_ns, line->uptime_ns);

		order->section += step < 0;
		order->forwardness += step ?: compare(previous->clock_ns, line->clock_ns);
	}
	order->previous = *line;
}

/* With no times to go by: 1 if a report's first line comes before its last, -1 if after it, or else 0. */
static int direction_of_reports(const struct log_order *order)
{
	static const char *const ends[][2] = {
		{" invoked oom-killer", "Killed process "},
		{"oom-kill:", "Killed process "},
		{"Kill process ", "Killed process "},
		{"page fault (", "in page starting at "},
		{"GPU fault detected", "VM fault ("},
		{"NVRM: GPU at ", "NVRM: Xid "},
		{"fatal signal ", " Comm: "},
		{"allocation failure", " Comm: "},
		{"]: unhandled ", " Comm: "},
		{"low memory! at", " to process "},
		{"Victim status", " to the victim"},
	};

	for (size_t kind = 0; kind < ARRAY_SIZE(ends); kind++) {
		int first = -1, last = -1;

		for (size_t i = 0; i < order->held_count; i++) {
			for (int end = 0; end < 2; end++)
				last = strstr(order->held[i]->message, ends[kind][end]) ? end : last;
			first = first < 0 ? last : first;
		}
		if (first != last)
			return last - first;
	}
	return 0;
}

static void hand_on(struct log_order *order, size_t count)
{
	if (!count)
		return;

	int64_t direction = order->forwardness ?: direction_of_reports(order);

	order->backwards = direction < 0;
	for (size_t i = 0; i < count; i++) {
		struct held_line *held = order->held[order->backwards ? count - 1 - i : i];

		held->line.place.order_unknown = !direction;
		order->handle(&held->line, order->context);
		order->held_bytes -= sizeof(*held) + strlen(held->message);
		free(held);
	}
	order->held_count -= count;
	memmove(order->held, order->held + count, order->held_count * sizeof(void *));
}

/* Each batch is turned round on its own, so it should not end inside an event. */
static size_t batch_length(const struct log_order *order)
{
	for (size_t i = order->held_count - 1; i > order->held_count / 2; i--)
		if (!is_within(order->held[i - 1]->line.place.time_ns, order->held[i]->line.place.time_ns,
			       BETWEEN_EVENTS))
			return i;
	return order->held_count;
}

void log_order_add(struct log_order *order, struct prefixed_line *line)
{
	size_t length = strnlen(line->line.message, MESSAGE_CAP);

	set_host(order, line);
	set_time(order, line);
	if (is_a_copy(order, line))
		return;

	struct held_line *held = must_resize(NULL, sizeof(*held) + length + 1, 1);

	held->line = line->line;
	held->line.message = held->message;
	*(char *)mempcpy(held->message, line->line.message, length) = '\0';
	order->held = order->held ?: must_calloc(HELD_BYTES_CAP / sizeof(*held) + 2, sizeof(void *));
	order->held[order->held_count++] = held;
	order->held_bytes += sizeof(*held) + length;
	if (order->held_bytes > HELD_BYTES_CAP)
		hand_on(order, batch_length(order));
}

void log_order_flush(struct log_order *order)
{
	hand_on(order, order->held_count);
}

void log_order_end_file(struct log_order *order)
{
	log_order_flush(order);
	order->forwardness = 0;
	order->host[0] = '\0';
	order->previous = (struct prefixed_line){0};
}

void log_order_release(struct log_order *order)
{
	for (size_t i = 0; i < order->held_count; i++)
		free(order->held[i]);
	free(order->held);
	free(order->seen);
}
