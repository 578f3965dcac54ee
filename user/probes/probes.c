#include "user/probes/probes.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/host/proc.h"
#include "user/probes/decode.h"
#include "user/probes/hooks.h"
#include "user/probes/preflight.h"

/* The analyser cannot see that libbpf frees a half-built skeleton. */
#ifdef __clang_analyzer__
#define bpf_object__destroy_skeleton(skeleton) free(skeleton)
#endif
#include "probes.skel.h"

#define LEAST_RING_BYTES (4 * MIB)
#define MOST_RING_BYTES (16 * MIB)
#define RING_BYTES_A_CPU (512 * KIB)

/* A flood never lets the ring empty, and the timers must still run. */
#define RECORDS_PER_READ 20000
#define READ_ENOUGH (-EINTR)

#define STRICT_OVERCOMMIT 2

struct probes {
	struct probes_bpf *skeleton;
	struct ring_buffer *ring;
	struct hooks hooks;
	struct decoder decoder;
	unsigned read_so_far;
};

printf_like(2, 0) static int print_if_debugging(enum libbpf_print_level level, const char *format,
						va_list args)
{
	return level != LIBBPF_DEBUG && getenv("MEMTRACE_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

static int on_record(void *context, void *data, size_t size)
{
	struct probes *probes = context;

	if (size >= record_size(data, size))
		decode_record(&probes->decoder, data);
	return ++probes->read_so_far < RECORDS_PER_READ ? 0 : READ_ENOUGH;
}

static void raise_limit(int resource)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	if (setrlimit(resource, &limit) == 0 || getrlimit(resource, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	(void)setrlimit(resource, &limit);
}

static uint32_t ring_bytes(enum detail detail)
{
	uint32_t bytes = detail == DETAIL_FULL ? MOST_RING_BYTES : LEAST_RING_BYTES;

	while (bytes < MOST_RING_BYTES && bytes < sysconf(_SC_NPROCESSORS_ONLN) * RING_BYTES_A_CPU)
		bytes *= 2;
	return bytes;
}

static void configure(struct probes *probes, const struct probes_config *wanted, const struct btf *kernel,
		      int cgroup_fd)
{
	struct wire_config *config = &probes->skeleton->rodata->config;
	struct machine machine;
	struct stat status;

	config->scope = wanted->scope;
	config->detail = wanted->detail;
	config->failed_calls = wanted->failed_calls;
	config->warn_percent = wanted->warn_percent;
	config->ring_bytes = ring_bytes(wanted->detail);
	config->proc_depth = proc_namespace_depth();
	if (stat("/proc/self/ns/pid", &status) == 0)
		config->pid_namespace = status.st_ino;
	if (cgroup_fd >= 0 && fstat(cgroup_fd, &status) == 0)
		config->cgroup_id = status.st_ino;
	probes->skeleton->rodata->page_bytes = PAGE_BYTES;
	config->cpus = sysconf(_SC_NPROCESSORS_ONLN);
	config->counter_batch = larger(32, 2ULL * config->cpus);
	proc_read_machine(&machine);
	config->machine_pages = machine.ram_and_swap / PAGE_BYTES;
	if (machine.overcommit_mode == STRICT_OVERCOMMIT)
		config->committed_address = proc_kernel_symbol("vm_committed_as");
	probes_set_max_map_count(probes, proc_max_map_count());
	(void)bpf_map__set_max_entries(probes->skeleton->maps.ring, config->ring_bytes);
	/*
	 * Since 6.1 a probe may allocate. That can fail when the machine is out of memory, so it is only for
	 * scopes where a process that was turned away joins at its next call.
	 */
	if (wanted->scope != SCOPE_PIDS &&
	    btf__find_by_name_kind(kernel, "bpf_mem_alloc", BTF_KIND_STRUCT) > 0)
		(void)bpf_map__set_map_flags(probes->skeleton->maps.processes, BPF_F_NO_PREALLOC);
}

static int load(struct probes *probes, const struct probes_config *config, const char *against_fexit)
{
	auto_close int cgroup_fd =
		config->cgroup ? open(config->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	uint32_t first = 0;

	if (config->cgroup && cgroup_fd < 0)
		return -errno;

	/* Given a path, libbpf does not search every module's types, which would take CAP_SYS_ADMIN. */
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = BTF_FILE);
	struct btf *kernel = btf__parse_raw(BTF_FILE);

	probes->skeleton = kernel ? probes_bpf__open_opts(&options) : NULL;
	if (!probes->skeleton) {
		int error = -errno;

		btf__free(kernel);
		return error;
	}
	configure(probes, config, kernel, cgroup_fd);
	hooks_select(&probes->hooks, probes->skeleton->obj, kernel, config->detail != DETAIL_LIGHT,
		     against_fexit);
	btf__free(kernel);

	int error = probes_bpf__load(probes->skeleton);

	if (!error && cgroup_fd >= 0)
		error = bpf_map_update_elem(bpf_map__fd(probes->skeleton->maps.target_cgroup), &first,
					    &cgroup_fd, BPF_ANY);
	if (error)
		return error;
	probes->ring = ring_buffer__new(bpf_map__fd(probes->skeleton->maps.ring), on_record, probes, NULL);
	return probes->ring ? 0 : -errno;
}

static int load_and_attach(struct probes *probes, const struct probes_config *config,
			   const char *against_fexit, const char **why)
{
	static char missing_hook[320];
	int error = load(probes, config, against_fexit);

	if (error || !probes->skeleton) {
		*why = preflight_after_refusal(-error);
		return error ?: -EINVAL;
	}

	const struct hook_state *missing = hooks_attach(&probes->hooks, probes->skeleton->obj);

	if (!missing)
		return 0;
	set_text(missing_hook, "cannot attach to %s: %s; 'memtrace doctor' lists every hook", missing->name,
		 missing->problem);
	*why = missing_hook;
	return -ENOTSUP;
}

/* A call of memtrace's own shows whether the way in works, and tells the handler where registers are saved.
 */
static bool hears_calls(const struct probes *probes)
{
	(void)munmap(NULL, 0);
	return *(volatile const __u64 *)&probes->skeleton->bss->user_regs_offset;
}

static struct probes *probes_new(event_handler *handle, void *context)
{
	struct probes *probes = must_calloc(1, sizeof(*probes));

	probes->decoder.handle = handle;
	probes->decoder.context = context;
	return probes;
}

int probes_open(struct probes **out, const struct probes_config *config, event_handler *handle, void *context,
		const char **why)
{
	*why = preflight();
	if (*why)
		return -EPERM;
	libbpf_set_print(print_if_debugging);
	raise_limit(RLIMIT_MEMLOCK);
	raise_limit(RLIMIT_NOFILE);
	*out = probes_new(handle, context);

	int error = load_and_attach(*out, config, NULL, why);

	if ((*out)->hooks.wrappers.stubs.open && (error || !hears_calls(*out))) {
		probes_close(out);
		*out = probes_new(handle, context);
		error = load_and_attach(*out, config, "its handler does not run on this kernel", why);
	}
	if (!(*out)->ring)
		probes_close(out);
	(void)malloc_trim(0);
	return error;
}

bool probes_follow_modules(struct probes *probes)
{
	return hooks_follow_modules(&probes->hooks, probes->skeleton->obj);
}

void probes_detach(struct probes *probes)
{
	hooks_detach(&probes->hooks);
}

void probes_close(struct probes **probes)
{
	if (!*probes)
		return;
	probes_detach(*probes);
	decoder_release(&(*probes)->decoder);
	ring_buffer__free((*probes)->ring);
	probes_bpf__destroy((*probes)->skeleton);
	free(*probes);
	*probes = NULL;
}

static int iterate(struct probes *probes, const char *program, bool hand_over)
{
	int fd = bpf_iter_create(bpf_link__fd(hooks_link(&probes->hooks, program)));
	auto_fclose FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	union {
		struct wire_header header;
		struct wire_process process;
		struct wire_cgroup cgroup;
		struct wire_mapping mapping;
	} record;

	if (!stream)
		return -errno;
	while (fread(&record, sizeof(record.header), 1, stream) == 1) {
		size_t size = record_size(&record.header, sizeof(record));

		if (size > sizeof(record) ||
		    fread(&record.header + 1, size - sizeof(record.header), 1, stream) != 1)
			return -EIO;
		if (hand_over)
			decode_record(&probes->decoder, &record.header);
	}
	return ferror(stream) ? -errno : 0;
}

int probes_sweep(struct probes *probes)
{
	bool were_short = probes->skeleton->bss->places_short;
	int error = iterate(probes, "sweep", true);

	if (were_short)
		probes->skeleton->bss->places_short = false;
	return error;
}

int probes_census(struct probes *probes, const uint32_t *pids, size_t pid_count)
{
	int targets = bpf_map__fd(probes->skeleton->maps.targets);
	int error = 0;

	for (size_t i = 0; i < pid_count && !error; i++)
		error = bpf_map_update_elem(targets, &pids[i], &pids[i], BPF_ANY);
	/* Twice, for a child that was born behind the first pass to a parent still ahead of it. */
	if (!error && pid_count)
		error = iterate(probes, "census", false);
	if (!error)
		error = iterate(probes, "census", true);
	for (size_t i = 0; i < pid_count; i++)
		(void)bpf_map_delete_elem(targets, &pids[i]);
	return error;
}

int probes_descriptor(const struct probes *probes)
{
	return ring_buffer__epoll_fd(probes->ring);
}

bool probes_read(struct probes *probes)
{
	uint64_t huge_page_ns = probes->skeleton->bss->huge_page_ns;

	hooks_follow_huge_pages(&probes->hooks, probes->skeleton->obj,
				huge_page_ns && monotonic_ns() < huge_page_ns + HUGE_PAGES_LINGER_NS);
	probes->read_so_far = 0;
	return ring_buffer__consume(probes->ring) != READ_ENOUGH;
}

const struct hook_state *probes_hooks(const struct probes *probes, size_t *count)
{
	*count = HOOK_COUNT;
	return probes ? probes->hooks.state : hooks_untried();
}

bool probes_sees_host_pids(const struct probes *probes)
{
	return probes->skeleton->bss->own_pid_level == 0;
}

void probes_counters(struct probes *probes, struct probe_counters *sum)
{
	int cpus = libbpf_num_possible_cpus();
	auto_free struct probe_counters *each = must_calloc(cpus > 0 ? cpus : 1, sizeof(*each));
	uint32_t first = 0;

	/* Those at sys_exit are left out: nearly all are of no interest, and would be a false alarm. */
	*sum = (struct probe_counters){.lost = stubs_misses(&probes->hooks.wrappers.stubs)};
	if (cpus <= 0 || bpf_map_lookup_elem(bpf_map__fd(probes->skeleton->maps.counters), &first, each))
		return;
	for (int cpu = 0; cpu < cpus; cpu++) {
		sum->lost += each[cpu].lost;
		for (int event = 0; event < MANAGED_EVENTS; event++)
			sum->managed[event] += each[cpu].managed[event];
		for (int call = 0; call < CALL_COUNT; call++) {
			sum->calls[call][0] += each[cpu].calls[call][0];
			sum->calls[call][1] += each[cpu].calls[call][1];
		}
	}
}

void probes_set_growers(struct probes *probes, const uint32_t host_pids[MAX_GROWERS])
{
	memcpy(probes->skeleton->bss->growers, host_pids, sizeof(probes->skeleton->bss->growers));
}

void probes_set_machine_level(struct probes *probes, uint32_t level)
{
	probes->skeleton->bss->machine_level = level;
}

void probes_set_max_map_count(struct probes *probes, uint32_t limit)
{
	probes->skeleton->bss->max_map_count = limit;
}

bool probes_totals(const struct probes *probes, uint32_t host_pid, struct process_totals *totals)
{
	const struct bpf_map *map = probes->skeleton->maps.processes;
	auto_free void *state = must_calloc(1, bpf_map__value_size(map));

	if (bpf_map_lookup_elem(bpf_map__fd(map), &host_pid, state))
		return false;
	memcpy(totals, state, sizeof(*totals));
	return true;
}

bool probes_storm(const struct probes *probes, uint64_t signature, struct storm_tally *storm)
{
	return bpf_map_lookup_elem(bpf_map__fd(probes->skeleton->maps.storms), &signature, storm) == 0;
}

void probes_forget_storm(struct probes *probes, uint64_t signature)
{
	(void)bpf_map_delete_elem(bpf_map__fd(probes->skeleton->maps.storms), &signature);
}

static struct wire_runtime_file file_of(const struct runtime_build *build)
{
	return (struct wire_runtime_file){build->file.device, build->file.inode, build->file.size,
					  build->file_offset, build->user};
}

void probes_add_runtime(struct probes *probes, const struct runtime_build *build)
{
	struct wire_runtime_file file = file_of(build);

	(void)bpf_map_update_elem(bpf_map__fd(probes->skeleton->maps.runtime_layouts), &build->id,
				  &build->layout, BPF_ANY);
	(void)bpf_map_update_elem(bpf_map__fd(probes->skeleton->maps.runtime_files), &file,
				  &(struct wire_runtime_build){build->id, build->code_address}, BPF_ANY);
}

void probes_forget_runtime(struct probes *probes, const struct runtime_build *build)
{
	struct wire_runtime_file file = file_of(build);

	(void)bpf_map_delete_elem(bpf_map__fd(probes->skeleton->maps.runtime_files), &file);
	(void)bpf_map_delete_elem(bpf_map__fd(probes->skeleton->maps.runtime_layouts), &build->id);
}

void probes_set_runtime(struct probes *probes, uint32_t host_pid, uint32_t image_id,
			const struct runtime_use *use)
{
	(void)bpf_map_update_elem(bpf_map__fd(probes->skeleton->maps.runtime_uses), &host_pid,
				  &(struct wire_runtime_use){use->build.id, use->base, image_id}, BPF_ANY);
}

int probes_set_breakpoint(struct probes *probes, const struct breakpoint *breakpoint)
{
	return hooks_set_breakpoint(&probes->hooks, probes->skeleton->obj, breakpoint);
}

void probes_set_watched(struct probes *probes, uint32_t host_pid, bool is_watched)
{
	int map = bpf_map__fd(probes->skeleton->maps.watched);

	(void)(is_watched ? bpf_map_update_elem(map, &host_pid, &(uint64_t){0}, BPF_ANY)
			  : bpf_map_delete_elem(map, &host_pid));
}

const void *probes_compat_vdso(const struct probes *probes, size_t *size)
{
	*size = probes->skeleton->bss->compat_vdso_size;
	return *size ? probes->skeleton->bss->compat_vdso : NULL;
}
