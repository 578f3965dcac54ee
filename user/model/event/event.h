/*
 * What the engine hears of, from the probes and from the kernel log. Each kind has a struct that begins with
 * `struct event`. What an event points to is borrowed, and lasts only while the event is handled.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "user/model/kernel/output.h"
#include "user/model/kernel/runtimes.h"
#include "user/model/kernel/tasks.h"

enum event_kind {
	/* Of one traced process. */
	EVENT_ARRIVAL,
	EVENT_MAPPING,
	EVENT_CALL,
	EVENT_FAILURE,
	EVENT_TOUCH,
	EVENT_WRITE,
	EVENT_THREAD, /* has begun; it has no struct of its own */
	EVENT_NEAR_LIMIT,
	EVENT_DETAIL,
	EVENT_SIGNAL,
	EVENT_RESUME, /* a signal handler returned to `ip`; it has no struct of its own */
	EVENT_RECLAIM,
	EVENT_EXIT,
	EVENT_GPU_CALL,
	EVENT_GPU_MAPPING,
	EVENT_THROW,
	EVENT_OUTCRY, /* it has no struct of its own */
	/* Of one traced process, but with no count of its losses. All but the first two can be sent while
	 * another runs. */
	EVENT_PART,
	EVENT_OUTPUT,
	EVENT_KILL,
	EVENT_OOM_KILL,
	EVENT_GPU_FAULT,
	/* Their process may be unknown, or none. */
	EVENT_LEVELS,
	EVENT_CGROUP,
	EVENT_XID,
	EVENT_GPU_REPORT,
	EVENT_MISSED_OOM,
	/* The engine's own, which have no struct but `struct event`, unless watcher.h gives one. */
	EVENT_TRACE_BEGINS,
	EVENT_PROGRAM_ENDS, /* by an exit or an exec, seen or lost */
	EVENT_TURN, /* of the loop, after the ring has been read */
	EVENT_SECOND,
	EVENT_SWEEP_BEGINS,
	EVENT_SWEEP_ENDS,
	EVENT_HOLDERS_ASKED, /* SIGUSR1 */
	EVENT_VITALS_DUE,
	EVENT_TRACE_ENDS,
	EVENT_KINDS,
};

struct event {
	enum event_kind kind;
	uint16_t lost; /* records of this process dropped so far; wraps */
	uint32_t host_pid;
	uint32_t host_tid;
	uint32_t tid; /* as memtrace sees it; 0 outside its pid namespace */
	uint64_t time_ns;
	/* Where in the program it came from, if the kind says. */
	uint64_t site; /* a cheap hash of the call stack */
	uint64_t ip; /* 0 for a routine call, which has no use for it */
	struct stack *stack; /* NULL when none was copied */
	char thread[COMM_SIZE]; /* untrusted bytes, like every name and path below */
};

/* What a program's segments take once they are loaded. All zero if that is unknown. */
struct program_size {
	uint64_t bytes;
	uint64_t writable;
};

/* `event` points to the struct of its kind. */
typedef void event_handler(const struct event *event, void *context);

/* clang-format off */
/* The header, the figures that user/model/kernel/ has for that kind, and any further members. */
#define EVENT_STRUCT(name, ...) struct name##_event { struct event header; struct name##_figures; __VA_ARGS__ }

EVENT_STRUCT(arrival, const char *cgroup;);
/* Its paths are from the process's root, and from that of its filesystem. Either can be NULL. */
EVENT_STRUCT(mapping, const char *path; const char *device_path;);
EVENT_STRUCT(call);
/* Its path is of the file or the cgroup among its obstacles, or NULL. The watcher adds the size of a program. */
EVENT_STRUCT(failure, const char *path; struct program_size program;);
EVENT_STRUCT(touch);
EVENT_STRUCT(write, const uint64_t *surroundings;);
EVENT_STRUCT(near_limit);
EVENT_STRUCT(detail);
EVENT_STRUCT(signal);
EVENT_STRUCT(exit);
EVENT_STRUCT(kill);
EVENT_STRUCT(levels);
EVENT_STRUCT(cgroup, const char *path;);
EVENT_STRUCT(gpu_mapping);
EVENT_STRUCT(gpu_fault);
EVENT_STRUCT(throw);
EVENT_STRUCT(output);
EVENT_STRUCT(part, const void *bytes;);
/* These two have no cgroup if the limit is not one's. */
EVENT_STRUCT(reclaim, const char *limit_cgroup;);
EVENT_STRUCT(oom_kill, const char *limit_cgroup;);
/* clang-format on */
