#include "user/model/workload.h"

#include <string.h>

#include "user/base/scan.h"
#include "user/base/text.h"

#define ID_DIGITS DIGITS "abcdef"
#define CONTAINER_ID_LENGTH 64
#define UID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32

/* "ID", "docker-ID.scope", "cri-containerd-ID.scope", "crio-ID", "libpod-ID.scope" or "...:cri-containerd:ID"
 */
static void find_container(const char *cgroup, struct workload *workload)
{
	for (const char *at = cgroup; *at; at++) {
		if (!strchr("/-:", *at) || strspn(at + 1, ID_DIGITS) != CONTAINER_ID_LENGTH)
			continue;
		/* The monitor of a container runs beside it. */
		if (at - cgroup < 6 || strncmp(at - 6, "conmon", 6) != 0)
			set_text(workload->container_id, "%.*s", CONTAINER_ID_LENGTH, at + 1);
	}
}

/* "podUID", or under systemd "kubepods-burstable-podUID.slice" with underscores for its dashes. */
static void find_pod(const char *cgroup, struct workload *workload)
{
	for (const char *uid = cgroup; (uid = text_after(uid, "pod"));) {
		size_t length = strspn(uid, ID_DIGITS "-_");

		if (length != UID_LENGTH && length != STATIC_POD_UID_LENGTH)
			continue;
		set_text(workload->pod_uid, "%.*s", (int)length, uid);
		for (char *dash = workload->pod_uid; (dash = strchr(dash, '_'));)
			*dash = '-';
	}
}

struct workload workload_of(const char *cgroup)
{
	struct workload workload = {0};

	if (cgroup) {
		find_container(cgroup, &workload);
		find_pod(cgroup, &workload);
	}
	return workload;
}
