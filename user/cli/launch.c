#include "user/cli/launch.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/base.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct account {
	bool wanted;
	uid_t uid;
	gid_t gid;
	const struct passwd *entry; /* NULL for an id that has none */
};

static int find_account(const char *user, struct account *account)
{
	const char *sudo_uid = geteuid() == 0 ? getenv("SUDO_UID") : NULL, *sudo_gid = getenv("SUDO_GID");
	uint64_t uid, gid;

	/* A static binary cannot load the target's NSS modules safely. */
	if (!getauxval(AT_BASE)) {
		(void)__nss_configure_lookup("passwd", "files");
		(void)__nss_configure_lookup("group", "files");
		(void)__nss_configure_lookup("initgroups", "files");
	}
	*account = (struct account){.wanted = user || sudo_uid, .entry = user ? getpwnam(user) : NULL};
	if (!account->wanted)
		return 0;
	if (!account->entry) {
		if (!parse_number(user ?: sudo_uid, 0, UINT32_MAX - 1, &uid))
			return refuse(ENOENT,
				      "there is no user '%s'; give --user a name that 'getent passwd' lists, "
				      "or a uid",
				      user ?: sudo_uid);
		account->entry = getpwuid(uid);
		account->uid = account->gid = uid;
	}
	if (account->entry) {
		account->uid = account->entry->pw_uid;
		account->gid = account->entry->pw_gid;
	}
	if (!user && sudo_gid && parse_number(sudo_gid, 0, UINT32_MAX - 1, &gid))
		account->gid = gid;
	return 0;
}

static int become(const struct account *account)
{
	const struct passwd *entry = account->entry;

	if (!account->wanted || (account->uid == geteuid() && account->gid == getegid()))
		return 0;
	if ((entry ? initgroups(entry->pw_name, account->gid) : setgroups(0, NULL)) || setgid(account->gid) ||
	    setuid(account->uid))
		return -errno;
	if (entry && (setenv("HOME", entry->pw_dir, 1) || setenv("USER", entry->pw_name, 1) ||
		      setenv("LOGNAME", entry->pw_name, 1)))
		return -errno;
	return 0;
}

/* Until the exec it bears memtrace's name, so a "pkill -USR1 memtrace" may be waiting for it. */
static void restore_mask(const sigset_t *mask)
{
	void (*disposition)(int) = signal(SIGUSR1, SIG_IGN);

	(void)signal(SIGUSR1, disposition);
	(void)sigprocmask(SIG_SETMASK, mask, NULL);
}

/* Reports whether it could change user, and then waits at the gate. */
__attribute__((noreturn)) static void run_child(int gate, char **command, const struct account *account,
						const sigset_t *mask)
{
	int error = become(account);
	char go;

	if (write(gate, &error, sizeof(error)) != sizeof(error) || error || read(gate, &go, 1) != 1)
		_exit(EXIT_COMMAND_NOT_TRACED);
	restore_mask(mask);
	execvp(command[0], command);
	error = errno;
	if (error == ENOENT)
		complain("cannot run %s: not found; check its name and PATH, which sudo resets", command[0]);
	else
		complain("cannot run %s: %s; check that it is a program that uid %u may run, or give --user",
			 command[0], strerror(error), geteuid());
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int launch_prepare(struct launch *launch, char **command, const char *user, const sigset_t *mask)
{
	struct account account;
	int ends[2], error = find_account(user, &account);

	*launch = (struct launch){.gate = -1};
	if (error)
		return error;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (launch->pid = fork()) < 0)
		return refuse(errno, "cannot start a process: %s; check ulimit -u and -n", strerror(errno));
	if (!launch->pid) {
		(void)close(ends[0]);
		run_child(ends[1], command, &account, mask);
	}
	(void)close(ends[1]);
	launch->gate = ends[0];
	/* If the caller left it ignored, the kernel would throw the exit status away. */
	(void)signal(SIGCHLD, SIG_DFL);
	if (read(launch->gate, &error, sizeof(error)) != sizeof(error))
		error = -ECHILD;
	if (!error)
		return 0;
	launch_call_off(launch);
	return refuse(-error, "cannot become uid %u: %s; run memtrace with sudo", account.uid,
		      strerror(-error));
}

void launch_let_go_of_descriptors(int kept)
{
	auto_close int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	DIR *folder = opendir("/proc/self/fd");
	uint64_t fd;

	if (!folder)
		return;
	/* memtrace opens its own with O_CLOEXEC. */
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!parse_number(entry->d_name, 0, INT32_MAX, &fd) || fd == STDERR_FILENO ||
		    (int)fd == kept || fcntl((int)fd, F_GETFD) != 0)
			continue;
		if (fd > STDERR_FILENO)
			(void)close((int)fd);
		else
			(void)dup2(nothing, (int)fd);
	}
	(void)closedir(folder);
}

void launch_release(struct launch *launch)
{
	(void)send(launch->gate, "", 1, MSG_NOSIGNAL);
	close_descriptor(&launch->gate);
}

void launch_call_off(struct launch *launch)
{
	close_descriptor(&launch->gate);
	(void)launch_reap(launch, true);
}

bool launch_reap(struct launch *launch, bool wait)
{
	if (!launch->ended)
		launch->ended = waitpid(launch->pid, &launch->status, wait ? 0 : WNOHANG) != 0;
	return launch->ended;
}
