/*
 * Decides what a line of the kernel log is about.
 *
 * The kernel quotes names that any user can choose: of a thread, a file, a cgroup. Such a name can spell
 * out a whole Xid. So a line is about whichever marker comes first, and one that stands where a name
 * would is no marker.
 */
#pragma once

#include "user/model/event/identity.h"
#include "user/model/event/log_line.h"

enum log_subject {
	LOG_OTHER,
	LOG_NVIDIA,
	LOG_NVSWITCH,
	LOG_AMDGPU,
	LOG_INTEL,
	LOG_OOM,
	LOG_CRASH, /* a fault or a trap */
	LOG_DEATH, /* any other line of a crash */
	LOG_REFUSAL,
	LOG_DAEMON,
};

struct log_marker {
	enum log_subject subject;
	bool after_name; /* the line can begin with a thread's name */
	const char *at;
};

struct log_marker log_marker_of(const struct log_line *line);

/* The first marker in any text, wherever it stands. */
struct log_marker log_marker_first(const char *text);

/* The name of the thread that the line begins with, which ends at `end`. */
void log_name_before(const struct log_line *line, const char *end, char name[NAME_SIZE]);

/* The program with this name or syslog tag, if its lines are read. */
enum log_writer log_writer_named(const char *name, size_t length);

/* Some of the text of every line that has a marker, for a quick search. Ends with NULL. */
extern const char *const log_keywords[];
