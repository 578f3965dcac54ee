/* What the sources report besides the probes' records, which are in bpf/wire.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "user/model/identity.h"

/* The machine's settings when a call failed. Zero means unknown. */
struct machine {
	unsigned overcommit_mode;
	uint64_t ram_and_swap;
	uint64_t commit_limit;
	uint64_t committed;
	uint64_t admin_reserve;
	uint64_t user_reserve;
	uint64_t huge_page_size;
	uint64_t huge_pool;
	uint64_t huge_available;
};

/* An NVIDIA Xid, from the kernel log or the driver's own function. All text is clean. */
struct xid_event {
	uint64_t time_ns;
	unsigned xid;
	char pci[16];
	uint32_t host_pid;
	char name[NAME_SIZE];
	bool has_address;
	uint64_t address;
	char engine[24];
	char fault_type[48];
	char access_type[32];
	char raw[640];
};

struct fault_counts {
	uint64_t minor;
	uint64_t major;
};

/* One hook, and whether this kernel lets memtrace use it. */
struct hook_state {
	const char *name;
	const char *purpose;
	bool required;
	bool wanted; /* false when it has nothing to do here, as without a GPU driver */
	bool attached;
	char problem[200]; /* why not, and what is lost */
};
