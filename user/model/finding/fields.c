/* The keys are a promise: add, but never rename one or give it another meaning. */
#include "user/model/finding/fields.h"

#include <signal.h>

#include "user/model/space/calls.h"

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression): they are given members' names */
#define MEMBER(path)                                                                                         \
	{                                                                                                    \
		offsetof(struct finding, path), sizeof(((struct finding *)NULL)->path)                       \
	}
#define FIELD(form, text, path, ...)                                                                         \
	{                                                                                                    \
		.key = text, FIELD_##form, MEMBER(path), __VA_ARGS__                                         \
	}
#define EVIDENCE(form, text, ...) FIELD(form, "evidence." text, __VA_ARGS__)
#define IF(path) .known = MEMBER(path)
#define ALWAYS .always = true

/* clang-format off */
#define IDENTITY(text, who, ...) \
	FIELD(NUMBER, text ".pid", who.pid, __VA_ARGS__), \
	FIELD(NUMBER, text ".host_pid", who.host_pid, __VA_ARGS__), \
	FIELD(NUMBER, text ".ns_pid", who.ns_pid, __VA_ARGS__), \
	FIELD(NUMBER, text ".tid", who.tid, __VA_ARGS__), \
	FIELD(TEXT, text ".comm", who.comm, __VA_ARGS__), \
	FIELD(TEXT, text ".thread", who.thread, __VA_ARGS__), \
	FIELD(STRING, text ".exe", who.exe, __VA_ARGS__), \
	FIELD(NUMBER, text ".bits", who.bits, __VA_ARGS__), \
	FIELD(STRING, text ".cgroup", who.cgroup, __VA_ARGS__)

#define AREA(text, area) \
	EVIDENCE(ADDRESS, text ".address", area.start, IF(area.end)), \
	EVIDENCE(LENGTH, text ".bytes", area.end), \
	EVIDENCE(NAME, text ".permissions", area.vm_flags, permissions_name, IF(area.end)), \
	EVIDENCE(TEXT, text ".name", area.name)

#define USAGE(text, usage, ...) \
	EVIDENCE(NUMBER, text ".anon", usage.anon, IF(usage.known), __VA_ARGS__), \
	EVIDENCE(NUMBER, text ".file", usage.file, IF(usage.known), __VA_ARGS__), \
	EVIDENCE(NUMBER, text ".shmem", usage.shmem, IF(usage.known), __VA_ARGS__), \
	EVIDENCE(NUMBER, text ".kernel", usage.kernel, IF(usage.known), __VA_ARGS__)

#define SETTING(setting) \
	EVIDENCE(NAME, "runtime", setting.runtime, runtime_name), \
	EVIDENCE(TEXT, "setting", setting.name), \
	EVIDENCE(NUMBER, "heap_limit_bytes", setting.heap_limit)

#define OOM_USAGE(text, condition) \
	USAGE(text, oom.usage, .when = condition), \
	EVIDENCE(NUMBER, text ".free", oom.extras.free, .when = condition), \
	EVIDENCE(NUMBER, text ".huge_pages", oom.extras.huge_pages, .when = condition), \
	EVIDENCE(NUMBER, text ".unaccounted", oom.extras.unaccounted, .when = condition)

/* A number in a key is a place in a list, from 1. */
#define TASK(place) \
	EVIDENCE(NUMBER, "tasks." #place ".pid", oom.extras.biggest[place - 1].pid), \
	EVIDENCE(TEXT, "tasks." #place ".comm", oom.extras.biggest[place - 1].comm), \
	EVIDENCE(NUMBER, "tasks." #place ".rss_bytes", oom.extras.biggest[place - 1].resident, \
		 IF(oom.extras.biggest[place - 1].pid))

#define FILLER(place) \
	EVIDENCE(NUMBER, "filled_by." #place ".pid", filling.by[place - 1].pid), \
	EVIDENCE(TEXT, "filled_by." #place ".comm", filling.by[place - 1].comm), \
	EVIDENCE(NUMBER, "filled_by." #place ".bytes", filling.by[place - 1].bytes), \
	EVIDENCE(NUMBER, "filled_by." #place ".gained_bytes", filling.by[place - 1].gained), \
	EVIDENCE(NUMBER, "filled_by." #place ".processes", filling.by[place - 1].processes), \
	EVIDENCE(TEXT, "filled_by." #place ".workload", card.holders[place - 1].workload), \
	EVIDENCE(NUMBER, "filled_by." #place ".managed_bytes", card.holders[place - 1].managed), \
	EVIDENCE(FLAG, "filled_by." #place ".untraced", card.holders[place - 1].untraced)

#define CENSUS(place) \
	FIELD(TEXT, "census." #place ".type", census.types[place - 1].name), \
	FIELD(NUMBER, "census." #place ".bytes", census.types[place - 1].bytes)

#define DEED(text, deed) \
	EVIDENCE(NAME, text ".call", deeds[deed].call, call_name), \
	EVIDENCE(NUMBER, text ".tid", deeds[deed].tid), \
	EVIDENCE(TEXT, text ".thread", deeds[deed].thread), \
	EVIDENCE(MILLISECONDS, text ".age_ms", deeds[deed].age_ns, IF(deeds[deed].call)), \
	EVIDENCE(NUMBER, text ".age_ns", deeds[deed].age_ns, IF(deeds[deed].call)), \
	EVIDENCE(FLAG, text ".estimated", deeds[deed].estimated)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */

/* Defines a function that names the values of a member, from 0 up. */
#define NAMES(function, ...)                                                                                 \
	static const char *function(unsigned value)                                                          \
	{                                                                                                    \
		return NAME_AMONG(value, __VA_ARGS__);                                                       \
	}

/* Defines a field's `when`. */
#define CONDITION(function, ...)                                                                             \
	static bool function(const struct finding *finding)                                                  \
	{                                                                                                    \
		return __VA_ARGS__;                                                                          \
	}

NAMES(confidence_name, "likely", "certain")
NAMES(space_name, "cpu", "gpu")
NAMES(access_name, NULL, "read", "write", "execute")
NAMES(backing_name, NULL, "disk", "tmpfs", "huge_pages")
NAMES(gpu_memory_name, "device", "managed", "host", "pinned")
NAMES(reason_name, NULL, "double_free", "heap_corruption", "stack_smashing", "buffer_overflow", "assertion",
      "uncaught_exception", "allocation_failed", "shadow_memory")
NAMES(policy_name, NULL, "deny_write_execute", "noexec_mount", "sealed", "seccomp", "lsm")
NAMES(stack_kind_name, NULL, "main", "thread", "coroutine", "signal")
NAMES(stack_limit_name, NULL, "rlimit_stack", "rlimit_as", "rlimit_memlock", "overcommit", "neighbour")
NAMES(mechanism_name, NULL, "page_tables", "sockets", "huge_pages", "copy_on_write", "shmem")
NAMES(sparing_name, NULL, "exempt", "score_adj", "not_allocating", "smaller")
NAMES(uvm_reason_name, NULL, "invalid_address", "invalid_permissions", "invalid_fault_type", "out_of_memory",
      "internal_error", "invalid_operation")

CONDITION(has_process, finding->process.host_pid || finding->process.tid || finding->process.comm[0] ||
			       (finding_is_from_log(finding) && finding->kind != KIND_OOM_KILL &&
				(finding->process.cgroup || finding->workload.unit[0])))
CONDITION(has_history, finding->history.count)
CONDITION(has_layout, finding->layout.range_count || finding->layout.near_count)
CONDITION(has_growth, finding->growth.end)
CONDITION(has_keepers, finding->keepers.sites.total_bytes)
CONDITION(has_sites, finding->sites.count)
CONDITION(is_in_ram, finding->cause != CAUSE_GPU_MEMORY)
CONDITION(is_traced, !finding_is_from_log(finding))
CONDITION(has_resident, is_traced(finding) && is_in_ram(finding) && finding->cause != CAUSE_RUNTIME_HEAP)
CONDITION(counts_tasks, finding->cause == CAUSE_PIDS_LIMIT || finding->cause == CAUSE_RLIMIT_NPROC)
CONDITION(counts_users_tasks, finding->cause == CAUSE_RLIMIT_NPROC)
CONDITION(counts_segments, finding->limit.counts_segments)
CONDITION(has_request, finding->kind == KIND_MAP_FAILED &&
			       (finding->limit.requested ||
				(is_traced(finding) && is_in_ram(finding) && !counts_tasks(finding))))
CONDITION(is_past_exact, finding->limit.requested > LARGEST_EXACT_NUMBER)
CONDITION(has_errno, finding->limit.request.call != CALL_BRK)
CONDITION(counts_mappings, finding->cause == CAUSE_MAP_COUNT)
CONDITION(counts_bytes, !counts_mappings(finding) && !counts_tasks(finding) && !counts_segments(finding))
CONDITION(has_only_limit, finding_is_from_log(finding) && finding->cause == CAUSE_RLIMIT_DATA)
CONDITION(fills_machine, finding->cause == CAUSE_MACHINE_MEMORY)
CONDITION(fills_cgroup, !fills_machine(finding))
CONDITION(has_hole, finding->cause == CAUSE_UNMAPPED_RANGE)
CONDITION(knows_resident, is_traced(finding) || finding->killed.resident)
CONDITION(is_truncated, finding->cause == CAUSE_FILE_TRUNCATED)
CONDITION(lacks_backing, finding->cause == CAUSE_NO_BACKING)
CONDITION(is_of_cgroup, finding->oom.usage.known && finding->cause == CAUSE_CGROUP)
CONDITION(is_of_machine, finding->oom.usage.known && finding->cause != CAUSE_CGROUP)
CONDITION(has_suspect_card, finding->gpu.card_suspect)

static const char *error_name(unsigned error)
{
	return errno_name((int)error);
}

static const char *name_of_signal(unsigned number)
{
	static struct signal_name name;

	name = signal_name((int)number);
	return name.text;
}

static const struct field verdict[] = {
	FIELD(DATE, "time", wall_ns),
	FIELD(TEXT, "id", id),
	FIELD(NAME, "kind", kind, kind_name, ALWAYS),
	FIELD(NAME, "cause", cause, cause_name, ALWAYS),
	FIELD(NAME, "severity", severity, severity_name, ALWAYS),
	FIELD(NAME, "confidence", certain, confidence_name, ALWAYS),
	FIELD(NUMBER, "count", count, ALWAYS),
	FIELD(TEXT, "caused_by", cause_id),
	FIELD(TEXT, "summary", words.summary),
	FIELD(TEXT, "reading", words.reading),
	FIELD(TEXT, "advice", words.advice),
	FIELD(TEXT, "command", words.command),
	FIELD(TEXT, "missing", words.missing),
	FIELD(TEXT, "fault", words.access),
	FIELD(TEXT, "plain_advice", words.plain_advice),
	FIELD(TEXT, "command_shows", words.command_gain),
	FIELD(TEXT, "host", place.host),
	FIELD(STRING, "log.file", place.file),
	FIELD(NUMBER, "log.line", place.line),
	FIELD(TEXT, "log.stamp", place.stamp),
	{0},
};

static const struct field process[] = {
	IDENTITY("process", process, .when = has_process),
	FIELD(TEXT, "process.unit", workload.unit, .when = has_process),
	FIELD(TEXT, "process.container_id", workload.container_id, .when = has_process),
	FIELD(TEXT, "process.container_name", workload.names.container, .when = has_process),
	FIELD(TEXT, "process.pod_uid", workload.pod_uid, .when = has_process),
	FIELD(TEXT, "process.pod_name", workload.names.pod, .when = has_process),
	FIELD(TEXT, "process.pod_namespace", workload.names.namespace, .when = has_process),
	{0},
};

static const struct field limit[] = {
	EVIDENCE(NAME, "call", limit.request.call, call_name),
	EVIDENCE(NAME, "errno", limit.request.error, error_name, .when = has_errno),
	EVIDENCE(STRING, "status", limit.gpu_status),
	EVIDENCE(NUMBER, "requested_bytes", limit.requested, ALWAYS, .when = has_request),
	EVIDENCE(ADDRESS, "requested_hex", limit.requested, .when = is_past_exact),
	EVIDENCE(FLAG, "corrupt_size", limit.corrupt_size),
	EVIDENCE(NUMBER, "used_bytes", limit.used, IF(limit.has_amounts), .when = counts_bytes),
	EVIDENCE(NUMBER, "limit_bytes", limit.limit, IF(limit.has_amounts), .when = counts_bytes),
	EVIDENCE(NUMBER, "limit_bytes", limit.limit, ALWAYS, .when = has_only_limit),
	EVIDENCE(NUMBER, "used_mappings", limit.used, IF(limit.has_amounts), .when = counts_mappings),
	EVIDENCE(NUMBER, "limit_mappings", limit.limit, IF(limit.has_amounts), .when = counts_mappings),
	EVIDENCE(NUMBER, "used_tasks", limit.used, IF(limit.has_amounts), .when = counts_tasks),
	EVIDENCE(NUMBER, "limit_tasks", limit.limit, IF(limit.has_amounts), .when = counts_tasks),
	EVIDENCE(NUMBER, "uid", limit.obstacles.tasks.uid, ALWAYS, .when = counts_users_tasks),
	EVIDENCE(NUMBER, "used_segments", limit.used, IF(limit.has_amounts), .when = counts_segments),
	EVIDENCE(NUMBER, "limit_segments", limit.limit, IF(limit.has_amounts), .when = counts_segments),
	EVIDENCE(NAME, "policy", limit.policy, policy_name),
	EVIDENCE(TEXT, "file", limit.file),
	EVIDENCE(NUMBER, "order", limit.order, IF(limit.has_order)),
	EVIDENCE(TEXT, "asked_by", limit.logged.asker),
	EVIDENCE(STRING, "vendor", limit.vendor),
	EVIDENCE(NUMBER, "largest_gap_bytes", limit.largest_gap, IF(limit.has_gap)),
	EVIDENCE(NUMBER, "free_bytes", limit.free, IF(limit.has_gap)),
	EVIDENCE(NUMBER, "resident_bytes", limit.usage.resident, ALWAYS, .when = has_resident),
	EVIDENCE(SECONDS, "seconds_to_limit", limit.time_left_ns, IF(limit.has_time_left)),
	EVIDENCE(TEXT, "limit_cgroup", limit.cgroup),
	USAGE("cgroup_usage", limit.cgroup_usage, .when = fills_cgroup),
	USAGE("machine_usage", limit.cgroup_usage, .when = fills_machine),
	EVIDENCE(ADDRESS, "address", limit.hole, ALWAYS, .when = has_hole),
	AREA("neighbour", limit.neighbour),
	SETTING(limit.setting),
	EVIDENCE(NUMBER, "room_bytes", limit.heap_room),
	{0},
};

static const struct field runtime_limit[] = {
	SETTING(limit.setting),
	EVIDENCE(NUMBER, "limit_bytes", limit.limit),
	EVIDENCE(TEXT, "message", limit.message),
	{0},
};

static const struct field crash[] = {
	EVIDENCE(NAME, "signal", crash.signal, name_of_signal),
	EVIDENCE(ADDRESS, "address", crash.address, IF(crash.has_address)),
	EVIDENCE(NAME, "access", crash.access, access_name),
	EVIDENCE(ADDRESS, "ip", crash.ip, IF(crash.has_ip)),
	EVIDENCE(NUMBER, "error_code", crash.error_code, IF(crash.has_error_code)),
	EVIDENCE(STRING, "module", crash.module),
	EVIDENCE(NAME, "final_signal", crash.ending.signal, name_of_signal),
	EVIDENCE(NUMBER, "exit_code", crash.ending.exit_code, IF(crash.ending.exited)),
	EVIDENCE(NUMBER, "since_cause_ns", crash.since_failure_ns, IF(crash.has_cause), .when = is_traced),
	/* From a log it is only as exact as the stamps. */
	FIELD(NUMBER, "log.since_cause_ns", crash.since_failure_ns, IF(crash.has_cause),
	      .when = finding_is_from_log),
	EVIDENCE(TEXT, "last_words", crash.last_words),
	EVIDENCE(NAME, "reason", crash.reason, reason_name),
	EVIDENCE(TEXT, "trap", crash.logged.trap),
	EVIDENCE(ADDRESS, "mapping_offset", crash.logged.mapping_offset, IF(crash.logged.has_mapping_offset)),
	EVIDENCE(NUMBER, "ignored_hints", crash.ignored_hints),
	AREA("mapping", crash.area),
	EVIDENCE(TEXT, "file", crash.file),
	EVIDENCE(NUMBER, "stack_bytes", crash.stack_bytes),
	EVIDENCE(NAME, "stack_kind", crash.stack_kind, stack_kind_name),
	EVIDENCE(NAME, "stack_limit", crash.stack_limit, stack_limit_name),
	EVIDENCE(FLAG, "guard", crash.guard),
	EVIDENCE(FLAG, "in_exec", crash.in_exec),
	EVIDENCE(ADDRESS, "pointer", crash.pointer, IF(crash.has_pointer)),
	EVIDENCE(NUMBER, "file_bytes", crash.around.file_size, ALWAYS, .when = is_truncated),
	EVIDENCE(NUMBER, "file_offset", crash.around.file_offset, ALWAYS, .when = is_truncated),
	EVIDENCE(NAME, "backing", crash.around.backing, backing_name, .when = lacks_backing),
	EVIDENCE(NUMBER, "limit_bytes", crash.around.tmpfs_size, .when = lacks_backing),
	{0},
};

static const struct field oom_kill[] = {
	EVIDENCE(NUMBER, "limit_bytes", oom.limit),
	EVIDENCE(NUMBER, "used_bytes", oom.extras.used),
	EVIDENCE(TEXT, "limit_cgroup", oom.limit_cgroup),
	EVIDENCE(NUMBER, "anon_rss_bytes", oom.anon, IF(oom.extras.has_sizes)),
	EVIDENCE(NUMBER, "file_rss_bytes", oom.file, IF(oom.extras.has_sizes)),
	EVIDENCE(NUMBER, "shmem_rss_bytes", oom.shmem, IF(oom.extras.has_sizes)),
	EVIDENCE(NUMBER, "virtual_bytes", oom.extras.virtual),
	IDENTITY("evidence.trigger", oom.trigger),
	SETTING(oom.setting),
	EVIDENCE(FLAG, "oom_group", oom.whole_group),
	EVIDENCE(FLAG, "cut_short", oom.cut_short),
	EVIDENCE(FLAG, "nobody_killable", oom.extras.nobody_killable),
	EVIDENCE(FLAG, "panic", oom.extras.panicked),
	OOM_USAGE("cgroup_usage", is_of_cgroup),
	OOM_USAGE("machine_usage", is_of_machine),
	TASK(1),
	TASK(2),
	TASK(3),
	TASK(4),
	TASK(5),
	EVIDENCE(NUMBER, "task_count", oom.extras.task_count),
	{0},
};
_Static_assert(OOM_BIGGEST_TASKS == 5, "each task has its fields");

static const struct field killed[] = {
	EVIDENCE(NAME, "signal", killed.signal, name_of_signal),
	IDENTITY("evidence.sender", killed.sender),
	EVIDENCE(FLAG, "by_parent", killed.by_parent),
	EVIDENCE(FLAG, "after_sigterm", killed.after_sigterm),
	EVIDENCE(NUMBER, "exit_code", killed.ending.exit_code, IF(killed.ending.exited)),
	EVIDENCE(NUMBER, "resident_bytes", killed.resident, ALWAYS, .when = knows_resident),
	EVIDENCE(NUMBER, "limit_bytes", killed.cgroup_limit),
	EVIDENCE(TEXT, "grounds", killed.grounds),
	EVIDENCE(NUMBER, "processes", killed.logged.processes),
	EVIDENCE(NUMBER, "swap_used_bytes", killed.logged.swap_used),
	EVIDENCE(NUMBER, "swap_bytes", killed.logged.swap_total),
	EVIDENCE(TEXT, "pressed_cgroup", killed.logged.pressed_cgroup),
	{0},
};

static const struct field thrashing[] = {
	EVIDENCE(NUMBER, "major_faults_per_second", thrashing.major_faults_per_second, ALWAYS),
	EVIDENCE(NUMBER, "stalled_percent", thrashing.stalled_percent, ALWAYS),
	EVIDENCE(NUMBER, "watched_ns", thrashing.watched_ns),
	EVIDENCE(NUMBER, "resident_bytes", thrashing.resident, ALWAYS),
	EVIDENCE(FLAG, "throttled", thrashing.is_throttled),
	EVIDENCE(NUMBER, "used_bytes", thrashing.charged),
	EVIDENCE(NUMBER, "limit_bytes", thrashing.limit),
	EVIDENCE(TEXT, "limit_cgroup", thrashing.limit_cgroup),
	USAGE("cgroup_usage", thrashing.usage),
	{0},
};

static const struct field gpu[] = {
	EVIDENCE(STRING, "vendor", gpu.vendor),
	EVIDENCE(NUMBER, "xid", gpu.event.xid, IF(gpu.has_xid)),
	EVIDENCE(FLAG, "nvswitch", gpu.nvswitch),
	EVIDENCE(TEXT, "pci", gpu.event.pci),
	EVIDENCE(TEXT, "uuid", gpu.uuid),
	EVIDENCE(ADDRESS, "address", gpu.event.address, IF(gpu.event.has_address)),
	EVIDENCE(TEXT, "fault_type", gpu.event.fault_type),
	EVIDENCE(TEXT, "access_type", gpu.event.access_type),
	EVIDENCE(TEXT, "engine", gpu.event.engine),
	EVIDENCE(TEXT, "detail", gpu.event.detail),
	EVIDENCE(NAME, "uvm_reason", gpu.event.uvm_reason, uvm_reason_name),
	EVIDENCE(ADDRESS, "range.address", gpu.range_start, IF(gpu.range_end)),
	EVIDENCE(LENGTH, "range.bytes", gpu.range_end),
	EVIDENCE(NAME, "range.memory", gpu.memory, gpu_memory_name, IF(gpu.range_end)),
	EVIDENCE(FLAG, "bystander", gpu.bystander),
	EVIDENCE(FLAG, "many_processes", gpu.crowd),
	EVIDENCE(FLAG, "card_suspect", gpu.card_suspect),
	EVIDENCE(NUMBER, "unrelated_programs", gpu.unrelated_programs, .when = has_suspect_card),
	EVIDENCE(TEXT, "raw", gpu.event.raw),
	{0},
};

static const struct field summary_words[] = {
	FIELD(DATE, "time", wall_ns),
	FIELD(TEXT, "reading", words.reading),
	FIELD(TEXT, "advice", words.advice),
	FIELD(TEXT, "missing", words.missing),
	{0},
};

static const struct field summary[] = {
	FIELD(NAME, "signal", summary.ending.signal, name_of_signal),
	FIELD(NUMBER, "exit_code", summary.ending.exit_code, IF(summary.ending.exited)),
	FIELD(NUMBER, "peak_virtual_bytes", summary.totals.peak_virtual, ALWAYS),
	FIELD(NUMBER, "peak_rss_bytes", summary.totals.peak_resident, ALWAYS),
	FIELD(NUMBER, "peak_mappings", summary.totals.peak_mappings, ALWAYS),
	FIELD(NUMBER, "minor_faults", summary.totals.minor_faults, ALWAYS),
	FIELD(NUMBER, "major_faults", summary.totals.major_faults, ALWAYS),
	FIELD(NUMBER, "mapping_calls", summary.totals.calls, ALWAYS),
	FIELD(NUMBER, "managed_cpu_faults", summary.totals.managed[MANAGED_CPU_FAULT]),
	FIELD(NUMBER, "managed_gpu_faults", summary.totals.managed[MANAGED_GPU_FAULT]),
	FIELD(NUMBER, "managed_evictions", summary.totals.managed[MANAGED_EVICTION]),
	{0},
};

static const struct field deeds[] = {
	DEED("mapped", DEED_MAPPED),
	DEED("freed", DEED_FREED),
	DEED("remapped", DEED_REMAPPED),
	DEED("protected", DEED_PROTECTED),
	EVIDENCE(FLAG, "mapped_before_trace", deeds[DEED_MAPPED].before_trace),
	EVIDENCE(FLAG, "remapped_before_trace", deeds[DEED_REMAPPED].before_trace),
	{0},
};

static const struct field filling[] = {
	FILLER(1),
	FILLER(2),
	FILLER(3),
	FILLER(4),
	FILLER(5),
	EVIDENCE(NAME, "passed_over", filling.passed_over, sparing_name),
	EVIDENCE(NAME, "mechanism", filling.mechanism, mechanism_name),
	EVIDENCE(NUMBER, "mechanism_bytes", filling.mechanism_bytes),
	EVIDENCE(TEXT, "card.uuid", card.uuid),
	EVIDENCE(TEXT, "card.pci", card.pci),
	EVIDENCE(FLAG, "card.inferred", card.inferred),
	EVIDENCE(NUMBER, "card.bytes", card.size),
	EVIDENCE(NUMBER, "card.used_bytes", card.used, IF(card.size)),
	EVIDENCE(NUMBER, "card.other_holders_bytes", card.others),
	EVIDENCE(NUMBER, "card.cached_bytes", card.cached),
	EVIDENCE(NUMBER, "card.unaccounted_bytes", card.unaccounted, IF(card.size)),
	{0},
};
_Static_assert(FILLERS == 5, "each filler has its fields");

static const struct field heap[] = {
	FIELD(NUMBER, "growth.start_bytes", growth.start, ALWAYS, .when = has_growth),
	FIELD(NUMBER, "growth.end_bytes", growth.end),
	FIELD(NUMBER, "growth.bytes_per_second", growth.per_second, ALWAYS, .when = has_growth),
	FIELD(NUMBER, "growth.duration_ns", growth.duration_ns),
	FIELD(FLAG, "growth.levelled", growth.levelled),
	FIELD(SECONDS, "growth.seconds_to_limit", growth.time_left_ns, IF(growth.has_time_left)),
	FIELD(NAME, "growth.limit", growth.limit, cause_name),
	FIELD(NUMBER, "keepers_total.bytes", keepers.sites.total_bytes),
	FIELD(NUMBER, "keepers_total.samples", keepers.samples, ALWAYS, .when = has_keepers),
	FIELD(NUMBER, "keepers_total.freed_bytes", keepers.freed_bytes),
	FIELD(NUMBER, "keepers_total.freed_samples", keepers.freed_samples),
	CENSUS(1),
	CENSUS(2),
	CENSUS(3),
	CENSUS(4),
	CENSUS(5),
	CENSUS(6),
	CENSUS(7),
	CENSUS(8),
	CENSUS(9),
	CENSUS(10),
	FIELD(NUMBER, "census_total.bytes", census.total_bytes),
	FIELD(NUMBER, "census_total.age_ns", census.age_ns),
	FIELD(FLAG, "census_total.estimated", census.estimated),
	{0},
};
_Static_assert(CENSUS_TYPES == 10, "each type has its fields");

/* The scalars beside the lists of sites, samples and ranges. */
static const struct field pictures[] = {
	FIELD(NUMBER, "sites_total.bytes", sites.total_bytes, .when = has_sites),
	FIELD(NUMBER, "sites_total.mappings", sites.total_mappings, .when = has_sites),
	FIELD(FLAG, "rationed", rationed),
	FIELD(NAME, "history.measure", history.measure, measure_name, ALWAYS, .when = has_history),
	FIELD(NUMBER, "history.limit", history.limit, .when = has_history),
	FIELD(FLAG, "history.estimated", history.estimated, .when = has_history),
	FIELD(NAME, "layout.space", layout.on_gpu, space_name, ALWAYS, .when = has_layout),
	FIELD(ADDRESS, "layout.start", layout.start, ALWAYS, .when = has_layout),
	FIELD(ADDRESS, "layout.end", layout.end, ALWAYS, .when = has_layout),
	FIELD(ADDRESS, "layout.address", layout.address, IF(layout.has_address), .when = has_layout),
	FIELD(FLAG, "layout.partial", layout.partial, .when = has_layout),
	{0},
};

const struct field *field_table(enum kind kind, size_t index)
{
	static const struct field none[1];
	static const struct field *const evidence[KIND_OTHER + 1] = {
		[KIND_MAP_FAILED] = limit, [KIND_NEAR_LIMIT] = limit,
		[KIND_CRASH] = crash,	   [KIND_OOM_KILL] = oom_kill,
		[KIND_KILLED] = killed,	   [KIND_THRASHING] = thrashing,
		[KIND_GPU_FAULT] = gpu,	   [KIND_GPU_ERROR] = gpu,
		[KIND_SUMMARY] = summary,  [KIND_RUNTIME_LIMIT] = runtime_limit,
	};
	const struct field *const tables[FIELD_TABLES] = {kind == KIND_SUMMARY ? summary_words : verdict,
							  process,
							  evidence[kind] ?: none,
							  deeds,
							  filling,
							  heap,
							  pictures};

	return tables[index];
}
