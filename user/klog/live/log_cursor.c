/* The file is one line of a fixed length, so that each save is one write that needs no new block. */
#include "user/klog/live/log_cursor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/scan.h"
#include "user/host/proc.h"

#define HEADING "memtrace state 1: boot "

int log_cursor_open(struct log_cursor *cursor, const char *path)
{
	char text[128] = "";
	const char *at = text;

	*cursor = (struct log_cursor){.fd = -1, .path = path};
	if (!path)
		return 0;
	cursor->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
	if (cursor->fd < 0 || pread(cursor->fd, text, sizeof(text) - 1, 0) < 0)
		return refuse(
			errno,
			"cannot use %s: %s; give --state a file in a folder that exists and is writable",
			path, strerror(errno));
	if (flock(cursor->fd, LOCK_EX | LOCK_NB))
		return refuse(errno, "another memtrace is using %s; give each its own --state", path);
	if (text[0] && !scan_literal(&at, HEADING))
		return refuse(EINVAL, "%s is not a state file of memtrace's; give --state a file of its own",
			      path);
	(void)read_small_file("/proc/sys/kernel/random/boot_id", cursor->boot_id, sizeof(cursor->boot_id));
	cursor->boot_id[strcspn(cursor->boot_id, "\n")] = '\0';
	cursor->resumes = text[0];
	/* After a reboot, all of the log is new. */
	if (scan_literal(&at, cursor->boot_id))
		(void)decimal_after(at, " record", &cursor->sequence);
	return 0;
}

static void note_save(struct log_cursor *cursor)
{
	cursor->saved = !cursor->write.error;
	if (!cursor->saved && !cursor->failing)
		complain("cannot write %s: %s; until there is room, a restart may repeat OOM kills and GPU "
			 "errors",
			 cursor->path, strerror(cursor->write.error));
	cursor->failing = !cursor->saved;
}

void log_cursor_save(struct log_cursor *cursor, uint64_t sequence)
{
	char text[128];

	if (cursor->write.job && background_write_await(&cursor->write, 0))
		note_save(cursor);
	if (cursor->fd < 0 || cursor->write.job || (cursor->saved && sequence == cursor->sequence))
		return;
	set_text(text, HEADING "%36s record %020" PRIu64 "\n", cursor->boot_id, sequence);
	cursor->sequence = sequence;
	if (background_write_start(
		    &cursor->write,
		    &(struct write_order){WRITE_OVER_START, cursor->fd, .bytes = text, .size = strlen(text)}))
		note_save(cursor);
}

void log_cursor_close(struct log_cursor *cursor)
{
	if (background_write_await(&cursor->write, SECOND))
		close_descriptor(&cursor->fd);
}
