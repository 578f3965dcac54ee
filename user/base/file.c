#include "user/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/memory.h"

#define DRAFT_MARK ".draft-"
#define DRAFT_LETTERS "XXXXXX"

int read_small_descriptor(int opened, char *buffer, size_t size)
{
	auto_close int fd = opened;
	size_t used = 0;
	ssize_t got = 0;

	buffer[0] = '\0';
	if (fd < 0)
		return -errno;
	while (used + 1 < size && (got = read(fd, buffer + used, size - 1 - used)) > 0)
		used += got;
	buffer[used] = '\0';
	return got < 0 ? -errno : (int)used;
}

int read_small_file(const char *path, char *buffer, size_t size)
{
	return read_small_descriptor(open(path, O_RDONLY | O_CLOEXEC), buffer, size);
}

int write_all(int fd, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, bytes + done, size - done);

		if (written < 0 && errno != EINTR)
			return -errno;
		done += written < 0 ? 0 : written;
	}
	return 0;
}

short poll_one(int fd, short events, int timeout_ms)
{
	struct pollfd watched = {.fd = fd, .events = events};

	(void)poll(&watched, 1, timeout_ms);
	return watched.revents;
}

int replace_file(const char *path, mode_t mode, const char *bytes, size_t size)
{
	int kept = (int)(base_name(path) - path + NAME_MAX - strlen(DRAFT_MARK DRAFT_LETTERS));
	char draft[PATH_MAX + 32];

	set_text(draft, "%.*s" DRAFT_MARK DRAFT_LETTERS, kept, path);

	int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	/* Not every filesystem has modes. */
	(void)fchmod(fd, mode);

	int error = write_all(fd, bytes, size);

	if ((close(fd) || (!error && rename(draft, path))) && !error)
		error = -errno;
	if (error)
		(void)unlink(draft);
	return error;
}

void remove_drafts(const char *path)
{
	auto_free char *copy = must_strdup(path);
	DIR *folder = opendir(dirname(copy));
	char draft[PATH_MAX];

	if (!folder)
		return;
	set_text(draft, "%s" DRAFT_MARK, base_name(path));
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (starts_with(entry->d_name, draft) &&
		    strlen(entry->d_name) == strlen(draft) + strlen(DRAFT_LETTERS))
			(void)unlinkat(dirfd(folder), entry->d_name, 0);
	(void)closedir(folder);
}

FILE *text_stream_open(char **text)
{
	static size_t unused_length;
	FILE *stream = open_memstream(text, &unused_length);

	if (!stream)
		out_of_memory();
	return stream;
}

void text_stream_close(FILE *stream)
{
	if (ferror(stream) | fclose(stream))
		out_of_memory();
}
