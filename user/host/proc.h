/* Facts from /proc and /sys. A process is named by its folder there, which need not be its pid. */
#pragma once

#include "user/model/event/host.h"
#include "user/model/space/space.h"

struct proc_mapping {
	struct listed_mapping listed;
	uint64_t file_offset;
	struct binary_id id; /* all zero without a file */
	const char *path;
};

typedef void proc_mapping_visitor(const struct proc_mapping *mapping, void *context);

/* Visits each line of a maps file, in order. Returns how many there were, or a negative errno. */
int proc_read_maps(uint32_t id, proc_mapping_visitor *visit, void *context);

/* Parses one line in place. */
bool proc_parse_mapping(char *line, struct proc_mapping *mapping);

struct proc_stat {
	char state;
	uint64_t minor_faults;
	uint64_t major_faults;
	uint64_t user_ticks;
	uint64_t kernel_ticks;
};

bool proc_parse_stat(const char *text, struct proc_stat *fields);

int proc_read_exe(uint32_t id, char path[PATH_MAX]);
int proc_read_faults(uint32_t id, struct fault_counts *counts);

/* Oldest first. Returns how many, which is 0 if it has gone. */
size_t proc_list_threads(uint32_t id, uint32_t *tids, size_t most);

struct thread_activity {
	bool waits_for_disk;
	uint64_t major_faults;
	uint64_t kernel_ns;
};

int proc_read_thread(uint32_t id, struct thread_activity *activity);

int proc_read_machine_faults(struct fault_counts *counts);
uint64_t proc_peak_resident(uint32_t id);

/* False if it has gone. `own` is its anonymous and shared memory. */
bool proc_read_residence(uint32_t id, uint64_t *resident, uint64_t *own);

/* What the OOM killer would free: its anonymous and shared memory, swap and page tables. 0 if it has gone. */
uint64_t proc_footprint(uint32_t id, uint64_t *own);
int proc_oom_score_adj(uint32_t id);

/* 0 if it is unknown. */
uint64_t proc_cpu_ns(uint32_t id);

/* The process that a thread belongs to, or `pid` itself if /proc cannot say. */
uint32_t proc_thread_group(uint32_t pid);

/* How many pid namespaces above memtrace's own the mounted /proc belongs; -1 if it is no use. */
int proc_namespace_depth(void);

void proc_read_machine(struct machine *machine);
uint64_t proc_free_swap(void);
uint64_t proc_available_memory(void); /* with free swap */
uint64_t proc_swappiness(void);
uint32_t proc_max_map_count(void);
bool proc_is_own_mount_namespace(uint32_t inode);

/* The address of a kernel symbol, or 0. Slow. */
uint64_t proc_kernel_symbol(const char *name);
