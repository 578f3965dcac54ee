#include "user/engine/watchers/watchers.h"
#include "user/symbols/runtime/live.h"

static void on_turn(const struct watch *watch, struct process *process, const void *data)
{
	for (process = watch->tracker->processes; process; process = process->hh.next)
		if (process->runtime && process->runtime->build.recognition == RUNTIME_KNOWN &&
		    !process->exited_ns)
			(void)runtime_read(process, &process->runtime->reading);
}

const struct watcher runtime_limits_watcher = {.on = {[EVENT_TURN] = on_turn}};
