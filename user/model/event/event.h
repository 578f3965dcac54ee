/*
 * What the engine hears of, from the probes and from the kernel log. Each kind has a struct that begins with
 * `struct event`. What an event points to is borrowed, and lasts only while the event is handled.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "user/model/kernel/areas.h"
#include "user/model/kernel/tasks.h"
#include "user/model/kernel/usage.h"

enum event_kind {
	/* Of one traced process. */
	EVENT_ARRIVAL,
	EVENT_MAPPING,
	EVENT_CALL,
	EVENT_FAILURE,
	EVENT_TOUCH,
	EVENT_NEAR_LIMIT,
	EVENT_DETAIL,
	EVENT_SIGNAL,
	EVENT_RESUME,
	EVENT_RECLAIM,
	EVENT_EXIT,
	EVENT_GPU_CALL,
	EVENT_GPU_MAPPING,
	/* Of one traced process, but sent while another may be running. */
	EVENT_KILL,
	EVENT_OOM_KILL,
	EVENT_GPU_FAULT,
	/* Their process may be unknown, or none. */
	EVENT_LEVELS,
	EVENT_CGROUP,
	EVENT_XID,
	EVENT_GPU_REPORT,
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

/* `event` points to the struct of its kind. */
typedef void event_handler(const struct event *event, void *context);

struct arrival_event {
	struct event header;
	struct task_ids task;
	struct program_image image;
	enum arrival arrival;
	uint64_t gpu_devices; /* GPU_DEVICE_*, for a process that was running already */
	uint32_t forker_host_pid;
	uint32_t parent_host_pid;
	uint32_t mappings;
	uint32_t uid;
	uint32_t mount_namespace;
	const char *cgroup;
};

struct mapping_event {
	struct event header;
	struct area area;
	/* The rest only with AREA_PATHS. */
	uint64_t file_offset;
	uint64_t device;
	uint64_t inode;
	uint64_t file_size;
	const char *path; /* from the process's root */
	const char *device_path; /* from the root of its filesystem; NULL if that is too long */
};

struct call_event {
	struct event header;
	struct call_request request;
	uint32_t vm_flags; /* of the mapping that mremap or shmat made */
	uint32_t mappings; /* how many the process has now */
	char name[FILE_NAME_SIZE];
};

struct failure_event {
	struct event header;
	struct call_request request;
	struct usage usage;
	struct survey range; /* the addresses that the call named */
	struct survey window; /* where the kernel looked for room */
	struct area area; /* brk: the next mapping; otherwise the one at the address */
	uint64_t signature;
	uint64_t ordinal; /* among the failures with this signature */
	uint64_t heap_and_data; /* what brk holds against RLIMIT_DATA */
	uint64_t committed;
	uint64_t peak_virtual; /* 0 unless other threads can have unmapped something since the refusal */
	bool may_lock; /* has CAP_IPC_LOCK */
	bool locks_future; /* after mlockall(MCL_FUTURE) */
	bool huge_file;
	bool has_fallback; /* the C library has another way to get the memory */
};

/* A sampled page fault, standing for `bytes` of newly resident memory. */
struct touch_event {
	struct event header;
	uint64_t address;
	uint64_t bytes;
};

struct near_limit_event {
	struct event header;
	struct usage usage;
	enum own_limit limit;
	uint32_t grown; /* the level's latest rise; 0 if none was seen */
	uint64_t grown_ns; /* how long that took */
};

/* With --detail auto: the process has been switched. */
struct detail_event {
	struct event header;
	bool full;
};

struct signal_event {
	struct event header;
	struct trouble trouble; /* of this thread, or else of the process */
	struct surroundings around;
	uint8_t instruction[16]; /* when the processor gave no address */
	uint64_t address;
	uint64_t sp;
	uint64_t error_code;
	int code; /* si_code */
	int number;
	unsigned trap;
	bool handled;
	bool on_alternate_stack;
	bool holds_map_failed; /* a register has MAP_FAILED in it */
	bool sent_by_other; /* came from another process */
	bool handler_switches_stack; /* SA_ONSTACK */
};

/* EVENT_RESUME, that a signal handler returned, has only the header: `ip` is where to. */

/* A thread that takes major faults has had to reclaim memory itself. */
struct reclaim_event {
	struct event header;
	uint64_t resident;
	uint64_t limit; /* of the cgroup that is full; 0 when it is the machine */
	uint32_t proc_tid;
	const char *limit_cgroup; /* NULL for the machine */
};

struct exit_event {
	struct event header;
	struct task_ids task;
	struct program_image image;
	struct process_totals totals;
	struct trouble trouble;
	uint64_t gpu_devices; /* GPU_DEVICE_*, unless the status is 0 */
	int status; /* as wait(2) gives it */
	uint32_t parent_host_pid;
};

/* SIGKILL or a crash signal from another process. The header names the target. */
struct kill_event {
	struct event header;
	struct task_ids sender;
	uint64_t resident;
	uint64_t cgroup_limit; /* the tightest over the target; 0 for none */
	int number;
};

/* The header names the victim, and has a stack only if that was the trigger. */
struct oom_kill_event {
	struct event header;
	struct task_ids victim;
	struct task_ids trigger;
	uint64_t limit;
	uint64_t anon;
	uint64_t file;
	uint64_t shmem;
	enum oom_scope constraint;
	bool inferred; /* from the cgroups' counters, for want of a kprobe */
	bool whole_group; /* memory.oom.group applies */
	bool bystander; /* killed for that alone */
	const char *limit_cgroup; /* NULL unless that is the constraint */
};

/* One process of a sweep. It follows the events of those of its cgroups that are new to the sweep. */
struct levels_event {
	struct event header;
	struct usage usage;
	uint64_t own; /* its anonymous and shared memory */
	bool moved; /* to another cgroup, which the ring is yet to tell */
	uint64_t cgroup_ids[LIMITED_ANCESTORS]; /* the nearest that have a limit; 0 for none */
};

/* A memory cgroup that has a limit: in a sweep, or when the process that the header names has grown in it. */
struct cgroup_event {
	struct event header;
	uint64_t id;
	uint64_t limit;
	uint64_t charged;
	uint64_t own;
	uint64_t own_anon;
	const char *path;
};
