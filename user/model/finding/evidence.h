/*
 * What each kind of finding rests on. The members that fields.c names are facts, which every output shows.
 * The others pass from a rule to its words, and a finding that was read back does not have them.
 */
#pragma once

#include "user/base/base.h"
#include "user/model/event/logged.h"
#include "user/model/gpu/cards.h"
#include "user/model/runtime/last_words.h"

#include <sys/wait.h>

enum access {
	ACCESS_UNKNOWN,
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_EXECUTE,
};

/* How a process ended. */
struct ending {
	int signal; /* 0 if none ended it */
	int exit_code;
	bool exited;
};

/* `status` is as wait(2) gives it. */
static inline struct ending ending_of(int status)
{
	return (struct ending){WIFSIGNALED(status) ? WTERMSIG(status) : 0, WEXITSTATUS(status),
			       !WIFSIGNALED(status)};
}

/* A `struct area` whose name is clean. */
struct named_area {
	uint64_t start;
	uint64_t end; /* 0 for none */
	uint64_t vm_flags;
	uint32_t traits;
	char name[2 * NAME_SIZE];
};

static inline struct named_area area_named(const struct area *area)
{
	struct named_area named = {area->start, area->end, area->vm_flags, .traits = area->traits};

	text_clean(named.name, sizeof(named.name), area->name, sizeof(area->name));
	return named;
}

/* The option that sets one of a runtime's limits or, with no runtime, the kernel's name for one of its own.
 */
struct runtime_setting {
	enum runtime runtime;
	char name[48];
	uint64_t heap_limit; /* its value, where the finding's own limit is a cgroup's */
};

/* What forbade a call for which there was room. */
enum policy {
	POLICY_NONE,
	POLICY_DENY_WRITE_EXECUTE,
	POLICY_NOEXEC_MOUNT,
	POLICY_SEALED,
	POLICY_SECCOMP,
	POLICY_LSM,
};

/* map_failed, near_limit and runtime_limit. */
struct limit_evidence {
	struct logged_refusal logged;
	struct call_request request; /* map_failed only */
	struct usage usage;
	struct obstacles obstacles; /* map_failed only */
	bool cannot_populate; /* mlock: the range is mapped, but has pages that cannot be read in */
	bool has_amounts;
	bool corrupt_size;
	uint64_t used; /* bytes, unless the limit is on mappings, tasks or segments */
	uint64_t limit;
	uint64_t requested;
	uint64_t below_zero; /* how far, if that looks like a negative number */
	bool has_gap;
	uint64_t largest_gap;
	uint64_t free; /* in all gaps */
	const char *gpu_status;
	uint64_t window_end; /* of where the call needed room */
	uint64_t hole; /* unmapped_range */
	struct named_area neighbour; /* heap_blocked, and mremap in place */
	unsigned overcommit_mode;
	enum policy policy;
	char file[PATH_SIZE]; /* that was to be mapped or run */
	bool counts_segments; /* shm_limit */
	bool has_order; /* kernel_memory */
	unsigned order; /* 2 to this power pages in one piece */
	const char *vendor; /* gpu_memory, from a saved log */
	bool has_time_left; /* near_limit, if it was seen to grow */
	uint64_t time_left_ns;
	char cgroup[PATH_SIZE]; /* cgroup_memory and pids_limit */
	struct cgroup_usage cgroup_usage;
	struct runtime_setting setting;
	uint64_t heap_room; /* runtime_heap: how much of the limit objects that live long may fill */
	char message[MESSAGE_SIZE]; /* runtime_limit */
};

/* What stands in for a probe's evidence when a crash is known from its line alone. */
struct logged_crash {
	char trap[48];
	bool present; /* there was a page, which did not allow the access */
	bool kernel_address;
	bool near_stack;
	bool signal_only; /* no line of a fault came with it */
	uint64_t bad_page;
	bool has_mapping_offset;
	uint64_t mapping_offset; /* of ip, where its offset in the file is unknown */
};

enum stack_kind {
	STACK_KIND_UNKNOWN,
	STACK_OF_MAIN_THREAD,
	STACK_OF_THREAD,
	STACK_OF_COROUTINE,
	STACK_OF_SIGNALS,
};

/* What kept a stack that grows on demand from growing. */
enum stack_limit {
	STACK_LIMIT_NONE,
	STACK_AT_RLIMIT_STACK,
	STACK_AT_RLIMIT_AS,
	STACK_AT_RLIMIT_MEMLOCK,
	STACK_AT_OVERCOMMIT,
	STACK_AT_NEIGHBOUR,
};

struct crash_evidence {
	struct logged_crash logged;
	uint64_t address;
	uint64_t ip;
	uint64_t error_code;
	uint64_t since_failure_ns; /* or since the GPU error behind it */
	struct surroundings around;
	struct named_area area; /* the mapping that the cause is about; for a released one, as it was */
	uint64_t stack_bytes;
	enum stack_kind stack_kind;
	enum stack_limit stack_limit;
	int code; /* si_code */
	int exec_error; /* with `in_exec`; 0 if unknown */
	bool in_exec; /* which failed when the old program was gone already */
	bool guard; /* the address is in one that MADV_GUARD_INSTALL made */
	uint64_t pointer; /* what the instruction used, when the processor gave no address */
	int signal; /* of the first fault; 0 for an exit */
	struct ending ending;
	const char *module; /* of the innermost frame */
	enum access access;
	uint32_t ignored_hints;
	char file[PATH_SIZE]; /* mapped at the address */
	char last_words[MESSAGE_SIZE];
	enum reason reason;
	bool has_address;
	bool has_ip;
	bool has_cause; /* and so `since_failure_ns` */
	bool has_error_code;
	bool through_handler;
	bool handler_switches_stack;
	bool raised; /* by the process itself, not by the processor */
	bool same_thread; /* as the failure behind it */
	bool has_pointer;
	bool misaligned;
	bool at_edge; /* right beside other memory, so an overrun of that is not ruled out */
};

struct oom_evidence {
	uint64_t limit;
	char limit_cgroup[PATH_SIZE];
	uint64_t anon;
	uint64_t file;
	uint64_t shmem;
	struct identity trigger;
	unsigned huge_looked; /* how many of the victim's huge pages were looked into */
	unsigned huge_sparse; /* and found to be mostly unused */
	bool whole_group;
	bool bystander;
	bool cut_short; /* the log has no line that says who was killed */
	struct cgroup_usage usage; /* from a saved log, it can be the machine's */
	struct oom_report_extras extras; /* from a saved log only */
	struct runtime_setting setting; /* of a heap that may outgrow the limit */
};

struct killed_evidence {
	struct logged_kill logged;
	int signal;
	struct identity sender;
	bool by_parent;
	bool under_pressure; /* memory was short, whoever the sender is */
	bool after_sigterm; /* from the same sender */
	struct ending ending;
	uint64_t lingered_ns; /* from the signal to its end */
	char grounds[192]; /* from a saved log: why the sender said that it did so */
	bool memory_killer; /* the sender is a program whose job that is */
	uint64_t resident;
	uint64_t cgroup_limit;
};

struct thrashing_evidence {
	uint64_t watched_ns;
	uint64_t major_faults_per_second;
	unsigned stalled_percent;
	bool is_throttled; /* the kernel puts it to sleep */
	uint64_t charged; /* to its cgroup, at memory.high */
	uint64_t resident;
	uint64_t limit; /* 0 for the machine's */
	char limit_cgroup[PATH_SIZE];
	struct cgroup_usage usage;
};

/* Why the GPU's page tables turned an access down. */
enum gpu_refusal {
	GPU_UNMAPPED,
	GPU_FORBIDDEN,
	GPU_OTHER_REFUSAL,
	GPU_NOT_THE_PROGRAMS,
};

/* Where a fault's address lies among the ranges of its process. */
enum gpu_spot {
	GPU_NOT_LOOKED_UP,
	GPU_NO_RANGES,
	GPU_RANGES_PARTIAL,
	GPU_IN_NO_RANGE,
	GPU_IN_HOST_MEMORY,
	GPU_IN_FREED,
	GPU_IN_FREED_LATER,
	GPU_NEAR_FREED,
	GPU_IN_EARLIER_SPACE, /* its range is from before UVM was opened again */
	GPU_IN_RESERVATION,
	GPU_IN_LIVE,
	GPU_PAST_RANGE,
	GPU_BEFORE_RANGE,
	GPU_SPOTS,
};

enum gpu_memory {
	GPU_DEVICE_MEMORY,
	GPU_MANAGED_MEMORY,
	GPU_HOST_MEMORY,
	GPU_PINNED_MEMORY,
};

struct gpu_evidence {
	struct gpu_event event;
	const char *vendor;
	bool has_xid;
	bool nvswitch;
	enum gpu_memory memory; /* of the range */
	char uuid[UUID_SIZE];
	enum gpu_refusal refusal;
	enum gpu_spot spot;
	uint64_t noticed_ns; /* when UVM met the fault, if that was before it was reported; else 0 */
	uint64_t range_start;
	uint64_t range_end; /* 0 for no range */
	char holder[NAME_SIZE + 32]; /* whose range it is, if not the owner's */
	uint32_t owner_parent_host_pid;
	unsigned unrelated_programs; /* that have faulted on this card */
	bool card_suspect;
	bool whole_card;
	bool bystander; /* the process that the line names */
	bool crowd; /* stands for many processes */
	bool beside_live; /* an overrun of a live range is not ruled out */
	bool host_memory_since; /* nor is a pointer to that */
	bool after_shortage;
	bool lost_calls;
};

struct summary_evidence {
	struct ending ending; /* all zero while it runs */
	struct process_totals totals;
};
