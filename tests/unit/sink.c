/* A sink whose reader has stopped reading. */
#include "user/output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/base/text.h"

#define LINE_BYTES 1000

static void number_line(char line[LINE_BYTES + 1], size_t number)
{
	text_format(line, LINE_BYTES + 1, "%0*zu\n", LINE_BYTES - 1, number);
}

/* Returns the number of the next line. */
static size_t fill(struct sink *sink, enum rank rank, size_t number)
{
	char line[LINE_BYTES + 1];

	for (; sink_admits(sink, rank); number++) {
		number_line(line, number);
		sink_write(sink, line, LINE_BYTES);
	}
	return number;
}

static void read_line(struct sink *sink, int reader, char line[LINE_BYTES])
{
	for (size_t got = 0; got < LINE_BYTES;) {
		if (poll(&(struct pollfd){.fd = reader, .events = POLLIN}, 1, 0) == 0)
			sink_flush(sink);

		ssize_t length = read(reader, line + got, LINE_BYTES - got);

		assert_true(length > 0);
		got += length;
	}
}

static void check_stall(int reader, int writer)
{
	char expected[LINE_BYTES + 1], line[LINE_BYTES];
	struct sink sink;

	sink_use(&sink, dup(writer), "stalled");
	sink_never_wait(&sink);

	size_t events = fill(&sink, RANK_EVENT, 0), reports = fill(&sink, RANK_REPORT, events);
	size_t deaths = fill(&sink, RANK_DEATH, reports);

	assert_true(0 < events && events < reports && reports < deaths);
	assert_int_equal(sink.dropped, 3);
	assert_in_range(sink_backlog(&sink), 24 * MIB, 24 * MIB + LINE_BYTES);
	assert_false(fcntl(writer, F_GETFL) & O_NONBLOCK);
	for (size_t number = 0; number < deaths; number++) {
		read_line(&sink, reader, line);
		number_line(expected, number);
		assert_memory_equal(line, expected, LINE_BYTES);
	}
	assert_true(sink_admits(&sink, RANK_EVENT));
	assert_true(sink.capacity < MIB);
	sink_close(&sink);
	assert_int_equal(sink.error | close(reader) | close(writer), 0);
}

TEST(a_stalled_pipe_gets_all_that_was_admitted_in_order)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	check_stall(ends[0], ends[1]);
}

TEST(a_stalled_socket_does_too)
{
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	check_stall(ends[0], ends[1]);
}

TEST(a_stalled_terminal_does_too)
{
	struct termios raw = {0};
	int master, slave;

	cfmakeraw(&raw);
	assert_int_equal(openpty(&master, &slave, NULL, &raw, NULL), 0);
	check_stall(master, slave);
}

TEST(a_full_pipe_holds_whole_lines_and_its_closing_is_noticed)
{
	static char taken[MIB];
	struct sink sink;
	int ends[2];

	(void)signal(SIGPIPE, SIG_IGN);
	assert_int_equal(pipe(ends), 0);
	sink_use(&sink, ends[1], "pipe");
	sink_never_wait(&sink);
	(void)fill(&sink, RANK_EVENT, 0);
	assert_int_equal(read(ends[0], taken, sizeof(taken)) % LINE_BYTES, 0);
	assert_int_equal(close(ends[0]), 0);
	sink_flush(&sink);
	assert_int_equal(sink.error, EPIPE);
	assert_int_equal(sink_backlog(&sink), 0);
	sink_close(&sink);
}

RUN_TESTS(CASE(a_stalled_pipe_gets_all_that_was_admitted_in_order), CASE(a_stalled_socket_does_too),
	  CASE(a_stalled_terminal_does_too), CASE(a_full_pipe_holds_whole_lines_and_its_closing_is_noticed))
