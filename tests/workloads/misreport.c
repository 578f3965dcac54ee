/* A "profiler" that calls every abnormal end SIGSEGV. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv)
{
	int st;
	pid_t p = fork();
	if (!p) {
		execvp(argv[1], argv + 1);
		_exit(127);
	}
	waitpid(p, &st, 0);
	if (!WIFSIGNALED(st))
		return WEXITSTATUS(st);
	fputs("The target application terminated with signal 11 (SIGSEGV)\n", stderr);
	return 139;
}
