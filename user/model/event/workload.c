#include "user/model/event/workload.h"

#include "user/base/base.h"
#include "user/base/scan.h"

#define ID_DIGITS DIGITS "abcdef"
#define CONTAINER_ID_LENGTH (CONTAINER_ID_SIZE - 1)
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

/* The innermost: a user's services run inside user@UID.service. A container's own scope is only its id again.
 */
static void find_unit(const char *cgroup, struct workload *workload)
{
	for (const char *name = cgroup; (name = text_after(name, "/"));) {
		char unit[sizeof(workload->unit)];

		copy_until(unit, sizeof(unit), name, "/");
		if (workload->container_id[0] && strstr(unit, workload->container_id))
			return;
		if (ends_with(unit, ".service") || ends_with(unit, ".scope"))
			set_text(workload->unit, "%s", unit);
	}
}

struct workload workload_of(const char *cgroup)
{
	struct workload workload = {0};

	if (cgroup) {
		find_container(cgroup, &workload);
		find_pod(cgroup, &workload);
		find_unit(cgroup, &workload);
	}
	return workload;
}

void workload_label(const struct workload *workload, char label[WORKLOAD_LABEL_SIZE])
{
	const struct container_names *names = &workload->names;

	if (names->pod[0])
		text_format(label, WORKLOAD_LABEL_SIZE, "%s/%s%s%s", names->namespace, names->pod,
			    names->container[0] ? "/" : "", names->container);
	else if (names->container[0])
		text_format(label, WORKLOAD_LABEL_SIZE, "%s", names->container);
	else if (workload->container_id[0])
		text_format(label, WORKLOAD_LABEL_SIZE, "%.12s", workload->container_id);
	else
		text_format(label, WORKLOAD_LABEL_SIZE, "%s", workload->unit[0] ? workload->unit : "none");
}

bool workload_is_container(const struct workload *workload)
{
	return workload->container_id[0] || workload->names.pod[0];
}

bool workload_is_worth_naming(const struct workload *workload)
{
	return workload_is_container(workload) || ends_with(workload->unit, ".service");
}
