/*
 * An address space: shared by threads and vfork, copied by fork, replaced by exec.
 *
 * The kernel's own counters decide what went wrong. This model only says whose doing it was: which
 * call made each range, which released it, and which code touched it.
 */
#pragma once

#include "user/model/finding/kinds.h"
#include "user/model/space/regions.h"
#include "user/model/space/samples.h"

/* Over all spaces. Past it, the space that is growing gives up its regions. */
#define REGIONS_CAP 1500000

#define RELEASED_CAP 8192
#define OVERTAKEN_CAP 256

#define PROTECTION (VM_READ | VM_WRITE | VM_EXEC)

/* Beside the kernel's VM_* bits. Those from REGION_ADVICE up only keep neighbours from merging. */
#define REGION_FILE (1ULL << 32)
#define REGION_SEGMENT (1ULL << 33) /* System V shared memory */
#define REGION_ADVICE (1ULL << 34)

/* A range that was mapped anew before its unmapping was heard of. */
struct overtaken {
	uint64_t start;
	uint64_t end;
	uint64_t time_ns;
	uint64_t flags;
	struct origin *made_by;
};

/* The latest known resident size. Sampled page faults say only how it has changed since. */
struct anchor {
	uint64_t time_ns; /* 0 for none */
	uint64_t resident;
	uint64_t touched;
};

/* What is kept once something has changed. */
struct trail {
	uint64_t next_sample_ns;
	uint64_t changed_ns; /* of the model's latest change */
	struct region_totals mapped;
	struct region_totals touched;
	struct anchor anchor;
	bool resident_estimated;
	struct curve curves[SPACE_MEASURES];
};

/* history.h keeps it. A measure that has no curve has been `steady` from the first reading to the latest. */
struct history {
	struct trail *trail;
	uint64_t first_read_ns;
	uint64_t read_ns;
	uint64_t steady[SPACE_MEASURES];
	uint64_t file_resident; /* at the latest sweep */
};

struct space {
	unsigned references;
	struct code_map *code;
	struct history history;
	bool tracked; /* whether the fields below are kept: at full detail, and within the cap */
	bool tracked_late; /* --detail auto switched it on when it was halfway to a limit */
	bool overflowed;
	bool locks_future;
	bool has_gaps; /* records were lost */
	bool partial_history; /* some releases are unknown: from before the trace, or forgotten */
	struct regions mapped;
	struct regions released; /* the latest release of each address */
	struct regions touched; /* sampled pages */
	struct regions guards; /* marks in the page tables, which split no mapping */
	uint32_t releases;
	uint32_t kernel_mappings; /* after the latest call; 0 if unknown */
	uint64_t listed_ns; /* when /proc was last read; older calls may be in it already */
	struct overtaken *overtaken;
	size_t overtaken_count;
};

/* One line of a listing, from /proc or from the probes. */
struct listed_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t flags;
	const char *name;
};

struct space *space_new(bool tracked);
struct space *space_fork(const struct space *parent, bool tracked);
struct space *space_ref(struct space *space);
void space_unref(struct space *space);

/* For --detail auto. What was known of the ranges is forgotten either way. */
void space_set_tracked(struct space *space, bool tracked);

/* Takes a listing's word for one mapping, keeping what is known of those who made it. */
void space_list(struct space *space, const struct listed_mapping *mapping, bool before_trace,
		uint64_t time_ns);

/* Forgets whatever is here, and remembers no release. `cut_by` is NULL for a listing's word. */
void space_erase(struct space *space, uint64_t start, uint64_t end, struct origin *cut_by);

/* A stack grows without a call, so only a signal's record says how far. */
void space_grow_stack(struct space *space, const struct area *stack);

/* Says that a whole listing has been read. */
void space_listed(struct space *space, uint64_t time_ns);

/* `replaces` is MAP_FIXED: otherwise anything in the way was overtaken. */
void space_map(struct space *space, uint64_t start, uint64_t end, uint64_t flags, bool replaces,
	       struct origin *origin);
void space_unmap(struct space *space, uint64_t start, uint64_t end, struct origin *origin);
void space_change(struct space *space, uint64_t start, uint64_t end, uint64_t clear, uint64_t set,
		  struct origin *origin);
/* MADV_GUARD_INSTALL, or with no `origin` MADV_GUARD_REMOVE. */
void space_guard(struct space *space, uint64_t start, uint64_t end, struct origin *origin);
void space_touch(struct space *space, uint64_t address, struct origin *origin);

/* Whether the kernel counts a new mapping at the start of this region. */
bool space_starts_mapping(const struct region *region);
