/*
 * Catches the stack of a thread that throws an OutOfMemoryError, with hardware breakpoints.
 *
 * The JVM calls one function for every error of the heap or of metaspace. One for direct buffers is thrown
 * by Java code, like any exception. But that code first asks for a collection and then waits half a second,
 * which is time enough to set a breakpoint for that one thread's next exception.
 */
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/proc.h"
#include "user/model/kernel/jvm.h"
#include "user/model/runtime/risk.h"
#include "user/symbols/runtime/routine_names.h"

#define DESCRIPTORS_CAP 8192
#define THREADS_CAP 1024 /* of those that a JVM has already */
#define SUSPECTS_CAP 16
#define SUSPECT_LIFETIME (60 * SECOND)
#define MOST_ATTEMPTS 4
#define INNERMOST_FRAMES 8

#define RESERVES_BUFFER "java.nio.Bits.reserveMemory"
#define MAKES_ERROR "java.lang.OutOfMemoryError.<init>"

struct jvm {
	uint32_t host_pid;
	bool is_armed; /* or was refused */
	struct risk risk;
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
	struct jvm *jvms;
	size_t descriptors;
};

static const struct jvm_addresses *addresses_of(const struct process *process)
{
	const struct runtime_use *use = process->runtime;

	return use && use->build.recognition == RUNTIME_KNOWN && use->build.layout.runtime == RUNTIME_JVM
		       ? (const void *)use->build.layout.words
		       : NULL;
}

static struct jvm *find_jvm(const struct throws *state, const struct process *process)
{
	struct jvm *jvm;

	HASH_FIND(hh, state->jvms, &process->host_pid, sizeof(uint32_t), jvm);
	return jvm;
}

/* Most descriptors are left for the files that stacks need. */
static int set_breakpoint(const struct watch *watch, const struct breakpoint *breakpoint)
{
	struct throws *state = watch->state;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) ||
	    state->descriptors >= smaller(limit.rlim_cur / 4, DESCRIPTORS_CAP))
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

static void remove_inherited(struct throws *state, struct jvm *jvm)
{
	while (jvm->count)
		remove_breakpoint(state, jvm->descriptors[--jvm->count]);
}

static void disarm(struct throws *state, struct jvm *jvm)
{
	remove_inherited(state, jvm);
	for (size_t i = 0; i < SUSPECTS_CAP; i++)
		clear_suspect(state, &jvm->suspects[i]);
	jvm->is_armed = false;
}

static void forget(struct throws *state, struct jvm *jvm)
{
	if (!jvm)
		return;
	disarm(state, jvm);
	/* NOLINTNEXTLINE(clang-analyzer-*): it lets the first entry have one before it */
	HASH_DEL(state->jvms, jvm);
	free(jvm->descriptors);
	free(jvm);
}

/* False at a refusal that the next thread would meet too. */
static bool arm_thread(const struct watch *watch, struct jvm *jvm, uint32_t tid, uint64_t address)
{
	int descriptor = set_breakpoint(watch, &(struct breakpoint){tid, address, .is_inherited = true});

	if (descriptor < 0)
		return descriptor == -ESRCH;
	jvm->descriptors = must_grow(jvm->descriptors, jvm->count, sizeof(int));
	jvm->descriptors[jvm->count++] = descriptor;
	return true;
}

/* Returns whether there is no use in trying again. */
static bool arm_threads(const struct watch *watch, const struct process *process, struct jvm *jvm)
{
	const struct jvm_addresses *at = addresses_of(process);
	uint64_t base = process->runtime->base;
	uint32_t tids[THREADS_CAP], later[THREADS_CAP];
	size_t count = proc_list_threads(process->proc_id, tids, THREADS_CAP);

	for (size_t i = 0; i < count; i++)
		if ((at->report_out_of_memory &&
		     !arm_thread(watch, jvm, tids[i], base + at->report_out_of_memory)) ||
		    (at->collect && !arm_thread(watch, jvm, tids[i], base + at->collect)))
			return true;

	/* The list is in the order of starting. Nothing tells whether a new thread has inherited them. */
	size_t later_count = proc_list_threads(process->proc_id, later, THREADS_CAP);

	return !count || !later_count || later[later_count - 1] == tids[count - 1];
}

static void arm(const struct watch *watch, const struct process *process, struct jvm *jvm)
{
	jvm->is_armed = true;
	for (int attempt = 1; !arm_threads(watch, process, jvm) && attempt < MOST_ATTEMPTS; attempt++)
		remove_inherited(watch->state, jvm);
}

/* /proc must have memtrace's own ids, as the kernel is given those. */
static bool is_wanted(const struct watch *watch, const struct process *process)
{
	enum detail detail = watch->settings->probes.detail;

	return addresses_of(process) && !process->exited_ns && detail != DETAIL_LIGHT &&
	       !watch->settings->no_watchpoints && process->proc_id &&
	       process->proc_id == process->identity.pid &&
	       (detail == DETAIL_FULL || heap_is_half_full(&process->runtime->reading));
}

/* 0 if it has gone. */
static uint64_t cpu_time_of(const struct process *process)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid((pid_t)process->identity.pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return time.tv_sec * SECOND + time.tv_nsec;
}

static void tend(const struct watch *watch, const struct process *process, uint64_t now)
{
	struct throws *state = watch->state;
	struct jvm *jvm = find_jvm(state, process);

	if (!jvm) {
		jvm = must_calloc(1, sizeof(*jvm));
		jvm->host_pid = process->host_pid;
		HASH_ADD(hh, state->jvms, host_pid, sizeof(uint32_t), jvm);
	}
	if (risk_wants_cpu_time(&jvm->risk, now))
		risk_note_cpu_time(&jvm->risk, cpu_time_of(process), now);
	risk_note_reading(&jvm->risk, &process->runtime->reading, now);
	if (!risk_is_worth_watching(&jvm->risk, now))
		disarm(state, jvm);
	else if (!jvm->is_armed)
		arm(watch, process, jvm);
}

static void on_turn(const struct watch *watch, struct process *process, const void *data)
{
	for_each_runtime_user(process, watch->tracker)
		if (is_wanted(watch, process))
			tend(watch, process, monotonic_ns());
}

static void each_second(const struct watch *watch, struct process *process, const void *data)
{
	struct throws *state = watch->state;
	struct jvm *jvm, *next;

	HASH_ITER(hh, state->jvms, jvm, next) {
		for (size_t i = 0; i < SUSPECTS_CAP; i++)
			if (jvm->suspects[i].since_ns + SUSPECT_LIFETIME < monotonic_ns())
				clear_suspect(state, &jvm->suspects[i]);
		process = process_find(watch->tracker->processes, jvm->host_pid);
		if (!process || !is_wanted(watch, process))
			forget(state, jvm);
	}
}

static void on_program_ends(const struct watch *watch, struct process *process, const void *data)
{
	forget(watch->state, find_jvm(watch->state, process));
}

static bool is_inside(const struct event *event, const char *function)
{
	const struct walked_stack *walked =
		event->stack && event->stack->copy ? event->stack->copy->walked : NULL;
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
static struct suspect_thread *find_suspect(struct jvm *jvm, uint32_t tid)
{
	for (size_t i = 0; i < SUSPECTS_CAP; i++)
		if (jvm->suspects[i].tid == tid)
			return &jvm->suspects[i];
	return NULL;
}

static void on_collection(const struct watch *watch, const struct process *process, const struct event *event)
{
	struct jvm *jvm = find_jvm(watch->state, process);
	struct suspect_thread *place = jvm && !find_suspect(jvm, event->tid) ? find_suspect(jvm, 0) : NULL;

	if (!place || !is_inside(event, RESERVES_BUFFER))
		return;

	uint64_t address = process->runtime->base + addresses_of(process)->fill_in_stack_trace;
	int descriptor =
		set_breakpoint(watch, &(struct breakpoint){event->tid, address, .is_inherited = false});

	if (descriptor >= 0)
		*place = (struct suspect_thread){event->tid, descriptor, event->time_ns};
}

static void on_exception(struct throws *state, struct process *process, const struct throw_event *event)
{
	struct jvm *jvm = find_jvm(state, process);
	bool is_reserving = is_inside(&event->header, RESERVES_BUFFER);

	/* Its wait has only been interrupted. */
	if (is_reserving && !is_inside(&event->header, MAKES_ERROR))
		return;
	if (is_reserving)
		process_note_throw(process, POOL_DIRECT_MEMORY, &event->header, event->message);
	if (jvm)
		clear_suspect(state, find_suspect(jvm, event->header.tid));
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

	while (state->jvms)
		forget(state, state->jvms);
}

const struct watcher throws_watcher = {{[EVENT_THROW] = on_throw,
					[EVENT_PROGRAM_ENDS] = on_program_ends,
					[EVENT_TURN] = on_turn,
					[EVENT_SECOND] = each_second},
				       sizeof(struct throws),
				       release};
