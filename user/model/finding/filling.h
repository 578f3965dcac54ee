/* Who and what filled a cgroup or the machine. That need not be the process that a finding is about. */
#pragma once

#include "user/model/event/identity.h"

#define FILLERS 5

/* The least share of a limit that can be said to have filled it. */
#define CULPRIT_PERCENT 33

/* The oom_score_adj of a process that the OOM killer never takes. */
#define EXEMPT_SCORE_ADJ (-1000)

/* How the memory went, where that is not plain growth. */
enum mechanism {
	MECHANISM_NONE,
	MECHANISM_PAGE_TABLES,
	MECHANISM_SOCKETS,
	MECHANISM_HUGE_PAGES,
	MECHANISM_COPY_ON_WRITE,
	MECHANISM_SHMEM,
};

/* Why the OOM killer took another than the process that filled the memory. */
enum sparing {
	SPARED_NOBODY, /* the victim is no mere bystander, as far as is known */
	SPARED_EXEMPT,
	SPARED_BY_SCORE_ADJ,
	SPARED_NOT_ALLOCATING,
	SPARED_SMALLER,
};

struct filler {
	uint32_t pid; /* 0 if memtrace cannot see it */
	uint32_t host_pid;
	char comm[NAME_SIZE];
	uint64_t bytes;
	uint64_t gained; /* of that, lately */
	uint32_t processes; /* if it stands for several of that name; the pid is then the biggest one's */
	int score_adj;
};

struct filling {
	struct filler by[FILLERS]; /* the one that is to blame, and then by size */
	enum sparing passed_over; /* of the first */
	enum mechanism mechanism;
	uint64_t mechanism_bytes;
	/* For the words alone. */
	int victim_score_adj;
	char keeper[160]; /* in the one that was passed over */
	struct filler copier, sharer; /* copy_on_write: who wrote, and who held the old pages */
	uint64_t forked_ns;
};
