/* The "evidence" of each kind of finding. */
#include "user/output/json/value.h"

#include <sys/wait.h>

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/model/space/calls.h"

static void put_area(json_object *object, const char *key, const struct wire_area *area)
{
	json_object *entry = json_object_new_object();
	char name[2 * NAME_SIZE];

	text_clean(name, sizeof(name), area->name, sizeof(area->name));
	put_address(entry, "address", area->start);
	put_number(entry, "bytes", area->end - area->start);
	put_text(entry, "permissions", permissions(area->vm_flags).text);
	put_text(entry, "name", name);
	put(object, key, entry);
}

static void put_origin(json_object *object, const char *key, const struct origin *origin, uint64_t now_ns)
{
	if (!origin || origin->call == CALL_NONE)
		return;

	json_object *entry = json_object_new_object();
	char thread[NAME_SIZE];

	text_clean(thread, sizeof(thread), origin->thread, sizeof(origin->thread));
	put_text(entry, "call", call_name(origin->call));
	put_nonzero(entry, "tid", origin->tid);
	put_text(entry, "thread", thread);
	put_number(entry, "age_ms", subtract_capped(now_ns, origin->time_ns) / MILLISECOND);
	put_flag(entry, "estimated", !origin->stack && origin_stack(origin));
	put_stack(entry, origin_stack(origin), STACK_MAX_DEPTH);
	put(object, key, entry);
}

/* Returns the new entry, or NULL. */
static json_object *put_usage(json_object *object, const char *key, const struct cgroup_usage *usage)
{
	if (!usage->known)
		return NULL;

	json_object *entry = json_object_new_object();

	put_number(entry, "anon", usage->anon);
	put_number(entry, "file", usage->file);
	put_number(entry, "shmem", usage->shmem);
	put_number(entry, "kernel", usage->kernel);
	put(object, key, entry);
	return entry;
}

static void put_limit(json_object *object, const struct finding *finding)
{
	const struct limit_evidence *limit = &finding->limit;
	bool mappings = finding->cause == CAUSE_MAP_COUNT;

	if (finding->cause == CAUSE_GPU_MEMORY) {
		put_text(object, "call", call_name(limit->request.call));
		put_text(object, "status", "NV_ERR_NO_MEMORY");
		put_nonzero(object, "requested_bytes", limit->requested);
		return;
	}
	if (finding->kind == KIND_MAP_FAILED) {
		put_text(object, "call", call_name(limit->request.call));
		if (limit->request.call != CALL_BRK)
			put_text(object, "errno", errno_name(limit->request.error));
		put_number(object, "requested_bytes", limit->requested);
	}
	if (limit->has_amounts) {
		put_number(object, mappings ? "used_mappings" : "used_bytes", limit->used);
		put_number(object, mappings ? "limit_mappings" : "limit_bytes", limit->limit);
	}
	if (limit->has_gap) {
		put_number(object, "largest_gap_bytes", limit->largest_gap);
		put_number(object, "free_bytes", subtract_capped(limit->limit, limit->used));
	}
	put_number(object, "resident_bytes", limit->usage.resident);
	if (limit->has_time_left)
		put_seconds(object, "seconds_to_limit", limit->time_left_ns);
	put_text(object, "limit_cgroup", limit->cgroup);
	(void)put_usage(object, "cgroup_usage", &limit->cgroup_usage);
	if (finding->cause == CAUSE_UNMAPPED_RANGE)
		put_address(object, "address", limit->hole);
	if (finding->cause == CAUSE_HEAP_BLOCKED)
		put_area(object, "neighbour", &limit->neighbour);
}

static void put_crash(json_object *object, const struct finding *finding)
{
	static const char *const backings[] = {"", "disk", "tmpfs", "huge_pages"};
	const struct crash_evidence *crash = &finding->crash;

	if (crash->signal)
		put_text(object, "signal", signal_name(crash->signal).text);
	if (crash->has_address)
		put_address(object, "address", crash->address);
	put_text(object, "access", access_name(crash->access));
	if (finding_is_from_log(finding) ? crash->logged.has_ip : finding->stack != NULL)
		put_address(object, "ip", crash->ip);
	if (crash->has_error_code)
		put_number(object, "error_code", crash->error_code);
	if (finding->stack && finding->stack->name_count)
		put_text(object, "module", finding->stack->names[0].module);
	if (WIFSIGNALED(crash->status))
		put_text(object, "final_signal", signal_name(WTERMSIG(crash->status)).text);
	else
		put_number(object, "exit_code", WEXITSTATUS(crash->status));
	put_text(object, "trap", crash->logged.trap);
	if (crash->logged.has_mapping_offset)
		put_address(object, "mapping_offset", crash->logged.mapping_offset);
	put_nonzero(object, "ignored_hints", crash->ignored_hints);
	if (crash->area.end)
		put_area(object, "mapping", &crash->area);
	put_text(object, "file", crash->file);
	put_nonzero(object, "stack_bytes", crash->stack_bytes);
	if (crash->has_pointer)
		put_address(object, "pointer", crash->pointer);
	if (finding->cause == CAUSE_FILE_TRUNCATED) {
		put_number(object, "file_bytes", crash->around.file_size);
		put_number(object, "file_offset", crash->around.file_offset);
	} else if (finding->cause == CAUSE_NO_BACKING) {
		put_text(object, "backing", backings[crash->around.backing % ARRAY_SIZE(backings)]);
		put_nonzero(object, "limit_bytes", crash->around.tmpfs_size);
	}
}

static void put_killed(json_object *object, const struct killed_evidence *killed)
{
	put_text(object, "signal", signal_name(killed->signal).text);
	put_identity(object, "sender", &killed->sender, NULL);
	put_number(object, "resident_bytes", killed->resident);
	put_nonzero(object, "limit_bytes", killed->cgroup_limit);
}

static void put_thrashing(json_object *object, const struct thrashing_evidence *thrashing)
{
	const struct stall *stall = &thrashing->stall;

	put_number(object, "major_faults_per_second", per_second(stall->major_faults, stall->elapsed_ns));
	put_number(object, "stalled_percent", percent(stall->stalled_ns, stall->elapsed_ns));
	put_number(object, "resident_bytes", thrashing->resident);
	put_nonzero(object, "limit_bytes", thrashing->limit);
	put_text(object, "limit_cgroup", thrashing->limit_cgroup);
	(void)put_usage(object, "cgroup_usage", &thrashing->usage);
}

static void put_tasks(json_object *object, const struct oom_report_extras *extras)
{
	json_object *tasks = extras->task_count ? json_object_new_array() : NULL;

	for (size_t i = 0; i < smaller(extras->task_count, OOM_BIGGEST_TASKS); i++) {
		json_object *task = json_object_new_object();

		put_number(task, "pid", extras->biggest[i].pid);
		put_text(task, "comm", extras->biggest[i].comm);
		put_number(task, "rss_bytes", extras->biggest[i].resident);
		(void)json_object_array_add(tasks, task);
	}
	put(object, "tasks", tasks);
	put_nonzero(object, "task_count", extras->task_count);
}

static void put_oom_kill(json_object *object, const struct finding *finding)
{
	const struct oom_evidence *oom = &finding->oom;

	put_nonzero(object, "limit_bytes", oom->limit);
	put_nonzero(object, "used_bytes", oom->extras.used);
	put_text(object, "limit_cgroup", oom->limit_cgroup);
	if (!finding_is_from_log(finding) || oom->extras.has_sizes) {
		put_number(object, "anon_rss_bytes", oom->anon);
		put_number(object, "file_rss_bytes", oom->file);
		put_number(object, "shmem_rss_bytes", oom->shmem);
	}
	put_nonzero(object, "virtual_bytes", oom->extras.virtual);
	put_identity(object, "trigger", &oom->trigger, NULL);
	put_flag(object, "oom_group", oom->whole_group);
	put_flag(object, "cut_short", oom->cut_short);
	put_flag(object, "panic", oom->extras.panicked);

	json_object *usage = put_usage(
		object, finding->cause == CAUSE_CGROUP ? "cgroup_usage" : "machine_usage", &oom->usage);

	if (usage) {
		put_nonzero(usage, "free", oom->extras.free);
		put_nonzero(usage, "huge_pages", oom->extras.huge_pages);
		put_nonzero(usage, "unaccounted", oom->extras.unaccounted);
	}
	put_tasks(object, &oom->extras);
}

static void put_gpu_range(json_object *object, const struct gpu_evidence *gpu)
{
	json_object *range = json_object_new_object();

	put_address(range, "address", gpu->range_start);
	put_number(range, "bytes", gpu->range_end - gpu->range_start);
	put_text(range, "memory",
		 gpu->spot == GPU_IN_HOST_MEMORY ? "host"
		 : gpu->managed			 ? "managed"
						 : "device");
	put(object, "range", range);
}

static void put_gpu(json_object *object, const struct gpu_evidence *gpu)
{
	static const char *const reasons[UVM_REASONS] = {"",
							 "invalid_address",
							 "invalid_permissions",
							 "invalid_fault_type",
							 "out_of_memory",
							 "internal_error",
							 "invalid_operation"};
	const struct gpu_event *event = &gpu->event;

	put_text(object, "vendor", event->source == GPU_AMD ? "amd" : "nvidia");
	if (gpu_event_has_number(event))
		put_number(object, "xid", event->xid);
	put_flag(object, "nvswitch", event->source == GPU_SXID);
	put_text(object, "pci", event->pci);
	put_text(object, "uuid", gpu->uuid);
	if (event->has_address)
		put_address(object, "address", event->address);
	put_text(object, "fault_type", event->fault_type);
	put_text(object, "access_type", event->access_type);
	put_text(object, "engine", event->engine);
	put_text(object, "detail", event->detail);
	put_text(object, "uvm_reason", reasons[event->uvm_reason]);
	if (gpu->range_end)
		put_gpu_range(object, gpu);
	put_flag(object, "bystander", gpu->bystander);
	put_flag(object, "many_processes", gpu->crowd);
	put_flag(object, "card_suspect", gpu->card_suspect);
	put_nonzero(object, "unrelated_programs", gpu->card_suspect ? gpu->unrelated_programs : 0);
	put_text(object, "raw", event->raw);
}

json_object *json_evidence(const struct finding *finding)
{
	json_object *object = json_object_new_object();

	switch (finding->kind) {
	case KIND_MAP_FAILED:
	case KIND_NEAR_LIMIT:
		put_limit(object, finding);
		break;
	case KIND_CRASH:
		put_crash(object, finding);
		break;
	case KIND_OOM_KILL:
		put_oom_kill(object, finding);
		break;
	case KIND_KILLED:
		put_killed(object, &finding->killed);
		break;
	case KIND_THRASHING:
		put_thrashing(object, &finding->thrashing);
		break;
	case KIND_GPU_FAULT:
	case KIND_GPU_ERROR:
		put_gpu(object, &finding->gpu);
		break;
	case KIND_COUNT:
		break;
	}
	put_origin(object, "mapped", finding->mapped, finding->time_ns);
	put_origin(object, "freed", finding->freed, finding->time_ns);
	put_origin(object, "remapped", finding->remapped, finding->time_ns);
	put_origin(object, "protected", finding->protected_by, finding->time_ns);
	return object;
}
