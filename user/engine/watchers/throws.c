/*
 * Catches the stack of a thread that throws an OutOfMemoryError, with hardware breakpoints.
 *
 * The JVM calls one function for every error of the heap or of metaspace. One for direct buffers is thrown
 * by Java code, like any exception. But that code first asks for a collection and then waits half a second,
 * which is time enough to set a breakpoint for that one thread's next exception.
 */
#include <sys/resource.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/proc.h"
#include "user/model/kernel/jvm.h"
#include "user/symbols/runtime/routine_names.h"

#define DESCRIPTORS_CAP 8192
#define THREADS_CAP 1024 /* of those that a JVM has already */
#define SUSPECTS_CAP 16
#define SUSPECT_LIFETIME (60 * SECOND)
#define MOST_ATTEMPTS 4
#define INNERMOST_FRAMES 8

#define RESERVES_BUFFER "java.nio.Bits.reserveMemory"
#define MAKES_ERROR "java.lang.OutOfMemoryError.<init>"

struct armed {
	uint32_t host_pid;
	int *descriptors;
	size_t count;
	/* Threads that have found no room for a direct buffer. */
	struct suspect_thread {
		uint32_t tid; /* 0 if the place is free */
		int descriptor;
		uint64_t since_ns;
	} suspects[SUSPECTS_CAP];
	UT_hash_handle hh;
};

struct throws {
	struct armed *armed;
	size_t descriptors;
};

static const struct jvm_addresses *addresses_of(const struct process *process)
{
	const struct runtime_use *use = process->runtime;

	return use && use->build.recognition == RUNTIME_KNOWN && use->build.layout.runtime == RUNTIME_JVM
		       ? (const void *)use->build.layout.words
		       : NULL;
}

static struct armed *find_armed(const struct throws *state, const struct process *process)
{
	struct armed *armed;

	HASH_FIND(hh, state->armed, &process->host_pid, sizeof(uint32_t), armed);
	return armed;
}

/* Most descriptors are left for the files that stacks need. */
static int set_breakpoint(const struct watch *watch, const struct breakpoint *breakpoint)
{
	struct throws *state = watch->state;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || state->descriptors >= smaller(limit.rlim_cur / 4, DESCRIPTORS_CAP))
		return -EMFILE;

	int descriptor = probes_set_breakpoint(watch->probes, breakpoint);

	state->descriptors += descriptor >= 0;
	return descriptor;
}

static void remove_breakpoint(struct throws *state, int descriptor)
{
	(void)close(descriptor);
	state->descriptors--;
}

static void clear_suspect(struct throws *state, struct suspect_thread *suspect)
{
	if (suspect && suspect->tid) {
		remove_breakpoint(state, suspect->descriptor);
		suspect->tid = 0;
	}
}

static void remove_inherited(struct throws *state, struct armed *armed)
{
	while (armed->count)
		remove_breakpoint(state, armed->descriptors[--armed->count]);
}

static void disarm(struct throws *state, struct armed *armed)
{
	if (!armed)
		return;
	remove_inherited(state, armed);
	for (size_t i = 0; i < SUSPECTS_CAP; i++)
		clear_suspect(state, &armed->suspects[i]);
	/* NOLINTNEXTLINE(clang-analyzer-*): it lets the first entry have one before it */
	HASH_DEL(state->armed, armed);
	free(armed->descriptors);
	free(armed);
}

/* False at a refusal that the next thread would meet too. */
static bool arm_thread(const struct watch *watch, struct armed *armed, uint32_t tid, uint64_t address)
{
	int descriptor = set_breakpoint(watch, &(struct breakpoint){tid, address, .is_inherited = true});

	if (descriptor < 0)
		return descriptor == -ESRCH;
	armed->descriptors = must_grow(armed->descriptors, armed->count, sizeof(int));
	armed->descriptors[armed->count++] = descriptor;
	return true;
}

/* Returns whether there is no use in trying again. */
static bool arm_threads(const struct watch *watch, const struct process *process, struct armed *armed)
{
	const struct jvm_addresses *at = addresses_of(process);
	uint64_t base = process->runtime->base;
	uint32_t tids[THREADS_CAP], later[THREADS_CAP];
	size_t count = proc_list_threads(process->proc_id, tids, THREADS_CAP);

	for (size_t i = 0; i < count; i++)
		if ((at->report_out_of_memory && !arm_thread(watch, armed, tids[i], base + at->report_out_of_memory)) ||
		    (at->collect && !arm_thread(watch, armed, tids[i], base + at->collect)))
			return true;

	/* The list is in the order of starting. Nothing tells whether a new thread has inherited them. */
	size_t later_count = proc_list_threads(process->proc_id, later, THREADS_CAP);

	return !count || !later_count || later[later_count - 1] == tids[count - 1];
}

/* A process that was refused is not tried again. */
static void arm(const struct watch *watch, const struct process *process)
{
	struct throws *state = watch->state;
	struct armed *armed = must_calloc(1, sizeof(*armed));

	armed->host_pid = process->host_pid;
	HASH_ADD(hh, state->armed, host_pid, sizeof(uint32_t), armed);
	for (int attempt = 1; !arm_threads(watch, process, armed) && attempt < MOST_ATTEMPTS; attempt++)
		remove_inherited(state, armed);
}

/* /proc must have memtrace's own ids, as the kernel is given those. */
static bool is_wanted(const struct watch *watch, const struct process *process)
{
	enum detail detail = watch->settings->probes.detail;

	return addresses_of(process) && !process->exited_ns && detail != DETAIL_LIGHT && process->proc_id &&
	       process->proc_id == process->identity.pid &&
	       (detail == DETAIL_FULL || heap_is_half_full(&process->runtime->reading));
}

static void on_turn(const struct watch *watch, struct process *process, const void *data)
{
	for (process = watch->tracker->processes; process; process = process->hh.next)
		if (is_wanted(watch, process) && !find_armed(watch->state, process))
			arm(watch, process);
}

static void each_second(const struct watch *watch, struct process *process, const void *data)
{
	struct throws *state = watch->state;
	struct armed *armed, *next;

	HASH_ITER(hh, state->armed, armed, next) {
		for (size_t i = 0; i < SUSPECTS_CAP; i++)
			if (armed->suspects[i].since_ns + SUSPECT_LIFETIME < monotonic_ns())
				clear_suspect(state, &armed->suspects[i]);
		process = process_find(watch->tracker->processes, armed->host_pid);
		if (!process || !is_wanted(watch, process))
			disarm(state, armed);
	}
}

static void on_program_ends(const struct watch *watch, struct process *process, const void *data)
{
	disarm(watch->state, find_armed(watch->state, process));
}

static bool is_inside(const struct event *event, const char *function)
{
	const struct walked_stack *walked = event->stack && event->stack->copy ? event->stack->copy->walked : NULL;
	bool found = false;

	for (size_t i = 0; walked && i < smaller(walked->count, INNERMOST_FRAMES) && !found; i++) {
		struct frame_name name = routine_name_frame(&walked->frames[i]);

		found = name.function && strcmp(name.function, function) == 0;
		free(name.function);
		free(name.file);
	}
	return found;
}

/* With 0, a free place. */
static struct suspect_thread *find_suspect(struct armed *armed, uint32_t tid)
{
	for (size_t i = 0; i < SUSPECTS_CAP; i++)
		if (armed->suspects[i].tid == tid)
			return &armed->suspects[i];
	return NULL;
}

static void on_collection(const struct watch *watch, const struct process *process, const struct event *event)
{
	struct armed *armed = find_armed(watch->state, process);
	struct suspect_thread *place = armed && !find_suspect(armed, event->tid) ? find_suspect(armed, 0) : NULL;

	if (!place || !is_inside(event, RESERVES_BUFFER))
		return;

	uint64_t address = process->runtime->base + addresses_of(process)->fill_in_stack_trace;
	int descriptor = set_breakpoint(watch, &(struct breakpoint){event->tid, address, .is_inherited = false});

	if (descriptor >= 0)
		*place = (struct suspect_thread){event->tid, descriptor, event->time_ns};
}

static void on_exception(struct throws *state, struct process *process, const struct throw_event *event)
{
	struct armed *armed = find_armed(state, process);
	bool is_reserving = is_inside(&event->header, RESERVES_BUFFER);

	/* Its wait has only been interrupted. */
	if (is_reserving && !is_inside(&event->header, MAKES_ERROR))
		return;
	if (is_reserving)
		process_note_throw(process, POOL_DIRECT_MEMORY, &event->header, event->message);
	if (armed)
		clear_suspect(state, find_suspect(armed, event->header.tid));
}

/* Others, such as an array that is longer than any can be, are no limit's. */
static void on_report(struct process *process, const struct throw_event *event)
{
	static const struct {
		const char *start;
		enum runtime_pool pool;
	} messages[] = {
		{"Java heap space", POOL_HEAP},
		{"GC overhead limit exceeded", POOL_HEAP},
		{"Metaspace", POOL_METASPACE},
		{"Compressed class space", POOL_METASPACE},
	};

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++)
		if (strncmp(event->message, messages[i].start, strlen(messages[i].start)) == 0)
			process_note_throw(process, messages[i].pool, &event->header, event->message);
}

static void on_throw(const struct watch *watch, struct process *process, const void *data)
{
	const struct jvm_addresses *at = addresses_of(process);
	const struct throw_event *event = data;

	if (!at)
		return;
	if (event->breakpoint == at->report_out_of_memory)
		on_report(process, event);
	else if (event->breakpoint == at->collect)
		on_collection(watch, process, &event->header);
	else if (event->breakpoint == at->fill_in_stack_trace)
		on_exception(watch->state, process, event);
}

static void release(void *data)
{
	struct throws *state = data;

	while (state->armed)
		disarm(state, state->armed);
}

const struct watcher throws_watcher = {{[EVENT_THROW] = on_throw,
					[EVENT_PROGRAM_ENDS] = on_program_ends,
					[EVENT_TURN] = on_turn,
					[EVENT_SECOND] = each_second},
				       sizeof(struct throws),
				       release};
