#include "user/symbols/runtime/perf_map.h"

#include <unistd.h>

#include "user/base/clock.h"
#include "user/host/proc.h"
#include "user/worker/rooted.h"
#include "user/worker/worker.h"

/* File times are coarse. */
#define CLOCK_SLACK SECOND

/* Node's map grows without end. Its tail is the part that is still true. */
#define MOST_MAP_BYTES (64 * MIB)
#define CHUNK_SIZE 65536

struct search {
	char path[40];
	uint32_t proc_id;
	uint32_t user;
	uint32_t mount_namespace;
	uint64_t started_ns; /* since 1970 */
};

/* A link, hard or soft, may be another user's doing, and lead to any file of this one's. */
static bool is_no_link(const struct search *search, int fd, const struct stat *status)
{
	char real[PATH_MAX];

	path_of_descriptor(fd, real);
	return status->st_nlink <= 1 && starts_with(base_name(real), base_name(search->path));
}

static int search_task(void *data, int lent)
{
	const struct search *search = data;
	struct stat status;
	auto_close int fd =
		search->proc_id ? find_in_root(search->proc_id, search->path, search->user, &status) : -1;

	if (fd < 0 && proc_is_own_mount_namespace(search->mount_namespace))
		fd = find_in_root(0, search->path, search->user, &status);
	/* Another user's file would be theirs to show, and an older one is an earlier process's. */
	if (fd < 0 || status.st_uid != search->user || !is_no_link(search, fd, &status) ||
	    status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec + CLOCK_SLACK < search->started_ns)
		return -1;
	return take_descriptor(&fd);
}

struct suspect perf_map_suspect(const struct process *process)
{
	return (struct suspect){process->uid, PLACE_TMP, process->mount_namespace};
}

int perf_map_open(const struct process *process)
{
	struct search search = {.proc_id = process->proc_id,
				.user = process->uid,
				.mount_namespace = process->mount_namespace,
				.started_ns = wall_ns(process->start_ns)};
	struct suspect suspect = perf_map_suspect(process);
	int fd;

	set_text(search.path, "/tmp/perf-%u.map", process->identity.ns_pid);
	(void)worker_run(&(struct errand){.task = search_task,
					  .data = &search,
					  .size = sizeof(search),
					  .found = &fd,
					  .suspect = &suspect,
					  .subject = search.path});
	return fd;
}

/* "START SIZE name", in hexadecimal. A later line overrules an earlier one, as addresses are reused. */
static void read_line(const char *line, struct jit_name *names, size_t count)
{
	char *size_at, *name;
	uint64_t start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name, 16);
	size_t low = 0, high = count;

	if (size_at == line || name == size_at || *name != ' ' || !name[1])
		return;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (names[middle].address < start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && names[low].address - start < size; low++)
		text_clean(names[low].function, sizeof(names[low].function), name + 1,
			   sizeof(names[low].function));
}

/* A line longer than a chunk, and a last one that is still being written, are passed over. */
void perf_map_read(int fd, struct jit_name *names, size_t count)
{
	auto_free char *chunk = must_resize(NULL, CHUNK_SIZE, 1);
	struct stat status;

	if (fstat(fd, &status))
		return;

	uint64_t size = status.st_size, at = subtract_capped(size, MOST_MAP_BYTES);
	bool inside_line = at;

	for (ssize_t length; at < size && (length = pread(fd, chunk, CHUNK_SIZE, (off_t)at)) > 0;) {
		char *line = chunk;

		for (char *end; (end = memchr(line, '\n', chunk + length - line)); line = end + 1) {
			*end = '\0';
			if (!inside_line)
				read_line(line, names, count);
			inside_line = false;
		}
		inside_line = line == chunk;
		at += inside_line ? length : line - chunk;
	}
}
