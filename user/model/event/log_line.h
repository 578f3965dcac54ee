/* One message of the kernel's or of an OOM daemon's, read live or from a saved file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HOST_SIZE 80

/* How far a line's stamp can be from the probes' clock: a tick, where the CPUs' clocks are not in step. */
#define LOG_CLOCK_ERROR 10000000ULL

/* Where and when. All text is clean. */
struct log_place {
	uint64_t time_ns; /* live: monotonic. Saved: good only for the distance between two lines */
	/* The rest is for saved logs. */
	const char *file; /* NULL when live */
	uint64_t line;
	uint64_t wall_ns; /* 0 unless the log states it without ambiguity */
	char stamp[64]; /* as the log has it */
	char host[HOST_SIZE];
	uint32_t repeats; /* that syslog folded into this line; 0 for a plain line */
	bool order_unknown; /* nothing shows whether the log is oldest or newest first */
};

/* The programs whose own lines are read. */
enum log_writer {
	WRITER_UNSTATED, /* the kernel, unless the line has the form of a daemon's */
	WRITER_OOMD,
	WRITER_SYSTEMD,
	WRITER_EARLYOOM,
	WRITER_NOHANG,
};

struct log_line {
	const char *message; /* untrusted */
	bool exact; /* it begins where the kernel's text does, with no prefix of unknown form before it */
	enum log_writer writer;
	uint32_t writer_pid; /* 0 if unknown */
	struct log_place place;
};

/* In either order: a saved log's clock can run backwards, as over a reboot. */
static inline bool is_within(uint64_t a_ns, uint64_t b_ns, uint64_t window_ns)
{
	return (a_ns > b_ns ? a_ns - b_ns : b_ns - a_ns) <= window_ns;
}
