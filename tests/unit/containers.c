/* The files are composed, in each runtime's layout. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/host/containers.h"

#define ID "5f1c0d3e9a7b4c2d8e6f5f1c0d3e9a7b4c2d8e6f5f1c0d3e9a7b4c2d8e6f1234"
#define UID "0a1b2c3d-1111-2222-3333-444455556666"
#define POD_SLICE                                                                                            \
	"/kubepods.slice/kubepods-burstable.slice/"                                                          \
	"kubepods-burstable-pod0a1b2c3d_1111_2222_3333_444455556666.slice"
#define DOCKER_CONFIG "/var/lib/docker/containers/" ID "/config.v2.json"
#define PODMAN_LISTS "/var/lib/containers/storage/overlay-containers/"

static const struct {
	const char *cgroup, *path, *content, *label;
} cases[] = {
	{"/system.slice/docker-" ID ".scope", DOCKER_CONFIG, "{\"Name\":\"/db\"}", "db"},
	{"/docker/" ID, DOCKER_CONFIG, "{\"Name\":\"/db\"}", "db"},
	{"/docker/" ID "/system.slice/cron.service", DOCKER_CONFIG, "{\"Name\":\"/db\"}", "db"},
	{"/machine.slice/libpod-" ID ".scope/container", PODMAN_LISTS "containers.json",
	 "[{\"id\":\"00\",\"names\":[\"no\"]},{\"id\":\"" ID "\",\"names\":[\"cache\"]}]", "cache"},
	{"/libpod_parent/libpod-" ID, PODMAN_LISTS "volatile-containers.json",
	 "[{\"id\":\"" ID "\",\"names\":[\"once\"]}]", "once"},
	{POD_SLICE "/cri-containerd-" ID ".scope", "/var/log/containers/web-1_shop_api-gw-" ID ".log", "",
	 "shop/web-1/api-gw"},
	{"/kubepods/besteffort/pod" UID "/" ID,
	 "/run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
	 "{\"annotations\":{\"io.kubernetes.cri.container-name\":\"api\",\"io.kubernetes.cri.sandbox-name\":"
	 "\"web-1\",\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}",
	 "shop/web-1/api"},
	{POD_SLICE "/crio-" ID ".scope",
	 "/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
	 "{\"annotations\":{\"io.kubernetes.container.name\":\"api\",\"io.kubernetes.pod.name\":\"web-1\","
	 "\"io.kubernetes.pod.namespace\":\"shop\"}}",
	 "shop/web-1/api"},
	{"/kubepods/pod" UID "/crio-" ID, "/var/log/pods/shop_web-1_" UID "/log", "", "shop/web-1"},
	{"/docker/" ID, DOCKER_CONFIG, "{\"Name\":\"/d", "5f1c0d3e9a7b"},
	{"/docker/" ID, DOCKER_CONFIG, "{\"Name\":[1],\"Config\":7}", "5f1c0d3e9a7b"},
	{"/libpod_parent/libpod-" ID, PODMAN_LISTS "containers.json",
	 "[7,null,{\"id\":\"" ID "\",\"names\":[]}]", "5f1c0d3e9a7b"},
	{"/system.slice/db.service/worker", "/none", "", "db.service"},
	{"/user.slice/user-1000.slice/user@1000.service/app.slice/build.scope", "/none", "", "build.scope"},
	{"/", "/none", "", "none"},
};

static void put_file(const char *root, const char *name, const char *content)
{
	char path[PATH_MAX];

	set_text(path, "%s%s", root, name);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		(void)mkdir(path, 0700);
	}

	FILE *file = fopen(path, "w");

	assert_true(file && fputs(content, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void find_label(const char *cgroup, const char *path, const char *content,
		       char label[WORKLOAD_LABEL_SIZE])
{
	char root[] = "/tmp/memtrace-test.XXXXXX";
	struct workload workload = workload_of(cgroup);

	assert_non_null(mkdtemp(root));
	put_file(root, path, content);
	(void)containers_find_names(root, &workload);
	assert_int_equal(nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
	workload_label(&workload, label);
}

TEST(each_runtime_and_cgroup_driver_is_named)
{
	char label[WORKLOAD_LABEL_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		find_label(cases[i].cgroup, cases[i].path, cases[i].content, label);
		assert_string_equal(label, cases[i].label);
	}
}

TEST(a_name_stays_text)
{
	char label[WORKLOAD_LABEL_SIZE];

	find_label("/docker/" ID, DOCKER_CONFIG, "{\"Name\":\"/red\\u001b[31m\\nline\"}", label);
	assert_contains(label, "line");
	assert_null(strpbrk(label, "\033\n"));
}

RUN_TESTS(CASE(each_runtime_and_cgroup_driver_is_named), CASE(a_name_stays_text))
