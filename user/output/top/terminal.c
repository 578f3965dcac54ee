#include "user/output/top/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct terminal_size terminal_size(int fd)
{
	struct winsize size = {0};

	(void)ioctl(fd, TIOCGWINSZ, &size);
	return (struct terminal_size){size.ws_col ?: 80, size.ws_row ?: 24};
}

bool terminal_is_ours(int fd)
{
	return tcgetpgrp(fd) == getpgrp();
}

bool terminal_can_erase(void)
{
	const char *name = getenv("TERM");

	return name && name[0] && strcmp(name, "dumb") != 0 && strcmp(name, "unknown") != 0;
}
