/* Live tracing: when it starts, when it stops, and with what status. */
#include "user/cli/run.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "user/base/capabilities.h"
#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/cli/complaints.h"
#include "user/cli/destination.h"
#include "user/cli/launch.h"
#include "user/cli/service.h"
#include "user/cli/targets.h"
#include "user/worker/confine.h"

/* How long a command's descendants are followed after it, and how long it has to obey a SIGTERM. */
#define GRACE (2 * SECOND)

#define PRIORITY_BOOST 5

/* Short of -1000, so that a memtrace that did fill the machine could still be killed. */
#define OOM_SCORE_ADJUSTMENT (-900)

#define TO_USE_PROBES (CAPABILITY(BPF) | CAPABILITY(PERFMON))

struct run {
	const struct options *options;
	uint32_t pids[MAX_TARGETS];
	size_t pid_count;
	char cgroup[PATH_MAX];
	struct launch launch;
	struct sink sink;
	struct outputs outputs;
	const struct view *view; /* may be NULL */
	sigset_t callers_mask;
	int signals;
	bool hangup_stops;
};

static int stop_signal;

#define SIGNALS(...) signal_set((const int[]){__VA_ARGS__, 0})

static sigset_t signal_set(const int *numbers)
{
	sigset_t set;

	sigemptyset(&set);
	for (; *numbers; numbers++)
		sigaddset(&set, *numbers);
	return set;
}

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* SIGHUP reopens a monitor's output. It stops a trace that writes to the terminal, or runs a command, unless
 * under nohup. */
static bool hangup_stops(const struct run *run)
{
	return (run->options->command || (!destination_file(run->options) && !sink_is_journal(&run->sink))) &&
	       !is_ignored(SIGHUP);
}

static int watch_signals(const struct run *run)
{
	sigset_t set = SIGNALS(SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD, SIGUSR1);

	if (run->view) {
		sigaddset(&set, SIGWINCH);
		sigaddset(&set, SIGCONT);
	}
	if (run->view && !is_ignored(SIGTSTP))
		sigaddset(&set, SIGTSTP);
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);
	(void)sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* For a write that waits on its reader, while the signals are blocked and nobody reads them. */
static bool is_asked_to_stop(void)
{
	sigset_t stopping = SIGNALS(SIGINT, SIGQUIT, SIGTERM);
	int pending = sigtimedwait(&stopping, NULL, &(struct timespec){0});

	if (pending > 0)
		stop_signal = pending;
	return stop_signal;
}

/* Ctrl-Z, once the terminal has been given back. Returns when the job is continued. */
static void suspend(const struct view *view)
{
	void (*disposition)(int) = signal(SIGTSTP, SIG_DFL);
	sigset_t set = SIGNALS(SIGTSTP);

	view->hide();
	(void)raise(SIGTSTP);
	(void)sigprocmask(SIG_UNBLOCK, &set, NULL);
	(void)sigprocmask(SIG_BLOCK, &set, NULL);
	(void)signal(SIGTSTP, disposition);
}

static void read_signals(struct run *run, struct engine *engine)
{
	struct signalfd_siginfo signal;

	while (read(run->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		/* The terminal sends Ctrl-C to the command too, and what it means is for the command to say.
		 */
		bool for_command =
			run->options->command && !run->launch.ended && signal.ssi_code == SI_KERNEL;

		if (signal.ssi_signo == SIGHUP && !run->hangup_stops) {
			if (destination_file(run->options) && sink_reopen(&run->sink))
				engine_write_start(engine);
		} else if (signal.ssi_signo == SIGUSR1) {
			engine_tell_holders(engine);
		} else if (signal.ssi_signo == SIGTSTP) {
			suspend(run->view);
		} else if (signal.ssi_signo == SIGCONT) {
			/* After a SIGSTOP the shell has had the terminal, so the view starts afresh. */
			run->view->hide();
		} else if (signal.ssi_signo != SIGCHLD && signal.ssi_signo != SIGWINCH && !for_command) {
			stop_signal = (int)signal.ssi_signo;
		}
	}
}

static void trace(struct run *run, struct engine *engine)
{
	const struct options *options = run->options;
	uint64_t deadline = options->duration_ns ? monotonic_ns() + options->duration_ns : UINT64_MAX;

	/* A command that is a service speaks for itself. */
	if (!options->command)
		service_start();
	while (monotonic_ns() < deadline && !run->sink.error &&
	       !(run->pid_count && !engine_live_processes(engine))) {
		engine_step(engine, run->signals, deadline);
		read_signals(run, engine);
		service_keep_alive();
		complaints_flush();
		if (run->view && !stop_signal && !run->view->step(engine))
			break;

		bool command_ended = options->command && launch_reap(&run->launch, false);

		if (stop_signal && (!options->command || command_ended))
			break;
		/* memtrace passes no signal on, but one sent to the whole group has reached the command too.
		 */
		if (stop_signal || (command_ended && !options->duration_ns))
			deadline = smaller(deadline, monotonic_ns() + GRACE);
	}
	service_stop();
}

/* They are opened later too: for kprobes on NVIDIA's modules, and to read the log's clock. Above 2 is
 * Debian's and Ubuntu's own level, which ignores CAP_PERFMON. */
static bool perf_events_need_admin(void)
{
	char level[16];

	(void)read_small_file("/proc/sys/kernel/perf_event_paranoid", level, sizeof(level));
	return strtol(level, NULL, 10) > 2;
}

/* Once the probes are attached: gives up every capability that the rest of the trace does not use. */
static void drop_privileges(void)
{
	/* The worker's too, as it is started again after a failure. They also serve to write the outputs. */
	uint64_t needed = TO_USE_PROBES | confine_capabilities();

	if ((capabilities_held() & TO_USE_PROBES) != TO_USE_PROBES || perf_events_need_admin())
		needed |= CAPABILITY(SYS_ADMIN);

	int error = capabilities_keep(needed);

	if (error)
		complain("cannot drop privileges: %s; it runs on with them, until capset and prctl are "
			 "allowed",
			 strerror(-error));
}

static int open_and_trace(struct run *run)
{
	const struct options *options = run->options;
	cleanup(engine_close) struct engine *engine = NULL;
	struct trace_settings settings = {
		.probes =
			{
				.scope = options->all	   ? SCOPE_ALL
					 : options->cgroup ? SCOPE_CGROUP
							   : SCOPE_PIDS,
				.cgroup = options->cgroup ? run->cgroup : NULL,
				.detail = options->detail,
				.failed_calls = options->events,
				.warn_percent = options->warn_percent,
			},
		.pids = run->pids,
		.pid_count = run->pid_count,
		.command = options->command ? base_name(options->command[0]) : NULL,
		.events = options->events,
		.no_watchpoints = options->no_watchpoints,
		.until_stopped = !options->command && !options->duration_ns && !run->outputs.each->to_journal,
		.interval_ns = options->interval_ns,
		.state = destination_state(options),
		.outputs = &run->outputs,
	};
	int error = engine_open(&engine, &settings);

	if (error || run->sink.error)
		return error;
	/* When the machine runs short, memtrace must not add to the thrashing by rereading its own code. */
	(void)mlockall(MCL_CURRENT | MCL_ONFAULT);
	drop_privileges();
	background_writes_allow();
	sink_persevere(&run->sink);
	complaints_queue();
	if (options->command)
		launch_release(&run->launch);
	trace(run, engine);
	if (run->view)
		run->view->stop(engine);
	if (options->command && !engine_live_processes(engine))
		(void)launch_reap(&run->launch, true);
	engine_finish(engine);
	return 0;
}

/* A command has been forked by now, and keeps the caller's score. */
static void avoid_oom_killer(void)
{
	auto_close int fd = open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC);
	char score[16] = "";

	if (fd >= 0 && read(fd, score, sizeof(score) - 1) > 0 &&
	    strtol(score, NULL, 10) > OOM_SCORE_ADJUSTMENT)
		(void)dprintf(fd, "%d", OOM_SCORE_ADJUSTMENT);
}

static int trace_to_output(struct run *run)
{
	int error = destination_open(run->options, &run->sink, &run->outputs);

	if (error)
		return error;
	for_each_output(output, &run->outputs, sink) {
		sink_never_wait(output->sink);
		output->sink->should_give_up = is_asked_to_stop;
	}
	if (run->options->command)
		launch_let_go_of_descriptors(run->sink.fd);
	run->hangup_stops = hangup_stops(run);
	if (run->view && !run->view->start(run->options, run->outputs.each))
		run->view = NULL;
	run->signals = watch_signals(run);
	/* Records must be read faster than several busy threads make them, and files opened before they go.
	 */
	(void)setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - PRIORITY_BOOST);
	avoid_oom_killer();
	error = open_and_trace(run);
	error = destination_close(&run->sink, &run->outputs) ?: error;
	complaints_finish(is_asked_to_stop);
	return error;
}

/* The trace can end first: at --duration, or when its output breaks. */
static int await_command(struct run *run)
{
	sigset_t stopping = SIGNALS(SIGTERM);

	if (stop_signal && !launch_reap(&run->launch, false)) {
		complain("stopped by %s; the command runs on as pid %d", signal_name(stop_signal).text,
			 run->launch.pid);
		return 128 + stop_signal;
	}
	(void)sigprocmask(SIG_UNBLOCK, &stopping, NULL);
	(void)launch_reap(&run->launch, true);
	return WIFSIGNALED(run->launch.status) ? 128 + WTERMSIG(run->launch.status)
					       : WEXITSTATUS(run->launch.status);
}

/* A shell goes on with its loop after Ctrl-C, unless the child that it waits for has died of the signal. */
static void die_of_interrupt(void)
{
	sigset_t set = SIGNALS(SIGINT);

	(void)signal(SIGINT, SIG_DFL);
	(void)raise(SIGINT);
	(void)sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static int trace_child(struct run *run)
{
	failure_status = EXIT_COMMAND_NOT_TRACED;
	if (launch_prepare(&run->launch, run->options->command, run->options->user, &run->callers_mask))
		return failure_status;
	run->pids[run->pid_count++] = run->launch.pid;

	int error = trace_to_output(run);

	if (run->launch.gate >= 0) {
		launch_call_off(&run->launch);
		return failure_status;
	}

	int status = await_command(run);

	if (run->launch.ended && WIFSIGNALED(run->launch.status) && WTERMSIG(run->launch.status) == SIGINT)
		die_of_interrupt();
	return error ? failure_status : status;
}

int trace_with_view(const struct options *options, const struct view *view)
{
	auto_free struct run *run = must_calloc(1, sizeof(*run));
	sigset_t held_back = SIGNALS(SIGUSR1);

	/* Blocked before anything else is done, and for good, since by default it would kill. */
	(void)sigprocmask(SIG_BLOCK, &held_back, &run->callers_mask);
	run->options = options;
	run->view = view;
	if (options->command)
		return trace_child(run);
	run->pid_count = options->pid_count;
	memcpy(run->pids, options->pids, sizeof(run->pids));
	if (resolve_pids(run->pids, &run->pid_count) ||
	    (options->cgroup && resolve_cgroup(options->cgroup, run->cgroup)))
		return failure_status;
	return trace_to_output(run) ? failure_status : 0;
}
