#include "user/klog/parse/log_marker.h"

#include "user/base/base.h"
#include "user/base/scan.h"

/* The longest that a thread's name can be, once a log has escaped each of its 15 bytes. */
#define NAME_MAX_TEXT 60
#define NAME_MAX_BYTES 15

static const struct {
	const char *text;
	enum log_subject subject;
	bool after_name;
} markers[] = {
	{"NVRM: Xid ", LOG_NVIDIA, false},
	{"NVRM: GPU ", LOG_NVIDIA, false},
	{"NVRM: The NVIDIA GPU ", LOG_NVIDIA, false},
	{"NVRM: fallen off", LOG_NVIDIA, false},
	{"SXid (PCI:", LOG_NVSWITCH, false},
	{"amdgpu 0", LOG_AMDGPU, false},
	{" invoked oom-killer", LOG_OOM, true},
	{"oom-kill:", LOG_OOM, false},
	{"Out of memory", LOG_OOM, false},
	{"Memory cgroup ", LOG_OOM, false},
	{"Killed process ", LOG_OOM, false},
	{"Task in /", LOG_OOM, false},
	{"Tasks in /", LOG_OOM, false},
	{"memory: usage ", LOG_OOM, false},
	{"System OOM encountered", LOG_OOM, false},
	{"]: segfault ", LOG_CRASH, true},
	{"]: unhandled ", LOG_CRASH, true},
	{"] general protection", LOG_CRASH, true},
	{"] trap ", LOG_CRASH, true},
};

const char *const log_keywords[] = {
	"NVRM: Xid",	"NVRM: GPU",	      "NVRM: The",     "NVRM: fallen",	 "SXid (PCI",
	"amdgpu 0",	"oom-kill",	      "Out of memory", "Memory cgroup ", "Killed pr",
	"Task in /",	"Tasks in /",	      "memory: usage", "System OOM",	 "segfault ",
	"]: unhandled", "general protection", " error:0",      " trap st",	 " trap se",
	NULL,
};

struct log_marker log_marker_first(const char *text)
{
	struct log_marker first = {0};

	for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
		const char *found = strstr(text, markers[i].text);

		if (found && (!first.at || found < first.at))
			first = (struct log_marker){markers[i].subject, markers[i].after_name, found};
	}
	return first;
}

/*
 * NVIDIA's driver can add its line to one that was left unfinished, so text may come before a marker.
 * But the kernel sets a name off with one of these, and the driver quotes a client's version bare.
 */
static bool leads_to_name(const char *start, const char *at)
{
	size_t length = at - start;

	return strcspn(start, "[(/='\"\n") < length || memmem(start, length, "mismatch", strlen("mismatch"));
}

struct log_marker log_marker_of(const struct log_line *line)
{
	struct log_marker first = log_marker_first(line->message);

	if (!first.at)
		return first;

	/* A thread may be called "NVRM: Xid (0): ", and its segfault is still a segfault. */
	for (struct log_marker later = first; !later.after_name;) {
		later = log_marker_first(later.at + 1);
		if (!later.at || later.at - first.at > (ptrdiff_t)strlen("a thread's name[4194304"))
			break;
		if (later.after_name)
			return later;
	}
	if (line->exact && (first.after_name ? first.at - line->message > NAME_MAX_TEXT + 16
					     : leads_to_name(line->message, first.at)))
		return (struct log_marker){0};
	return first;
}

void log_name_before(const struct log_line *line, const char *end, char name[NAME_SIZE])
{
	const char *start = line->message;

	(void)scan_literal(&start, "traps: ");
	/* After a prefix of unknown form, the name is what follows the last sign of one. */
	if (!line->exact && end - start > NAME_MAX_BYTES && !memchr(start, '\\', end - start)) {
		const char *after_space = end - NAME_MAX_BYTES;

		for (start = end; start > end - NAME_MAX_BYTES - 1; start--) {
			if (strchr("\t\"';=", start[-1]) ||
			    (start[-1] == ' ' && start - 1 > line->message && strchr(" :]>", start[-2])))
				break;
			after_space =
				start[-1] == ' ' && after_space == end - NAME_MAX_BYTES ? start : after_space;
		}
		start = start < end - NAME_MAX_BYTES ? after_space : start;
	}
	text_clean(name, NAME_SIZE, start, start < end ? end - start : 0);
}
