/* Every watcher, in the order in which they hear of an event. */
#pragma once

#include "user/engine/watcher.h"

/*
 * A history is sampled before its space changes. A death is judged once its process's failures have been
 * counted and the GPU error behind it has been found, and its summary follows it. Gauges and vitals read
 * judged cgroups.
 */
/* clang-format off */
#define WATCHERS(EACH) \
	EACH(runtimes) EACH(history) EACH(spaces) EACH(growth) EACH(go_profiles) EACH(last_writers) \
	EACH(failures) EACH(limits) EACH(machine) EACH(thrashing) EACH(gpu_calls) EACH(gpu_memory) \
	EACH(gpu_errors) EACH(throws) EACH(last_words) EACH(runtime_limits) EACH(oom_kills) EACH(missed_kills) \
	EACH(deaths) EACH(census) EACH(summaries) EACH(gauges) EACH(vitals)
/* clang-format on */

#define DECLARE_WATCHER(name) extern const struct watcher name##_watcher;

WATCHERS(DECLARE_WATCHER)
