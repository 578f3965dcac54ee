/* Keeps the model of each address space: who mapped what, and who touched it. */
#include "user/engine/watchers/watchers.h"
#include "user/model/space/calls.h"

static void on_call(const struct watch *watch, struct process *process, const void *data)
{
	const struct call_event *event = data;
	struct origin *origin = origin_new(&event->header);

	if (!event->request.error)
		space_apply_call(process->space, event, origin);
	origin_unref(origin);
	if (watch->settings->events)
		publish_call(watch->publisher, process, event);
}

static void on_touch(const struct watch *watch, struct process *process, const void *data)
{
	const struct touch_event *event = data;
	struct origin *origin = origin_new(&event->header);

	origin->touched_bytes = event->bytes;
	origin->touch_kind = event->kind;
	space_touch(process->space, event->address, origin);
	origin_unref(origin);
}

static void on_signal(const struct watch *watch, struct process *process, const void *data)
{
	const struct signal_event *event = data;

	if (event->around.known)
		space_grow_stack(process->space, &event->around.stack);
}

const struct watcher spaces_watcher = {
	.on = {[EVENT_CALL] = on_call, [EVENT_TOUCH] = on_touch, [EVENT_SIGNAL] = on_signal}};
