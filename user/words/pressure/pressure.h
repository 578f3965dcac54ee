/* What the words for a shortage of RAM share. */
#pragma once

#include "user/words/labels.h"
#include "user/words/parts.h"

#define RAISE_CGROUP_LIMIT "raise that cgroup's memory.max (the container's memory limit)"
#define ADD_MEMORY "give the machine more, or the largest services a memory limit"

/* Each goes on from a summary that ends with what is full, and returns whether it has given the advice. */
bool describe_mechanism(struct finding *finding, const char *otherwise);
bool describe_bystander(struct finding *finding, const char *otherwise);
/* For a cgroup or a machine of which the process held less than half. */
bool blame_the_rest(const struct cgroup_usage *usage, uint64_t whole, uint64_t own_anon, uint64_t own_shmem,
		    uint64_t swapped, bool is_machine, struct words *words);

/* "postgres[12]", or "40 cc1 processes". */
struct label filler_label(const struct filler *filler);

void add_cgroup(struct sheet *sheet, uint64_t limit, const char *cgroup, const struct cgroup_usage *usage);
/* The processes that hold most, and then the code. */
void add_filling_rows(struct sheet *sheet, const struct finding *finding);
