/* Keeps the message that a process dies with, for those who judge its exit. */
#include "user/diagnose/runtime/runtime.h"
#include "user/engine/watchers/watchers.h"

static struct last_words *need_words(struct process *process)
{
	return process->last_words = process->last_words ?: must_calloc(1, sizeof(*process->last_words));
}

static void on_outcry(const struct watch *watch, struct process *process, const void *data)
{
	const struct event *event = data;
	struct last_words *words = need_words(process);

	stack_unref(words->stack);
	words->stack = some_stack(process, event);
	words->stack_ns = event->time_ns;
}

static void on_output(const struct watch *watch, struct process *process, const void *data)
{
	(void)read_last_words(data, process_runtime(process), process->gpu.devices, need_words(process));
}

const struct watcher last_words_watcher = {.on = {[EVENT_OUTCRY] = on_outcry, [EVENT_OUTPUT] = on_output}};
