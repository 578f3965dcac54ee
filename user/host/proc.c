#include "user/host/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/scan.h"
#include "user/worker/rooted.h"
#include "user/worker/worker.h"

#define DEFAULT_MAX_MAP_COUNT 65530
#define DELETED " (deleted)"

struct proc_path {
	char text[48];
};

static struct proc_path proc_path(uint32_t id, const char *name)
{
	struct proc_path path;

	set_text(path.text, "/proc/%u/%s", id, name);
	return path;
}

static int copy_task(void *data, int lent)
{
	const struct proc_path *path = data;
	auto_close int from = open_trusted(path->text, O_RDONLY),
		       to = from < 0 ? -1 : memfd_create("proc", MFD_CLOEXEC);
	char chunk[16384];
	ssize_t length = -1;

	while (to >= 0 && (length = read(from, chunk, sizeof(chunk))) > 0)
		if (write(to, chunk, length) != length)
			return -1;
	return length < 0 || lseek(to, 0, SEEK_SET) ? -1 : take_descriptor(&to);
}

/* For a file that takes one of the process's locks, which it may hold while it waits for a stalled
 * filesystem. */
static int open_copy(uint32_t id, struct proc_path path)
{
	struct stat folder;
	int copy;

	if (stat(proc_path(id, "").text, &folder))
		return -1;
	(void)worker_run(&(struct errand){
		.task = copy_task,
		.data = &path,
		.size = sizeof(path),
		.found = &copy,
		.suspect = &(struct suspect){folder.st_uid, PLACE_PROCESS, id},
		.subject = path.text,
	});
	errno = ESRCH;
	return copy;
}

static uint64_t read_number(const char *path)
{
	char text[32];

	(void)read_small_file(path, text, sizeof(text));
	return strtoull(text, NULL, 10);
}

static void drop_deleted_mark(char *path)
{
	if (ends_with(path, DELETED))
		path[strlen(path) - strlen(DELETED)] = '\0';
}

bool proc_parse_mapping(char *line, struct proc_mapping *mapping)
{
	struct listed_mapping *listed = &mapping->listed;
	uint64_t major, minor;
	char mode[5] = "";
	int path_at = 0;

	*mapping = (struct proc_mapping){0};
	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%lx-%lx %4s %lx %lx:%lx %lu %n", &listed->start, &listed->end, mode,
		   &mapping->file_offset, &major, &minor, &mapping->id.inode, &path_at) != 7 ||
	    listed->start >= listed->end)
		return false;
	listed->flags = (mode[0] == 'r' ? VM_READ : 0) | (mode[1] == 'w' ? VM_WRITE : 0) |
			(mode[2] == 'x' ? VM_EXEC : 0) | (mode[3] == 's' ? VM_SHARED : 0);
	line += path_at;
	drop_deleted_mark(line);
	mapping->id.device = major << 20 | minor;
	mapping->path = line;
	listed->name = base_name(line);
	if (line[0] == '/')
		listed->flags |= REGION_FILE | (starts_with(line, "/SYSV") ? REGION_SEGMENT : 0);
	if (strcmp(line, "[stack]") == 0)
		listed->flags |= VM_GROWSDOWN;
	return true;
}

int proc_read_maps(uint32_t id, proc_mapping_visitor *visit, void *context)
{
	int copy = open_copy(id, proc_path(id, "maps"));
	auto_fclose FILE *file = copy < 0 ? NULL : fdopen(copy, "r");
	auto_free char *line = NULL;
	size_t size = 0;
	int count = 0;

	if (!file)
		return -errno;
	while (getline(&line, &size, file) > 0) {
		struct proc_mapping mapping;

		/* The vsyscall page is listed, but is no mapping of the process's. */
		if (!proc_parse_mapping(line, &mapping) || strcmp(mapping.path, "[vsyscall]") == 0)
			continue;
		visit(&mapping, context);
		count++;
	}
	return ferror(file) ? -EIO : count;
}

int proc_read_exe(uint32_t id, char path[PATH_MAX])
{
	ssize_t length = readlink(proc_path(id, "exe").text, path, PATH_MAX - 1);

	if (length < 0)
		return -errno;
	path[length] = '\0';
	drop_deleted_mark(path);
	return 0;
}

bool proc_parse_stat(const char *text, struct proc_stat *fields)
{
	/* The name can hold anything, parentheses too. */
	const char *cursor = strrchr(text, ')');

	/* Fields 3, 10, 12, 14 and 15 of proc(5). */
	return cursor && sscanf(cursor, ") %c %*s %*s %*s %*s %*s %*s %lu %*s %lu %*s %lu %lu",
				&fields->state, &fields->minor_faults, &fields->major_faults,
				&fields->user_ticks, &fields->kernel_ticks) == 5;
}

static int read_stat(uint32_t id, struct proc_path path, struct proc_stat *fields)
{
	char text[1024];
	int length = read_small_descriptor(open_copy(id, path), text, sizeof(text));

	return proc_parse_stat(text, fields) ? 0 : length < 0 ? length : -EINVAL;
}

int proc_read_faults(uint32_t id, struct fault_counts *counts)
{
	struct proc_stat fields;
	int error = read_stat(id, proc_path(id, "stat"), &fields);

	if (!error)
		*counts = (struct fault_counts){fields.minor_faults, fields.major_faults};
	return error;
}

size_t proc_list_threads(uint32_t id, uint32_t *tids, size_t most)
{
	DIR *folder = opendir(proc_path(id, "task").text);
	size_t count = 0;

	if (!folder)
		return 0;
	for (const struct dirent *entry; count < most && (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			tids[count++] = strtoul(entry->d_name, NULL, 10);
	(void)closedir(folder);
	return count;
}

int proc_read_thread(uint32_t id, struct thread_activity *activity)
{
	struct proc_path path = proc_path(id, "task/");
	struct proc_stat fields;

	add_text(path.text, "%u/stat", id);

	int error = read_stat(id, path, &fields);

	if (!error)
		*activity = (struct thread_activity){
			.waits_for_disk = fields.state == 'D',
			.major_faults = fields.major_faults,
			.kernel_ns = fields.kernel_ticks * (SECOND / sysconf(_SC_CLK_TCK)),
		};
	return error;
}

int proc_read_machine_faults(struct fault_counts *counts)
{
	char text[16384];
	int length = read_small_file("/proc/vmstat", text, sizeof(text));

	counts->major = keyed_number(text, "\npgmajfault ");
	counts->minor = subtract_capped(keyed_number(text, "\npgfault "), counts->major);
	return length < 0 ? length : 0;
}

static uint64_t status_field(uint32_t id, const char *key)
{
	char text[8192];

	(void)read_small_file(proc_path(id, "status").text, text, sizeof(text));
	return keyed_number(text, key);
}

/* The main thread may have exited, and then it has no memory to speak of. */
uint64_t proc_peak_resident(uint32_t id)
{
	DIR *threads = opendir(proc_path(id, "task").text);
	uint64_t peak = 0, thread;

	for (struct dirent *entry; threads && !peak && (entry = readdir(threads));)
		if (parse_number(entry->d_name, 1, INT32_MAX, &thread))
			peak = status_field(thread, "\nVmHWM:") * KIB;
	if (threads)
		(void)closedir(threads);
	return peak;
}

bool proc_read_residence(uint32_t id, uint64_t *resident, uint64_t *own)
{
	char text[8192];

	(void)read_small_file(proc_path(id, "status").text, text, sizeof(text));
	*resident = keyed_number(text, "\nVmRSS:") * KIB;
	*own = (keyed_number(text, "\nRssAnon:") + keyed_number(text, "\nRssShmem:")) * KIB;
	return *resident;
}

uint64_t proc_footprint(uint32_t id, uint64_t *own)
{
	char text[8192];

	(void)read_small_file(proc_path(id, "status").text, text, sizeof(text));
	*own = (keyed_number(text, "\nRssAnon:") + keyed_number(text, "\nRssShmem:")) * KIB;
	return *own + (keyed_number(text, "\nVmSwap:") + keyed_number(text, "\nVmPTE:")) * KIB;
}

int proc_oom_score_adj(uint32_t id)
{
	return (int)read_number(proc_path(id, "oom_score_adj").text);
}

uint64_t proc_cpu_ns(uint32_t id)
{
	struct proc_stat fields;

	if (read_stat(id, proc_path(id, "stat"), &fields))
		return 0;
	return (fields.user_ticks + fields.kernel_ticks) * (SECOND / sysconf(_SC_CLK_TCK));
}

uint32_t proc_thread_group(uint32_t pid)
{
	return (proc_namespace_depth() == 0 ? status_field(pid, "\nTgid:") : 0) ?: pid;
}

int proc_namespace_depth(void)
{
	char text[8192];
	int depth = -1;

	if (read_small_file("/proc/self/status", text, sizeof(text)) < 0)
		return -1;

	const char *ids = strstr(text, "\nNSpid:");

	if (!ids)
		return 0;
	for (ids++; *ids && *ids != '\n'; ids++)
		depth += *ids == '\t';
	return depth;
}

void proc_read_machine(struct machine *machine)
{
	char text[8192] = "\n";

	(void)read_small_file("/proc/meminfo", text + 1, sizeof(text) - 1);

	uint64_t huge_page = keyed_number(text, "\nHugepagesize:") * KIB;

	*machine = (struct machine){
		.overcommit_mode = read_number("/proc/sys/vm/overcommit_memory"),
		.ram_and_swap =
			(keyed_number(text, "\nMemTotal:") + keyed_number(text, "\nSwapTotal:")) * KIB,
		.commit_limit = keyed_number(text, "\nCommitLimit:") * KIB,
		.committed = keyed_number(text, "\nCommitted_AS:") * KIB,
		.admin_reserve = read_number("/proc/sys/vm/admin_reserve_kbytes") * KIB,
		.user_reserve = read_number("/proc/sys/vm/user_reserve_kbytes") * KIB,
		.huge_page_size = huge_page,
		.huge_pool = keyed_number(text, "\nHugePages_Total:") * huge_page,
		.huge_available = subtract_capped(keyed_number(text, "\nHugePages_Free:"),
						  keyed_number(text, "\nHugePages_Rsvd:")) *
				  huge_page,
	};
}

uint64_t proc_free_swap(void)
{
	struct sysinfo machine;

	return sysinfo(&machine) ? 0 : (uint64_t)machine.freeswap * machine.mem_unit;
}

uint64_t proc_available_memory(void)
{
	char text[8192];

	(void)read_small_file("/proc/meminfo", text, sizeof(text));
	return (keyed_number(text, "\nMemAvailable:") + keyed_number(text, "\nSwapFree:")) * KIB;
}

uint64_t proc_swappiness(void)
{
	return read_number("/proc/sys/vm/swappiness");
}

uint32_t proc_max_map_count(void)
{
	return read_number("/proc/sys/vm/max_map_count") ?: DEFAULT_MAX_MAP_COUNT;
}

bool proc_is_own_mount_namespace(uint32_t inode)
{
	struct stat status;

	return stat("/proc/self/ns/mnt", &status) == 0 && status.st_ino == inode;
}

uint64_t proc_kernel_symbol(const char *name)
{
	auto_fclose FILE *file = fopen("/proc/kallsyms", "re");
	char line[512], ending[128];

	set_text(ending, " %s\n", name);
	while (file && fgets(line, sizeof(line), file))
		if (ends_with(line, ending))
			return strtoull(line, NULL, 16);
	return 0;
}
