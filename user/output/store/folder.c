#include "user/output/store/folder.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_GROUP ((gid_t)-1)
#define NEXT_FILE "findings.next"
#define APPENDING (O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)

/* Not by getgrnam(), for which a static binary would load the machine's NSS modules. */
static gid_t find_group(void)
{
	FILE *file = fopen("/etc/group", "re");
	const struct group *entry = NULL;

	while (file && (entry = fgetgrent(file)) && strcmp(entry->gr_name, STORE_GROUP) != 0)
		continue;

	gid_t group = entry ? entry->gr_gid : NO_GROUP;

	if (file)
		(void)fclose(file);
	return group;
}

/* Returns whether the file belongs to the group. */
static bool give_to_group(const struct store_folder *folder, int fd)
{
	struct stat status;

	return folder->group != NO_GROUP && fstat(fd, &status) == 0 &&
	       (status.st_gid == folder->group || fchown(fd, -1, folder->group) == 0);
}

int store_folder_open(struct store_folder *folder, const char *path)
{
	folder->group = find_group();

	bool is_new = mkdir(path, 0700) == 0;

	folder->fd = is_new || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (folder->fd < 0 || faccessat(folder->fd, ".", W_OK, AT_EACCESS))
		return refuse(errno,
			      "cannot use %s: %s; give --store a writable folder, or a new one in a folder "
			      "that exists",
			      path, strerror(errno));
	if (flock(folder->fd, LOCK_EX | LOCK_NB))
		return refuse(errno,
			      "another memtrace is storing its findings in %s; give each its own --store",
			      path);
	/* Later files then have the group, though memtrace will have given up the right to change it. */
	if (is_new && give_to_group(folder, folder->fd))
		(void)fchmod(folder->fd, S_ISGID | 0750);
	return 0;
}

static int open_file(const struct store_folder *folder, const char *name, int flags)
{
	auto_close int fd = openat(folder->fd, name, APPENDING | flags, 0600);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -errno;
	/* A link could be to somebody else's file. */
	if (!S_ISREG(status.st_mode) || status.st_nlink > 1)
		return -EEXIST;
	(void)fchmod(fd, give_to_group(folder, fd) ? 0640 : 0600);
	return take_descriptor(&fd);
}

int store_folder_open_newest(const struct store_folder *folder)
{
	return open_file(folder, store_file_name(0).text, 0);
}

/* The new file comes first, so that nothing is dropped unless it can be made. */
int store_folder_rotate(const struct store_folder *folder)
{
	(void)unlinkat(folder->fd, NEXT_FILE, 0);

	auto_close int fd = open_file(folder, NEXT_FILE, O_EXCL);

	if (fd < 0)
		return fd;
	for (unsigned age = STORE_FILES - 1; age; age--)
		(void)renameat(folder->fd, store_file_name(age - 1).text, folder->fd,
			       store_file_name(age).text);
	return renameat(folder->fd, NEXT_FILE, folder->fd, store_file_name(0).text) ? -errno
										    : take_descriptor(&fd);
}
