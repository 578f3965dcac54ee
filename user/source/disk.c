#include "user/source/disk.h"

#include <sys/statvfs.h>

#include "user/base/units.h"
#include "user/source/proc.h"

/* Filesystems refuse a little before the very end, and the dying process may have freed some. */
#define NEARLY_FULL_PERCENT 5
#define NEARLY_FULL_BYTES (256 * MIB)

enum disk_room disk_room_of(const char *path, uint32_t mount_namespace)
{
	struct statvfs status;

	if (!proc_is_own_mount_namespace(mount_namespace) || statvfs(path, &status) || !status.f_blocks)
		return DISK_UNKNOWN;
	return percent(status.f_bavail, status.f_blocks) < NEARLY_FULL_PERCENT &&
			       status.f_bavail * status.f_frsize < NEARLY_FULL_BYTES
		       ? DISK_FULL
		       : DISK_HAS_ROOM;
}
