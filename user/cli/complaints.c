#include "user/cli/complaints.h"

#include <unistd.h>

#include "user/output/sink.h"

#define LONGEST_BACKLOG (256 * KIB)

static struct sink sink;

static void enqueue(const char *line)
{
	if (sink_backlog(&sink) < LONGEST_BACKLOG)
		sink_write(&sink, line, strlen(line));
	sink_flush(&sink);
}

void complaints_queue(void)
{
	sink_use(&sink, STDERR_FILENO, "standard error");
	sink.is_for_complaints = true;
	sink_never_wait(&sink);
	sink_persevere(&sink);
	complaints_divert(enqueue);
}

void complaints_flush(void)
{
	if (sink_backlog(&sink))
		sink_flush(&sink);
}

void complaints_finish(bool (*should_give_up)(void))
{
	if (!sink.name)
		return;
	complaints_divert(NULL);
	sink.should_give_up = should_give_up;
	sink_close(&sink);
}
