/* The worker's seccomp filter. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/worker/rooted.h"
#include "user/worker/worker.h"

struct attempts {
	bool ran;
	int open_error;
	int socket_error;
	int own_open_error;
};

static int attempt(void *data, int lent)
{
	*(struct attempts *)data = (struct attempts){
		.ran = true,
		.open_error = open("/dev/null", O_RDONLY) < 0 ? errno : 0,
		.socket_error = socket(AF_UNIX, SOCK_STREAM, 0) < 0 ? errno : 0,
		.own_open_error = open_trusted("/dev/null", O_RDONLY) < 0 ? errno : 0,
	};
	return -1;
}

static int send_worker(struct attempts *attempts)
{
	return worker_run(&(struct errand){attempt, attempts, sizeof(*attempts),
					   .suspect = &(struct suspect){0}, .subject = "a test"});
}

TEST(a_worker_that_cannot_be_confined_does_nothing)
{
	pid_t child = fork();
	int status;

	if (!child) {
		scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
		struct attempts attempts = {0};

		if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prctl), 1,
				     SCMP_A0(SCMP_CMP_EQ, PR_SET_SECCOMP)) ||
		    seccomp_load(filter))
			_exit(2);

		int first = send_worker(&attempts), second = send_worker(&attempts);

		_exit(first == 0 || second != -EAGAIN || attempts.ran);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

TEST(the_worker_opens_nothing_but_what_memtrace_asks_for)
{
	struct attempts attempts = {0};

	assert_int_equal(send_worker(&attempts), 0);
	assert_int_equal(attempts.open_error, EACCES);
	assert_int_equal(attempts.socket_error, EACCES);
	assert_int_equal(attempts.own_open_error, 0);
}

RUN_TESTS(CASE(a_worker_that_cannot_be_confined_does_nothing),
	  CASE(the_worker_opens_nothing_but_what_memtrace_asks_for))
