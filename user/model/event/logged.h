/* What the kernel log says of an OOM kill or a crash. All text is clean. */
#pragma once

#include "user/model/event/host.h"
#include "user/model/event/log_line.h"

#define OOM_BIGGEST_TASKS 5

struct oom_task {
	uint32_t pid;
	uint64_t resident;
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
	uint64_t ram; /* of the machine, like the next three */
	uint64_t free;
	uint64_t huge_pages;
	uint64_t unaccounted;
	struct oom_task biggest[OOM_BIGGEST_TASKS];
	size_t task_count; /* of all that were listed */
	bool has_sizes; /* the victim's */
	bool by_request; /* SysRq */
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

struct crash_line {
	struct log_place place;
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
};
