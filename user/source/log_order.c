#include "user/source/log_order.h"

#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/source/log_marker.h"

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
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = hash_mix(hash, (unsigned char)*text);
	return hash;
}

static bool is_in_another_file(struct log_order *order, const struct prefixed_line *line)
{
	const struct log_place *place = &line->line.place;

	if (!line->clock_ns && !line->uptime_ns)
		return false;

	uint64_t when = line->uptime_ns ?: line->clock_ns;
	struct seen_line seen = {hash_text(hash_text(when, place->host), line->line.message),
				 hash_mix(line->source, (uintptr_t)place->file)};

	order->seen = order->seen ?: must_calloc(SEEN_LINES, sizeof(*order->seen));

	struct seen_line *slot = &order->seen[seen.line % SEEN_LINES];

	if (slot->line == seen.line && slot->source != seen.source)
		return true;
	*slot = seen;
	return false;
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
		return;
	}
	place->time_ns = line->clock_ns ?: line->uptime_ns;
	if (strcmp(place->host, before->host) == 0 && line->source == previous->source)
		order->forwardness += compare(previous->uptime_ns, line->uptime_ns)
					      ?: compare(previous->clock_ns, line->clock_ns);
	order->previous = *line;
}

/* With no times to go by: whether a report's last line comes before its first. */
static bool reads_backwards(const struct log_order *order)
{
	static const char *const ends[][2] = {
		{" invoked oom-killer", "Killed process "},
		{"oom-kill:", "Killed process "},
		{"Kill process ", "Killed process "},
		{"page fault (", "in page starting at "},
	};

	for (size_t kind = 0; kind < ARRAY_SIZE(ends); kind++) {
		int first = -1, last = -1;

		for (size_t i = 0; i < order->held_count; i++) {
			for (int end = 0; end < 2; end++)
				last = strstr(order->held[i]->message, ends[kind][end]) ? end : last;
			first = first < 0 ? last : first;
		}
		if (first != last)
			return first > last;
	}
	return false;
}

static void hand_on(struct log_order *order, size_t count)
{
	if (!count)
		return;
	order->backwards = order->forwardness ? order->forwardness < 0 : reads_backwards(order);
	for (size_t i = 0; i < count; i++) {
		struct held_line *held = order->held[order->backwards ? count - 1 - i : i];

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
	if (is_in_another_file(order, line))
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
