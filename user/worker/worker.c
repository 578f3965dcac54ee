#include "user/worker/worker.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/worker/confine.h"

/* Waits are counted in ticks and not by the clock, which also runs while memtrace is stopped. */
#define TICK_MS 100
#define MOST_IDLE_TICKS 30
#define MOST_TICKS 300
#define MOST_CPU_TIME (10 * SECOND)
#define MS_TO_DIE 500

#define WORKER_SOCKET 3

struct mailbox {
	errand_task *task;
	int confine_error;
	_Alignas(max_align_t) char data[ERRAND_MOST_BYTES];
};

static struct {
	pid_t pid;
	int socket;
	struct mailbox *mailbox;
	unsigned generation;
	bool cannot_confine;
} worker = {.socket = -1, .generation = 1};

union rights {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

/* The socket only says whose turn it is, and carries a descriptor, if `fd` is one. */
static bool pass_turn(int socket, int fd)
{
	union rights rights = {
		{.cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
	struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
				 .msg_iovlen = 1,
				 .msg_control = &rights,
				 .msg_controllen = fd < 0 ? 0 : sizeof(rights)};

	memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
	return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

static bool take_turn(int socket, int *fd)
{
	union rights rights;
	struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
				 .msg_iovlen = 1,
				 .msg_control = &rights,
				 .msg_controllen = sizeof(rights)};

	*fd = -1;
	if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) != 1)
		return false;
	if (CMSG_FIRSTHDR(&message))
		memcpy(fd, CMSG_DATA(&rights.header), sizeof(*fd));
	return true;
}

/* If it gets stuck, it must not keep the probes attached, the state file locked or a pipeline open. */
static bool keep_only(int socket)
{
	if (dup2(socket, WORKER_SOCKET) < 0)
		return false;
	closefrom(WORKER_SOCKET + 1);

	auto_close int nowhere = open("/", O_PATH);

	for (int fd = 0; fd < (getenv("MEMTRACE_DEBUG") ? STDERR_FILENO : WORKER_SOCKET); fd++)
		if (dup2(nowhere, fd) < 0)
			return false;
	return true;
}

__attribute__((noreturn)) static void serve(int socket)
{
	int lent;

	if (!keep_only(socket))
		_exit(1);
	(void)prctl(PR_SET_NAME, "memtrace-files");
	/* Like memtrace, it must not add to thrashing by rereading its own code. */
	(void)mlockall(MCL_CURRENT | MCL_ONFAULT);
	worker.mailbox->confine_error = confine_self();
	if (worker.mailbox->confine_error)
		_exit(1);
	(void)prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
	while (take_turn(WORKER_SOCKET, &lent)) {
		auto_close int found = worker.mailbox->task(worker.mailbox->data, lent);

		close_descriptor(&lent);
		if (!pass_turn(WORKER_SOCKET, found))
			break;
	}
	_exit(0);
}

static bool has_news(int wait_ms)
{
	return poll(&(struct pollfd){.fd = worker.socket, .events = POLLIN}, 1, wait_ms) > 0;
}

/* Returns whether it has been reaped. */
static bool end_worker(void)
{
	bool gone = false;

	(void)kill(worker.pid, SIGKILL);
	for (int ms = 0; ms < MS_TO_DIE && !(gone = waitpid(worker.pid, NULL, WNOHANG)); ms++)
		(void)poll(NULL, 0, 1);
	close_descriptor(&worker.socket);
	(void)munmap(worker.mailbox, sizeof(*worker.mailbox));
	worker.pid = 0;
	worker.generation++;
	return gone;
}

static void end_at_exit(void)
{
	if (worker.pid)
		(void)end_worker();
}

static bool start_worker(void)
{
	static bool will_end;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;

	auto_close int near = ends[0], far = ends[1];

	worker.mailbox = mmap(NULL, sizeof(*worker.mailbox), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (worker.mailbox == MAP_FAILED)
		return false;

	pid_t pid = fork();

	if (!pid)
		serve(far);
	if (pid < 0) {
		(void)munmap(worker.mailbox, sizeof(*worker.mailbox));
		return false;
	}
	worker.pid = pid;
	worker.socket = take_descriptor(&near);
	will_end = will_end || atexit(end_at_exit) == 0;
	return true;
}

static uint64_t worker_cpu_ns(void)
{
	struct timespec used = {0};
	clockid_t clock;

	if (clock_getcpuclockid(worker.pid, &clock) == 0)
		(void)clock_gettime(clock, &used);
	return used.tv_sec * SECOND + used.tv_nsec;
}

/* A slow filesystem wakes the worker now and then, and a stalled one does not: its CPU time tells them apart.
 */
static int await_turn(const struct suspect *suspect, int *found)
{
	uint64_t first_cpu_ns = 0, last_cpu_ns = 0;

	for (unsigned ticks = 1, idle = 0; !has_news(TICK_MS); ticks++) {
		uint64_t cpu_ns = worker_cpu_ns();

		suspect_charge(suspect, TICK_MS * MILLISECOND);
		first_cpu_ns = first_cpu_ns ?: cpu_ns;
		idle = cpu_ns == last_cpu_ns ? idle + 1 : 0;
		last_cpu_ns = cpu_ns;
		if (cpu_ns > first_cpu_ns + MOST_CPU_TIME)
			return -E2BIG;
		if (idle >= MOST_IDLE_TICKS || ticks >= MOST_TICKS)
			return -ETIMEDOUT;
	}
	return take_turn(worker.socket, found) ? 0 : -ECHILD;
}

static void give_up(const struct errand *errand, int error)
{
	pid_t pid = worker.pid;
	int confine_error = worker.mailbox->confine_error;
	bool gone = end_worker();

	if (confine_error) {
		worker.cannot_confine = true;
		complain("cannot confine the process that reads programs' files: %s; stacks have no names "
			 "until the kernel, and any container, allows seccomp filters",
			 strerror(-confine_error));
		return;
	}
	suspect_charge(errand->suspect, TICK_MS * MILLISECOND);
	if (error == -ETIMEDOUT)
		suspect_blame(errand->suspect, gone ? 0 : pid);
	else if (!gone)
		suspect_blame(&(struct suspect){.user = errand->suspect->user}, pid);
	complain("gave up reading %s: %s; reports go on without it", errand->subject,
		 error == -ETIMEDOUT ? "there is no answer, as from a stalled filesystem"
		 : error == -E2BIG   ? "it takes too long"
				     : "it is corrupt, or takes too much memory");
}

/* Anyone may kill it while it is idle, the OOM killer for one. */
static void notice_death(void)
{
	pid_t pid = worker.pid;

	if (pid && has_news(0) && !end_worker())
		suspect_blame(&(struct suspect){0}, pid);
}

int worker_run(const struct errand *errand)
{
	auto_close int found = -1;

	if (errand->found)
		*errand->found = -1;
	notice_death();
	if (errand->generation && errand->generation != worker.generation)
		return -EAGAIN;
	if (errand->size > ERRAND_MOST_BYTES || worker.cannot_confine ||
	    (!errand->even_if_avoided && suspect_is_avoided(errand->suspect)) ||
	    (!worker.pid && !start_worker()))
		return -EAGAIN;
	worker.mailbox->task = errand->task;
	memcpy(worker.mailbox->data, errand->data, errand->size);
	if (!pass_turn(worker.socket, errand->lend ? *errand->lend : -1) && !worker.mailbox->confine_error)
		return -EAGAIN;

	int error = await_turn(errand->suspect, &found);

	memcpy(errand->data, worker.mailbox->data, errand->size);
	if (error)
		give_up(errand, error);
	else if (errand->found)
		*errand->found = take_descriptor(&found);
	return error;
}

unsigned worker_generation(void)
{
	notice_death();
	return worker.generation;
}

pid_t worker_pid(void)
{
	return worker.pid;
}
