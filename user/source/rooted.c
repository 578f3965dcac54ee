#include "user/source/rooted.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/memory.h"
#include "user/base/text.h"

int reopen_to_read(int path_fd)
{
	char path[40];

	set_text(path, "/proc/self/fd/%d", path_fd);

	/* O_NONBLOCK, or a lease on the file would make this wait. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

int open_in_root(uint32_t proc_id, const char *path, bool follow_links, struct stat *status)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | (follow_links ? 0 : O_NOFOLLOW),
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	char root_path[40] = "/";

	if (proc_id)
		set_text(root_path, "/proc/%u/root", proc_id);

	auto_close int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_close int fd = root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	if (fd < 0 || fstat(fd, status))
		return -errno;
	return S_ISREG(status->st_mode) ? reopen_to_read(fd) : -EINVAL;
}
