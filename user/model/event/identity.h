#pragma once

#include <stddef.h>

#include "user/model/event/event.h"

/* Room for a 15-byte name with every byte escaped. */
#define NAME_SIZE 64

/* Who a finding is about. All text is clean; zero, empty and NULL mean unknown. */
struct identity {
	uint32_t pid;
	uint32_t host_pid;
	uint32_t ns_pid;
	uint32_t tid;
	unsigned bits;
	char comm[NAME_SIZE];
	char thread[NAME_SIZE];
	const char *exe; /* borrowed from the process, like `cgroup` */
	const char *cgroup;
};

void identity_set_task(struct identity *identity, const struct task_ids *task);
void identity_set_thread(struct identity *identity, const struct event *event);

/* "viewer[155]" */
struct identity_label {
	char text[NAME_SIZE + 32];
};
struct identity_label identity_label(const struct identity *identity);

#define LABEL(identity) (identity_label(identity).text)
