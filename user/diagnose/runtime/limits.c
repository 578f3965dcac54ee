/* The limits that a runtime sets itself. */
#include "user/diagnose/runtime/runtime.h"

/* The heap must fall this far below the threshold before it can cross that again. */
#define REARM_PERCENT 15

/* A cache of soft references fills the heap again and again, and is none the worse. */
#define REARM_INTERVAL (86400 * SECOND)

/* The rate is taken over at least this much of the heap. */
#define MARK_PERCENT 20

/* A JVM needs the rest for its classes, code, threads and collector. */
#define NEARLY_FILLS_PERCENT 80

static struct runtime_setting setting_of(enum runtime runtime, enum runtime_pool pool, const char *unusual)
{
	static const char *const names[RUNTIME_COUNT][POOLS] = {
		[RUNTIME_JVM] = {"-Xmx", "-XX:MaxDirectMemorySize", "-XX:MaxMetaspaceSize", "-Xss"},
		[RUNTIME_V8] = {"--max-old-space-size", [POOL_STACK] = "--stack-size"},
		[RUNTIME_GO] = {[POOL_STACK] = "debug.SetMaxStack"},
	};
	struct runtime_setting setting = {.runtime = runtime};

	set_text(setting.name, "%s", unusual ?: names[runtime][pool] ?: "");
	return setting;
}

static const struct runtime_reading *reading_of(const struct process *process, enum runtime runtime)
{
	static const struct runtime_reading unread;

	return process->runtime && process_runtime(process) == runtime ? &process->runtime->reading : &unread;
}

bool diagnose_runtime_limit(const struct process *process, const struct runtime_refusal *refusal,
			    struct finding *finding)
{
	const struct runtime_reading *reading = reading_of(process, refusal->runtime);
	enum runtime_pool pool = refusal->pool == POOLS ? POOL_HEAP : refusal->pool;

	/* An error that cannot even be printed is of the heap or of metaspace. */
	if (refusal->pool == POOLS && reading->limits[POOL_METASPACE])
		return false;
	finding->kind = KIND_RUNTIME_LIMIT;
	finding->cause = cause_of_pool(pool);
	finding->severity = SEVERITY_WARNING;
	finding->certain = refusal->pool != POOLS;
	finding->limit = (struct limit_evidence){
		.limit = refusal->limit
				 ?: refusal->setting ? 0
						     : reading->limits[pool],
		.setting = setting_of(refusal->runtime, pool, refusal->setting),
	};
	return true;
}

static void foresee(const struct runtime_use *use, struct finding *finding)
{
	const struct runtime_reading *reading = &use->reading;
	uint64_t grown = use->watch.mark_ns ? subtract_capped(reading->heap_kept, use->watch.mark_bytes) : 0;

	finding->kind = KIND_NEAR_LIMIT;
	finding->cause = CAUSE_RUNTIME_HEAP;
	finding->severity = SEVERITY_WARNING;
	finding->certain = true;
	finding->limit = (struct limit_evidence){
		.has_amounts = true,
		.used = reading->heap_kept,
		.limit = reading->limits[POOL_HEAP] ?: reading->heap_room,
		.heap_room = reading->heap_room,
		.setting = setting_of(use->build.layout.runtime, POOL_HEAP, NULL),
		.has_time_left = grown,
	};
	if (grown)
		finding->limit.time_left_ns =
			(unsigned __int128)subtract_capped(reading->heap_room, reading->heap_kept) *
			subtract_capped(finding->time_ns, use->watch.mark_ns) / grown;
}

bool diagnose_runtime_heap(struct runtime_use *use, unsigned warn_percent, struct finding *finding)
{
	struct runtime_watch *watch = &use->watch;
	unsigned level = use->reading.heap_room ? percent(use->reading.heap_kept, use->reading.heap_room) : 0;

	if (!level)
		return false;
	if (level + MARK_PERCENT <= warn_percent) {
		watch->mark_bytes = use->reading.heap_kept;
		watch->mark_ns = finding->time_ns;
	}
	if (level + REARM_PERCENT <= warn_percent && finding->time_ns > watch->warned_ns + REARM_INTERVAL)
		watch->warned_ns = 0;
	if (level < warn_percent || watch->warned_ns)
		return false;
	watch->warned_ns = finding->time_ns;
	foresee(use, finding);
	return true;
}

struct runtime_setting heap_setting_against(const struct process *process, uint64_t limit, uint64_t resident)
{
	enum runtime runtime = process_runtime(process);
	const struct runtime_reading *reading = reading_of(process, runtime);
	struct runtime_setting setting = setting_of(runtime, POOL_HEAP, NULL);

	/* Node's own default can exceed a small container, and its buffers lie outside the heap. */
	if (!limit || resident < limit / 2 ||
	    reading->limits[POOL_HEAP] < limit / 100 * NEARLY_FILLS_PERCENT ||
	    (runtime == RUNTIME_V8 && reading->heap_kept < resident / 3))
		return (struct runtime_setting){0};
	setting.heap_limit = reading->limits[POOL_HEAP];
	return setting;
}
