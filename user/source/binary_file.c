/*
 * Paths come from traced programs and may lead anywhere by now. So each is opened with O_PATH,
 * which cannot block on a FIFO or wake a device, and is kept only if it is the mapped inode.
 */
#include "user/source/binary_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/text.h"
#include "user/source/rooted.h"

/* Past this, a file is looked for only when a report needs it. */
#define HELD_FILES_CAP 4096

static unsigned held_files;

/*
 * stat and the kernel disagree about the device on btrfs and overlayfs, and overlayfs may use an
 * inode number's high bits. So the size stands in for the device, where the probe gave one.
 */
static bool is_same_file(const struct binary *binary, const struct stat *status)
{
	return S_ISREG(status->st_mode) && (uint32_t)status->st_ino == (uint32_t)binary->id.inode &&
	       (!binary->id.size || (uint64_t)status->st_size == binary->id.size);
}

printf_like(2, 3) static bool try_path(struct binary *binary, const char *format, ...)
{
	char path[PATH_MAX];
	struct stat status;
	va_list args;

	va_start(args, format);
	(void)vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	auto_close int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) || !is_same_file(binary, &status))
		return false;
	binary->fd = take_descriptor(&fd);
	held_files++;
	return true;
}

/* mountinfo writes a space, for one, as \040. */
static void unescape_octal(char *text)
{
	char *out = text;

	for (; *text; out++) {
		bool escaped = text[0] == '\\' && strspn(text + 1, "01234567") >= 3;

		*out = (char)(escaped ? (text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0')
				      : *text);
		text += escaped ? 4 : 1;
	}
	*out = '\0';
}

/* The namespace may be gone, but its filesystem is often mounted here too, at another place. */
static bool try_own_mounts(struct binary *binary)
{
	auto_fclose FILE *mounts = binary->device_path ? fopen("/proc/self/mountinfo", "re") : NULL;
	auto_free char *line = NULL;
	char device[32];
	size_t size = 0;

	set_text(device, "%" PRIu64 ":%" PRIu64, binary->id.device >> 20, binary->id.device & 0xfffff);
	while (mounts && getline(&line, &size, mounts) > 0) {
		char *rest = line, *fields[5];

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&rest, " ");
		if (!rest || strcmp(fields[2], device) != 0)
			continue;

		char *root = fields[3], *mount_point = fields[4];

		unescape_octal(root);
		unescape_octal(mount_point);
		if (strcmp(root, "/") == 0)
			root++;
		if (starts_with(binary->device_path, root) &&
		    try_path(binary, "%s%s", mount_point, binary->device_path + strlen(root)))
			return true;
	}
	return false;
}

static bool try_from_here(struct binary *binary)
{
	return try_path(binary, "%s", binary->path) || try_own_mounts(binary);
}

void binary_locate(const struct code_range *range, uint32_t proc_id)
{
	struct binary *binary = range->binary;

	binary->proc_id = proc_id;
	if (binary->fd >= 0 || held_files >= HELD_FILES_CAP)
		return;
	/* map_files also leads to a deleted file, but only while the mapping keeps these very bounds. */
	if (proc_id &&
	    (try_path(binary, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, proc_id, range->start, range->end) ||
	     try_path(binary, "/proc/%u/root%s", proc_id, binary->path)))
		return;
	(void)try_from_here(binary);
}

int binary_open(struct binary *binary)
{
	return binary->fd >= 0 || try_from_here(binary) ? reopen_to_read(binary->fd) : -ENOENT;
}

void binary_forget_file(struct binary *binary)
{
	held_files -= binary->fd >= 0;
	close_descriptor(&binary->fd);
}

void binary_use_own_vdso(struct binary *binary)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel hands it over */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	binary->image = header;
	if (header)
		binary->image_size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
}
