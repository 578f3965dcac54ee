#include "user/klog/parse/crash_log.h"

#include "user/base/containers.h"
#include "user/klog/parse/crash_line.h"
#include "user/klog/parse/death_line.h"
#include "user/klog/parse/dump_line.h"

struct open_crash {
	struct crash_line crash;
	struct open_crash *next;
};

static void drop(struct crash_log *log, struct open_crash *open)
{
	LL_DELETE(log->open, open);
	log->dumped = log->dumped == open ? NULL : log->dumped;
	free(open);
}

/* A thread's second fault is another crash, as under a new process with its number. Failed RAM is told
 * repeatedly. */
static bool is_same_death(const struct crash_line *a, const struct crash_line *b)
{
	if (a->sources & b->sources & ~CRASH_BAD_MEMORY)
		return false;
	if (a->tid && b->tid)
		return a->tid == b->tid;
	if (a->thread[0] && b->thread[0] && strcmp(a->thread, b->thread) != 0)
		return false;
	return a->signal == b->signal;
}

/* The line of the fault says most, so its figures are kept. */
static void merge(struct crash_line *into, const struct crash_line *other)
{
	struct crash_line first = *into;
	const struct crash_line *lesser = other;

	if (other->sources & CRASH_FAULT) {
		*into = *other;
		lesser = &first;
	}
	into->place = first.place.time_ns <= other->place.time_ns ? first.place : other->place;
	into->sources |= lesser->sources;
	into->tid = into->tid ?: lesser->tid;
	into->sp = into->sp ?: lesser->sp;
	into->bad_page = into->bad_page ?: lesser->bad_page;
	if (!into->thread[0])
		set_text(into->thread, "%s", lesser->thread);
	if (!into->has_ip) {
		into->has_ip = lesser->has_ip;
		into->ip = lesser->ip;
	}
	if (!into->has_address) {
		into->has_address = lesser->has_address;
		into->address = lesser->address;
	}
}

/* Returns the earlier crash that it has become a part of, or else itself. */
static struct open_crash *join_earlier(struct crash_log *log, struct open_crash *later)
{
	struct open_crash *found = NULL;

	for (struct open_crash *open = log->open; open != later; open = open->next)
		found = is_same_death(&open->crash, &later->crash) ? open : found;
	if (!found)
		return later;
	merge(&found->crash, &later->crash);
	drop(log, later);
	return found;
}

/* A fatal signal whose thread was never named can still be the end of the fault before it. */
static void end_dump(struct crash_log *log)
{
	if (log->dumped && !log->dumped->crash.tid)
		(void)join_earlier(log, log->dumped);
	log->dumped = NULL;
}

static void close_oldest(struct crash_log *log)
{
	log->handle(&log->open->crash, log->context);
	drop(log, log->open);
}

static void add(struct crash_log *log, const struct crash_line *crash)
{
	struct open_crash *open;
	size_t count;

	end_dump(log);
	LL_COUNT(log->open, open, count);
	if (count == OPEN_CRASHES_CAP)
		close_oldest(log);
	open = must_calloc(1, sizeof(*open));
	open->crash = *crash;
	LL_APPEND(log->open, open);
	/* The line after a fatal signal says whose it is. */
	if (crash->sources != CRASH_FATAL_SIGNAL)
		open = join_earlier(log, open);
	if (crash->sources == CRASH_FATAL_SIGNAL || crash->syndrome)
		log->dumped = open;
}

static void read_dump(struct crash_log *log, const char *message)
{
	struct crash_line *crash = &log->dumped->crash;
	char thread[NAME_SIZE];
	uint64_t value;
	uint32_t tid;

	if (dump_line_thread(message, &tid, thread)) {
		if (crash->tid && crash->tid != tid) {
			log->dumped = NULL;
			return;
		}
		crash->tid = tid;
		if (thread[0])
			set_text(crash->thread, "%s", thread);
		log->dumped = join_earlier(log, log->dumped);
	} else if (!crash->has_ip && dump_line_ip(message, &value)) {
		crash->has_ip = true;
		crash->ip = value;
	} else if (dump_line_sp(message, &value)) {
		crash->sp = crash->sp ?: value;
		end_dump(log);
	}
}

void crash_log_read(struct crash_log *log, const struct log_line *line)
{
	struct crash_line crash;

	while (log->open &&
	       !is_within(log->open->crash.place.time_ns, line->place.time_ns, log->patience_ns)) {
		if (log->dumped && !log->dumped->crash.tid)
			end_dump(log);
		close_oldest(log);
	}
	if (crash_line_parse(line, &crash) || death_line_parse(line, &crash))
		add(log, &crash);
	else if (log->dumped)
		read_dump(log, line->message);
}

void crash_log_flush(struct crash_log *log)
{
	end_dump(log);
	while (log->open)
		close_oldest(log);
}

void crash_log_release(struct crash_log *log)
{
	while (log->open)
		drop(log, log->open);
}
