/*
 * A path is walked one name at a time, so that each folder on the way is the one whose mode was checked.
 * Taking on the user's ids would let the kernel check, but memtrace would have to keep the right to become
 * anyone.
 */
#include "user/worker/rooted.h"

#include <unistd.h>

#include "user/base/base.h"
#include "user/worker/confine.h"

#define MOST_RESTARTS 40

#define MAY_READ 4
#define MAY_SEARCH 1

enum step {
	STEP_FAILED,
	STEP_ARRIVED,
	STEP_AGAIN, /* the path has been rewritten */
};

static int open_at(int folder, const char *path, int flags)
{
	return openat(folder, path, flags | O_CLOEXEC | OWN_OPEN);
}

int open_trusted(const char *path, int flags)
{
	return open_at(AT_FDCWD, path, flags);
}

int reopen_to_read(int path_fd)
{
	char path[40];

	set_text(path, "/proc/self/fd/%d", path_fd);
	/* O_NONBLOCK, or a lease on the file would make this wait. */
	return open_trusted(path, O_RDONLY | O_NONBLOCK);
}

static bool read_link(int folder, const char *name, char target[PATH_MAX])
{
	ssize_t length = readlinkat(folder, name, target, PATH_MAX - 1);

	target[length > 0 ? length : 0] = '\0';
	return length > 0;
}

void path_of_descriptor(int fd, char path[PATH_MAX])
{
	char link[40];

	set_text(link, "/proc/self/fd/%d", fd);
	(void)read_link(AT_FDCWD, link, path);
}

/* The user's groups are not known, so the group and the others must both have the right. */
static bool permits(const struct stat *status, uint32_t user, mode_t right)
{
	return !user || status->st_uid == user || (status->st_mode & right && status->st_mode >> 3 & right);
}

static enum step rewrite(char path[PATH_MAX], const char *start, const char *middle, const char *rest)
{
	char rewritten[PATH_MAX];

	if (strlen(start) + strlen(middle) + strlen(rest) + strlen("/") >= PATH_MAX)
		return STEP_FAILED;
	set_text(rewritten, "%s/%s%s", start, middle, rest);
	memcpy(path, rewritten, PATH_MAX);
	return STEP_AGAIN;
}

/* Moves `*fd` from the root down the path, up to its first link or "..". */
static enum step walk(int *fd, char path[PATH_MAX], uint32_t user, struct stat *status)
{
	char walked[PATH_MAX] = "", name[NAME_MAX + 2], target[PATH_MAX];

	if (fstat(*fd, status))
		return STEP_FAILED;
	for (const char *rest = path; *(rest += strspn(rest, "/"));) {
		size_t length = strcspn(rest, "/");

		if (length > NAME_MAX || !S_ISDIR(status->st_mode) || !permits(status, user, MAY_SEARCH))
			return STEP_FAILED;
		set_text(name, "%.*s", (int)length, rest);
		rest += length;
		if (strcmp(name, ".") == 0)
			continue;
		if (strcmp(name, "..") == 0) {
			*(strrchr(walked, '/') ?: walked) = '\0';
			return rewrite(path, walked, "", rest);
		}

		int next = open_at(*fd, name, O_PATH | O_NOFOLLOW);

		close_descriptor(fd);
		*fd = next;
		if (next < 0 || fstat(next, status))
			return STEP_FAILED;
		if (S_ISLNK(status->st_mode))
			return read_link(next, "", target)
				       ? rewrite(path, target[0] == '/' ? "" : walked, target, rest)
				       : STEP_FAILED;
		add_text(walked, "/%s", name);
	}
	return S_ISREG(status->st_mode) && permits(status, user, MAY_READ) ? STEP_ARRIVED : STEP_FAILED;
}

int find_in_root(uint32_t proc_id, const char *path, uint32_t user, struct stat *status)
{
	char root[40] = "/", remaining[PATH_MAX];
	enum step step = STEP_AGAIN;

	if (proc_id)
		set_text(root, "/proc/%u/root", proc_id);
	set_text(remaining, "%s", path);
	for (int i = 0; i < MOST_RESTARTS && step == STEP_AGAIN; i++) {
		auto_close int fd = open_trusted(root, O_PATH | O_DIRECTORY);

		step = walk(&fd, remaining, user, status);
		if (step == STEP_ARRIVED)
			return take_descriptor(&fd);
	}
	return -1;
}
