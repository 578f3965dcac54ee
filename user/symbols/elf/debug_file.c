#include "user/symbols/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zlib.h>

#include "user/worker/rooted.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MOST_BUILD_ID_BYTES 64

/* Only a binary without a build id needs the whole file read. */
#define MOST_CHECKSUMMED_BYTES (512 * MIB)

static bool has_build_id(int fd, const struct debug_file_id *id)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *found;
	bool same = elf && dwelf_elf_gnu_build_id(elf, &found) == id->build_id_size &&
		    memcmp(found, id->build_id, id->build_id_size) == 0;

	(void)elf_end(elf);
	return same;
}

static bool has_checksum(int fd, uint32_t wanted)
{
	unsigned char chunk[65536];
	uLong crc = 0;
	ssize_t length;

	for (off_t at = 0;
	     at < (off_t)MOST_CHECKSUMMED_BYTES && (length = pread(fd, chunk, sizeof(chunk), at)) > 0;
	     at += length)
		crc = crc32(crc, chunk, length);
	return crc == wanted;
}

/* In the root of the process first, for a container's own, and then in memtrace's. */
static int try_path(const struct debug_search *search, const struct debug_file_id *id, const char *path)
{
	const uint32_t roots[] = {search->proc_id, 0};

	for (size_t i = search->proc_id ? 0 : 1; i < ARRAY_SIZE(roots); i++) {
		struct stat status;
		auto_close int found = find_in_root(roots[i], path, search->user, &status);
		auto_close int fd = found < 0 ? -1 : reopen_to_read(found);

		if (fd >= 0 && (uint32_t)status.st_ino != (uint32_t)search->inode &&
		    (id->build_id_size > 0 ? has_build_id(fd, id) : has_checksum(fd, id->crc)))
			return take_descriptor(&fd);
	}
	return -1;
}

static int try_build_id(const struct debug_search *search, const struct debug_file_id *id)
{
	char path[PATH_MAX] = DEBUG_ROOT "/.build-id/";

	if (id->build_id_size < 2 || id->build_id_size > MOST_BUILD_ID_BYTES)
		return -1;
	for (int i = 0; i < id->build_id_size; i++)
		add_text(path, "%02x%s", id->build_id[i], i ? "" : "/");
	add_text(path, ".debug");
	return try_path(search, id, path);
}

static int try_link(const struct debug_search *search, const struct debug_file_id *id,
		    const char *binary_path)
{
	static const struct {
		const char *before;
		const char *after;
	} places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
	int folder_length = (int)(base_name(binary_path) - binary_path), fd = -1;
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(places) && fd < 0; i++) {
		set_text(path, "%s%.*s%s%s", places[i].before, folder_length, binary_path, places[i].after,
			 id->link);
		fd = try_path(search, id, path);
	}
	return fd;
}

int debug_file_open(const struct debug_search *search, const struct debug_file_id *id, int binary_fd)
{
	int fd = try_build_id(search, id);
	char here[PATH_MAX];

	if (fd >= 0 || !id->link || strchr(id->link, '/'))
		return fd;
	fd = try_link(search, id, search->path);
	/* The binary's path as memtrace found it, which differs once its mount namespace has gone. */
	path_of_descriptor(binary_fd, here);
	if (fd < 0 && here[0] && strcmp(here, search->path) != 0)
		fd = try_link(search, id, here);
	return fd;
}

int debug_file_open_shared(const struct debug_search *search, const struct debug_file_id *id,
			   const char *linking_path)
{
	int fd = try_build_id(search, id);
	char path[PATH_MAX];

	set_text(path, "%.*s%s", id->link[0] == '/' ? 0 : (int)(base_name(linking_path) - linking_path),
		 linking_path, id->link);
	return fd < 0 ? try_path(search, id, path) : fd;
}
