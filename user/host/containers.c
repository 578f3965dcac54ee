#include "user/host/containers.h"

#include <fcntl.h>
#include <glob.h>
#include <json-c/json.h>
#include <sys/stat.h>

#include "user/base/base.h"

#define LARGEST_FILE (4 * MIB)

static void put_json(json_object **object)
{
	json_object_put(*object);
}

/* NULL unless it is a regular file of a modest size. */
static json_object *read_json(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    (uint64_t)status.st_size > LARGEST_FILE)
		return NULL;
	return json_object_from_fd(fd);
}

static void take(char *name, size_t size, json_object *object, const char *key)
{
	json_object *value = json_object_object_get(object, key);
	const char *text =
		json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;

	if (text && !name[0])
		text_clean(name, size, text + (text[0] == '/'), size);
}

#define TAKE(field, object, key) take(names->field, sizeof(names->field), object, key)

/* The annotations of an OCI bundle, or Docker's labels. */
static void take_annotations(struct container_names *names, json_object *annotations)
{
	TAKE(container, annotations, "io.kubernetes.cri.container-name");
	TAKE(pod, annotations, "io.kubernetes.cri.sandbox-name");
	TAKE(namespace, annotations, "io.kubernetes.cri.sandbox-namespace");
	TAKE(container, annotations, "io.kubernetes.container.name");
	TAKE(pod, annotations, "io.kubernetes.pod.name");
	TAKE(namespace, annotations, "io.kubernetes.pod.namespace");
	TAKE(container, annotations, "nerdctl/name");
}

/* Leaves the first path that matches. Ids are hex digits, and so mean nothing to glob. */
printf_like(2, 3) static bool find_path(char path[PATH_MAX], const char *format, ...)
{
	cleanup(globfree) glob_t found = {0};
	va_list args;

	va_start(args, format);
	text_format_list(path, PATH_MAX, format, args);
	va_end(args);

	bool exists = glob(path, GLOB_NOSORT, NULL, &found) == 0;

	text_format(path, PATH_MAX, "%s", exists ? found.gl_pathv[0] : "");
	return exists;
}

/* Kubernetes's names hold no underscore. */
static const char *take_part(char *name, size_t size, const char *text)
{
	size_t length = strcspn(text, "_");

	text_clean(name, size, text, length);
	return text + length + (text[length] == '_');
}

/* The kubelet's logs are POD_NAMESPACE_CONTAINER-ID.log, in folders NAMESPACE_POD_UID. */
static void find_in_kubelet(const char *root, struct workload *workload)
{
	struct container_names *names = &workload->names;
	char path[PATH_MAX];

	if (workload->container_id[0] &&
	    find_path(path, "%s/var/log/containers/*_*_*-%s.log", root, workload->container_id)) {
		const char *rest = take_part(names->pod, sizeof(names->pod), base_name(path));

		rest = take_part(names->namespace, sizeof(names->namespace), rest);
		text_clean(names->container, sizeof(names->container), rest,
			   subtract_capped(strlen(rest), strlen(workload->container_id) + strlen("-.log")));
	} else if (workload->pod_uid[0] &&
		   find_path(path, "%s/var/log/pods/*_*_%s", root, workload->pod_uid)) {
		(void)take_part(names->pod, sizeof(names->pod),
				take_part(names->namespace, sizeof(names->namespace), base_name(path)));
	}
}

static void find_in_bundle(const char *root, struct workload *workload)
{
	static const char *const bundles[][2] = {
		{"/run/containerd/io.containerd.runtime.v2.task/*", ""},
		{"/run/k3s/containerd/io.containerd.runtime.v2.task/*", ""},
		{"/run/containers/storage/*-containers", "/userdata"},
		{"/var/lib/containers/storage/*-containers", "/userdata"},
	};
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(bundles) && !workload->names.container[0]; i++) {
		if (!find_path(path, "%s%s/%s%s/config.json", root, bundles[i][0], workload->container_id,
			       bundles[i][1]))
			continue;

		cleanup(put_json) json_object *config = read_json(path);

		take_annotations(&workload->names, json_object_object_get(config, "annotations"));
	}
}

static void find_in_docker(const char *root, struct workload *workload)
{
	struct container_names *names = &workload->names;
	char path[PATH_MAX];

	set_text(path, "%s/var/lib/docker/containers/%s/config.v2.json", root, workload->container_id);

	cleanup(put_json) json_object *config = read_json(path);

	take_annotations(names, json_object_object_get(json_object_object_get(config, "Config"), "Labels"));
	TAKE(container, config, "Name");
}

/* Containers that are run with --rm are in a list of their own. */
static void find_in_podman(const char *root, struct workload *workload, const char *list_name)
{
	char path[PATH_MAX];
	cleanup(put_json) json_object *list =
		find_path(path, "%s/var/lib/containers/storage/*-containers/%s", root, list_name)
			? read_json(path)
			: NULL;

	for (size_t i = 0; json_object_is_type(list, json_type_array) && i < json_object_array_length(list);
	     i++) {
		json_object *entry = json_object_array_get_idx(list, i),
			    *names = json_object_object_get(entry, "names");
		const char *id = json_object_get_string(json_object_object_get(entry, "id"));

		if (id && strcmp(id, workload->container_id) == 0 &&
		    json_object_is_type(names, json_type_array))
			text_clean(workload->names.container, sizeof(workload->names.container),
				   json_object_get_string(json_object_array_get_idx(names, 0)) ?: "",
				   sizeof(workload->names.container));
	}
}

bool containers_find_names(const char *root, struct workload *workload)
{
	const char *name = workload->names.container;

	if (workload->pod_uid[0])
		find_in_kubelet(root, workload);
	if (workload->container_id[0] && !name[0])
		find_in_docker(root, workload);
	if (workload->container_id[0] && !name[0])
		find_in_bundle(root, workload);
	if (workload->container_id[0] && !name[0] && !workload->pod_uid[0])
		find_in_podman(root, workload, "containers.json");
	if (workload->container_id[0] && !name[0] && !workload->pod_uid[0])
		find_in_podman(root, workload, "volatile-containers.json");
	return name[0] || workload->names.pod[0];
}
