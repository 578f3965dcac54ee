/* The protocol is one datagram an entry, and libsystemd has no static archive. */
#include "user/output/text/journal.h"

#include <endian.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "user/base/file.h"

/* Clean text has no newline. */
static void add_field(FILE *entry, const char *name, const char *clean)
{
	if (clean[0])
		(void)fprintf(entry, "%s=%s\n", name, clean);
}

/* A value that has newlines goes behind its length. */
static void add_message(FILE *entry, const char *report)
{
	size_t length = strlen(report) - ends_with(report, "\n");
	uint64_t stated = htole64(length);

	(void)fputs("MESSAGE\n", entry);
	(void)fwrite(&stated, sizeof(stated), 1, entry);
	(void)fprintf(entry, "%.*s\n", (int)length, report);
}

bool journal_send(const struct finding *finding, int priority, const char *report)
{
	static const struct sockaddr_un journal = {AF_UNIX, "/run/systemd/journal/socket"};
	auto_close int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	auto_free char *bytes = NULL;
	FILE *entry = text_stream_open(&bytes);
	char workload[WORKLOAD_LABEL_SIZE];

	workload_label(&finding->workload, workload);
	(void)fprintf(entry, "PRIORITY=%d\nSYSLOG_IDENTIFIER=memtrace\n", priority);
	add_field(entry, "MEMTRACE_ID", finding->id);
	add_field(entry, "MEMTRACE_KIND", kind_name(finding->kind));
	add_field(entry, "MEMTRACE_CAUSE", cause_name(finding->cause));
	add_field(entry, "MEMTRACE_SEVERITY", severity_name(finding->severity));
	add_field(entry, "MEMTRACE_WORKLOAD", workload);
	add_field(entry, "MEMTRACE_COMM", finding->process.comm);
	if (finding->process.pid)
		(void)fprintf(entry, "MEMTRACE_PID=%u\n", finding->process.pid);
	add_message(entry, report);

	long size = ftell(entry);

	text_stream_close(entry);
	return sendto(fd, bytes, size, MSG_NOSIGNAL, (const struct sockaddr *)&journal, sizeof(journal)) ==
	       size;
}
