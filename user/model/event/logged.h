/* What a log says of a kill, a crash or a refused request. All text is clean. */
#pragma once

#include "user/model/event/host.h"
#include "user/model/event/log_line.h"

#define OOM_BIGGEST_TASKS 5

struct oom_task {
	uint32_t pid;
	uint64_t resident;
	uint64_t swapped;
	uint64_t page_tables;
	int score_adj;
	char comm[NAME_SIZE];
};

/* A v1 cgroup has three limits. */
enum cgroup_counter {
	COUNTER_MEMORY,
	COUNTER_MEMORY_AND_SWAP,
	COUNTER_KERNEL_MEMORY,
	CGROUP_COUNTERS,
};

/* The parts that only the kernel's report has. */
struct oom_report_extras {
	char cgroup[PATH_SIZE]; /* the victim's */
	enum cgroup_counter counter; /* the one that is full */
	uint64_t used; /* of the limit */
	uint64_t swapped; /* of that */
	uint64_t virtual;
	uint64_t page_tables; /* the victim's */
	uint64_t victim_swapped;
	int victim_score_adj; /* 0 if the report does not say */
	uint64_t ram; /* of the machine, like the next three */
	uint64_t free;
	uint64_t huge_pages;
	uint64_t unaccounted;
	struct oom_task biggest[OOM_BIGGEST_TASKS];
	size_t task_count; /* of all that were listed */
	bool has_sizes; /* the victim's */
	bool by_request; /* SysRq */
	bool by_allocating_task; /* vm.oom_kill_allocating_task */
	bool much_free;
	bool nobody_killable;
	bool already_exiting;
	bool panicked;
};

struct oom_report {
	struct log_place place; /* of its first line */
	uint64_t latest_ns;
	bool has_constraint;
	bool constraint_stated; /* and not inferred from the wording of the kill */
	enum oom_scope constraint;
	char limit_cgroup[PATH_SIZE];
	uint64_t limit;
	struct cgroup_usage usage; /* of that cgroup, or else of the machine */
	struct identity victim;
	struct identity trigger;
	bool killed; /* the line that says so is there */
	bool whole_group;
	bool bystander;
	uint64_t anon;
	uint64_t file;
	uint64_t shmem;
	struct oom_report_extras extras;
};

/* One death can be logged in several of these ways. */
enum crash_source {
	CRASH_FAULT = 1,
	CRASH_FATAL_SIGNAL = 2, /* kernel.print-fatal-signals */
	CRASH_VSYSCALL = 4,
	CRASH_BAD_MEMORY = 8,
};

struct crash_line {
	struct log_place place;
	unsigned sources;
	uint32_t tid;
	char thread[NAME_SIZE];
	int signal;
	char trap[48]; /* the kernel's name for it; empty for a page fault */
	bool has_address;
	bool has_ip;
	bool has_error_code;
	bool has_file_offset;
	bool of_32_bit_kernel;
	uint64_t address;
	uint64_t ip;
	uint64_t sp;
	uint64_t error_code; /* x86's */
	uint64_t syndrome; /* arm64's */
	char module[256];
	uint64_t file_offset; /* of ip */
	uint64_t mapping_start;
	uint64_t mapping_bytes;
	uint64_t bad_page; /* the number of the physical page that failed; 0 if unknown */
};

enum logged_request {
	REQUEST_PAGES, /* the kernel's own, like the next */
	REQUEST_VMALLOC,
	REQUEST_COMMIT,
	REQUEST_DATA,
	REQUEST_TASK,
	REQUEST_NVIDIA,
};

/* What was lacking, where the lines say. */
enum logged_lack {
	LACK_UNKNOWN,
	LACK_ADDRESSES,
	LACK_GPU_MEMORY,
	LACK_SYSTEM_MEMORY,
	LACK_SANE_SIZE,
};

struct logged_refusal {
	enum logged_request request;
	enum logged_lack lack;
	bool could_not_wait; /* for memory to be reclaimed */
	bool not_enforced;
	uint64_t wanted_total; /* what the process would have had */
	char asker[96]; /* the function, and its module */
};

struct refusal_line {
	struct log_place place;
	struct logged_refusal logged;
	uint32_t tid;
	char thread[NAME_SIZE];
	uint64_t bytes; /* 0 if unknown */
	uint64_t limit;
	unsigned order;
	char cgroup[PATH_SIZE];
};

enum oom_daemon {
	DAEMON_NONE,
	DAEMON_OOMD,
	DAEMON_EARLYOOM,
	DAEMON_NOHANG,
};

enum kill_outcome {
	KILL_SENT,
	KILL_ESCALATED, /* SIGKILL followed */
	KILL_FAILED,
};

struct logged_kill {
	enum oom_daemon daemon;
	enum kill_outcome outcome;
	uint64_t processes; /* 0 if unknown */
	bool for_swap; /* and not for pressure */
	uint64_t swap_used;
	uint64_t swap_total;
	char cgroup[PATH_SIZE]; /* the victim's, or the one that was killed whole */
	char unit[128]; /* where only that is known */
	char pressed_cgroup[PATH_SIZE]; /* whose pressure was too high */
};

struct daemon_kill {
	struct log_place place;
	struct logged_kill logged;
	uint32_t sender_pid;
	uint32_t pid;
	char comm[NAME_SIZE];
	int signal;
	uint64_t resident;
	char grounds[192];
};
