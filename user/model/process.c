#include "user/model/process.h"

#include <signal.h>

#include "user/model/stack/known_files.h"

/* An exception takes a while to bring a framework down. */
#define GPU_SHORTAGE_TO_DEATH (10 * SECOND)

struct process *process_find(struct process *table, uint32_t host_pid)
{
	struct process *process;

	HASH_FIND(hh, table, &host_pid, sizeof(host_pid), process);
	return process;
}

struct process *process_add(struct process **table, uint32_t host_pid, bool tracked)
{
	struct process *process = must_calloc(1, sizeof(*process));

	process->host_pid = host_pid;
	process->identity.host_pid = host_pid;
	process->perf_map = -1;
	process->space = space_new(tracked);
	HASH_ADD(hh, *table, host_pid, sizeof(host_pid), process);
	return process;
}

void process_remove(struct process **table, struct process *process)
{
	HASH_DEL(*table, process);
	process_set_space(process, NULL);
	free(process->exe);
	free(process->cgroup);
	free(process);
}

void process_describe(struct process *process, const struct arrival_event *arrival)
{
	process->start_ns = arrival->task.start_ns;
	process->parent_host_pid = process->parent_host_pid ?: arrival->parent_host_pid;
	process->image_id = arrival->image_id ?: process->image_id;
	process->uid = arrival->uid;
	process->mount_namespace = arrival->mount_namespace ?: process->mount_namespace;
	process->proc_id = arrival->task.proc_id;
	identity_set_task(&process->identity, &arrival->task);
	process->identity.bits = arrival->bits ?: process->identity.bits;
	free(process->cgroup);
	process->identity.cgroup = process->cgroup = text_clean_copy(arrival->cgroup);
}

void process_set_exe(struct process *process, const char *untrusted)
{
	char *exe = text_clean_copy(untrusted);

	free(process->exe);
	process->identity.exe = process->exe = exe;
}

void process_set_space(struct process *process, struct space *space)
{
	folds_free(&process->folds);
	growth_release(&process->growth);
	heap_free(process->heap);
	process->heap = NULL;
	routines_release(&process->routines);
	if (process->runtime)
		stack_unref(process->runtime->thrown.stack);
	free(process->runtime);
	process->runtime = NULL;
	if (process->last_words)
		stack_unref(process->last_words->stack);
	free(process->last_words);
	process->last_words = NULL;
	for (size_t i = 0; i < process->fault_count; i++)
		fault_release(&process->faults[i]);
	free(process->faulted_file);
	process->faulted_file = NULL;
	free(process->faults);
	free(process->storms);
	process->gpu.shortage = process->doom = NULL;
	process->warned_ns = 0;
	memset(process->crossed_ns, 0, sizeof(process->crossed_ns));
	process->faults = NULL;
	process->storms = NULL;
	process->fault_count = process->storm_count = 0;
	space_unref(process->space);
	process->space = space;
}

/* Drops the oldest of the faults that are least likely to have led to a death. */
static void drop_fault(struct process *process)
{
	struct fault *faults = process->faults, *victim = faults;

	for (size_t i = 1; i < process->fault_count; i++)
		if (faults[i].state < victim->state)
			victim = &faults[i];
	fault_release(victim);
	process->fault_count--;
	memmove(victim, victim + 1, (faults + process->fault_count - victim) * sizeof(*victim));
}

void process_add_fault(struct process *process, const struct signal_event *signal, struct stack *stack)
{
	if (!process->faults)
		process->faults = must_calloc(FAULTS_CAP, sizeof(*process->faults));
	if (process->fault_count == FAULTS_CAP)
		drop_fault(process);
	fault_init(&process->faults[process->fault_count++], signal, stack, process->space,
		   process->faulted_file);
	process->faulted_file = NULL;
}

void process_reread_fault(struct process *process, const struct fault *misread)
{
	struct stack *stack = stack_from_ip(misread->signal.header.ip, process->space->code);

	process_add_fault(process, &misread->signal, stack);
	stack_unref(stack);
	process->faults[process->fault_count - 1].state = misread->state;
	process->faults[process->fault_count - 1].resumed_ip = misread->resumed_ip;
}

void process_inherit_ancestry(struct process *child, const struct process *parent)
{
	child->forebears[0] = parent->parent_host_pid;
	memcpy(child->forebears + 1, parent->forebears, sizeof(child->forebears) - sizeof(*child->forebears));
}

bool process_descends_from(const struct process *process, uint32_t host_pid)
{
	for (size_t i = 0; host_pid && i < KNOWN_ANCESTORS; i++)
		if (process->forebears[i] == host_pid)
			return true;
	return host_pid && process->parent_host_pid == host_pid;
}

void process_note_kill(struct process *process, const struct kill_event *kill)
{
	const struct kill_event *earlier = &process->kill;
	bool may_be_crashing = earlier->number && earlier->number != SIGTERM;

	if (earlier->number != SIGKILL && !(kill->number == SIGTERM && may_be_crashing))
		process->kill = *kill;
}

void process_note_throw(struct process *process, enum runtime_pool pool, const struct event *event,
			const char *message)
{
	struct runtime_throw *thrown = &process->runtime->thrown;

	stack_unref(thrown->stack);
	thrown->stack = stack_ref(event->stack) ?: stack_from_ip(event->ip, process->space->code);
	thrown->pool = pool;
	text_clean(thrown->message, sizeof(thrown->message), message,
		   sizeof(((struct throw_figures *)NULL)->message));
}

void process_resume(struct process *process, const struct event *resume)
{
	for (size_t i = process->fault_count; i--;) {
		struct fault *fault = &process->faults[i];

		if (fault->signal.header.host_tid != resume->host_tid || fault->state != FAULT_OPEN)
			continue;
		fault->resumed_ip = resume->ip;
		fault->state = resume->ip == fault->signal.header.ip ? FAULT_RETRIED : FAULT_REDIRECTED;
		return;
	}
}

bool process_model_is_whole(const struct process *process)
{
	const struct space *space = process->space;
	bool never_listed =
		(space->tracked_late && process->found_running) || (space->has_gaps && !space->listed_ns);

	return space->tracked && process->start_ns && !process->needs_listing && !never_listed;
}

struct storm *process_find_storm(const struct process *process, uint64_t signature)
{
	for (size_t i = 0; i < process->storm_count; i++)
		if (process->storms[i].signature == signature)
			return &process->storms[i];
	return NULL;
}

enum runtime process_runtime(const struct process *process)
{
	return process->runtime ? process->runtime->build.layout.runtime
				: runtime_of_file(process->exe ?: "");
}

struct fold *process_runtime_limit(const struct process *process, enum cause cause)
{
	struct fold *latest = NULL;

	for (struct fold *fold = process->folds; fold; fold = fold->next)
		if (fold->finding.kind == KIND_RUNTIME_LIMIT &&
		    (cause == CAUSE_UNKNOWN || fold->finding.cause == cause) &&
		    (!latest || fold->latest_ns > latest->latest_ns))
			latest = fold;
	return latest;
}

struct fold *process_gpu_shortage(const struct process *process, uint64_t time_ns)
{
	const struct gpu_use *use = &process->gpu;

	return !use->recovered && time_ns <= use->shortage_ns + GPU_SHORTAGE_TO_DEATH ? use->shortage : NULL;
}
