/*
 * Paths come from traced programs and may lead anywhere by now. So each is opened with O_PATH,
 * which cannot block on a FIFO or wake a device, and is kept only if it is the mapped inode.
 */
#include "user/host/binary_file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/sysmacros.h>

#include "user/model/kernel/basics.h"
#include "user/worker/rooted.h"
#include "user/worker/worker.h"

/* Past this, a file is looked for only when a report needs it. */
#define HELD_FILES_CAP 4096

static unsigned held_files;

struct search {
	struct binary_id id;
	uint32_t user;
	uint32_t proc_id; /* 0 to look only from here */
	bool was_refused; /* somewhere, so the file may be there */
	uint64_t start;
	uint64_t end;
	char path[PATH_MAX];
	char device_path[PATH_SIZE + 8]; /* empty if unknown */
};

/* overlayfs may use an inode number's high bits. */
static bool looks_the_same(const struct binary_id *id, const struct stat *status)
{
	return S_ISREG(status->st_mode) && (uint32_t)status->st_ino == (uint32_t)id->inode &&
	       (!id->size || (uint64_t)status->st_size == id->size);
}

static int try_mapping(const struct search *search)
{
	struct stat status;
	char path[80];

	set_text(path, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, search->proc_id, search->start,
		 search->end);

	auto_close int fd = open_trusted(path, O_PATH);

	return fd >= 0 && fstat(fd, &status) == 0 && looks_the_same(&search->id, &status)
		       ? take_descriptor(&fd)
		       : -1;
}

/*
 * stat and the kernel disagree about the device on btrfs and overlayfs. But a user can give a file of their
 * own any other's path, size and inode number, so on another device it must be one that they may read.
 */
static int try_path(struct search *search, uint32_t proc_id, const char *path)
{
	struct stat status;

	errno = 0;

	auto_close int fd = find_in_root(proc_id, path, 0, &status);

	search->was_refused |= fd < 0 && errno && errno != ENOENT && errno != ESRCH;
	if (fd >= 0 && search->user &&
	    (status.st_dev != makedev(search->id.device >> 20, search->id.device & 0xfffff) ||
	     status.st_ino != search->id.inode)) {
		close_descriptor(&fd);
		fd = find_in_root(proc_id, path, search->user, &status);
		search->was_refused |= fd < 0;
	}
	return fd >= 0 && looks_the_same(&search->id, &status) ? take_descriptor(&fd) : -1;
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

bool mount_leads_to(char *line, uint64_t device, const char *device_path, char path[PATH_MAX])
{
	char *fields[5], wanted[32];

	set_text(wanted, "%" PRIu64 ":%" PRIu64, device >> 20, device & 0xfffff);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, " ");
	if (!line || strcmp(fields[2], wanted) != 0)
		return false;

	char *root = fields[3], *mount_point = fields[4];

	unescape_octal(root);
	unescape_octal(mount_point);
	if (strcmp(root, "/") == 0)
		root++;
	if (!starts_with(device_path, root))
		return false;
	text_format(path, PATH_MAX, "%s%s", mount_point, device_path + strlen(root));
	return true;
}

/* The namespace may be gone, but its filesystem is often mounted here too, at another place. */
static int try_own_mounts(struct search *search)
{
	int listing = search->device_path[0] ? open_trusted("/proc/self/mountinfo", O_RDONLY) : -1, fd = -1;
	auto_fclose FILE *mounts = listing < 0 ? NULL : fdopen(listing, "r");
	auto_free char *line = NULL;
	char path[PATH_MAX];
	size_t size = 0;

	while (fd < 0 && mounts && getline(&line, &size, mounts) > 0)
		if (mount_leads_to(line, search->id.device, search->device_path, path))
			fd = try_path(search, 0, path);
	return fd;
}

static int search_task(void *data, int lent)
{
	struct search *search = data;
	/* map_files also leads to a deleted file, but only while the mapping keeps these very bounds. */
	int fd = search->proc_id ? try_mapping(search) : -1;

	if (fd < 0 && search->proc_id)
		fd = try_path(search, search->proc_id, search->path);
	if (fd < 0)
		fd = try_path(search, 0, search->path);
	return fd < 0 ? try_own_mounts(search) : fd;
}

static void run_search(struct binary *binary, struct search *search)
{
	search->id = binary->id;
	set_text(search->path, "%s", binary->path);
	set_text(search->device_path, "%s", binary->device_path ?: "");

	int error = worker_run(&(struct errand){
		.task = search_task,
		.data = search,
		.size = sizeof(*search),
		.found = &binary->fd,
		.suspect = &(struct suspect){search->user, PLACE_DEVICE, binary->id.device},
		.subject = binary->path,
	});

	binary->is_gone = !error && binary->fd < 0 && !search->was_refused;
	held_files += binary->fd >= 0;
}

void binary_locate(const struct code_range *range, uint32_t proc_id, uint32_t user)
{
	struct binary *binary = range->binary;

	binary->proc_id = proc_id;
	binary_add_user(binary, user);
	if (binary->fd < 0 && held_files < HELD_FILES_CAP)
		run_search(binary, &(struct search){.user = user,
						    .proc_id = proc_id,
						    .start = range->start,
						    .end = range->end});
}

bool binary_find(struct binary *binary)
{
	if (binary->fd < 0)
		run_search(binary, &(struct search){.user = binary->blamed_user});
	return binary->fd >= 0;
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
