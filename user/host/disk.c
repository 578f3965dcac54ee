#include "user/host/disk.h"

#include <sys/statvfs.h>

#include "user/host/proc.h"
#include "user/worker/worker.h"

/* Filesystems refuse a little before the very end, and the dying process may have freed some. */
#define NEARLY_FULL_PERCENT 5
#define NEARLY_FULL_BYTES (256 * MIB)

struct question {
	char path[PATH_MAX];
	enum disk_room room;
};

static int measure_task(void *data, int lent)
{
	struct question *question = data;
	struct statvfs status;

	if (statvfs(question->path, &status) == 0 && status.f_blocks)
		question->room = percent(status.f_bavail, status.f_blocks) < NEARLY_FULL_PERCENT &&
						 status.f_bavail * status.f_frsize < NEARLY_FULL_BYTES
					 ? DISK_FULL
					 : DISK_HAS_ROOM;
	return -1;
}

enum disk_room disk_room_of(const char *path, const struct process *process)
{
	struct question question = {.room = DISK_UNKNOWN};

	set_text(question.path, "%s", path);
	if (proc_is_own_mount_namespace(process->mount_namespace))
		(void)worker_run(&(struct errand){
			.task = measure_task,
			.data = &question,
			.size = sizeof(question),
			.suspect = &(struct suspect){.user = process->uid, .kind = PLACE_FREE_SPACE},
			.subject = path});
	return question.room;
}
