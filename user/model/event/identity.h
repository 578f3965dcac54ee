#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bpf/wire/records.h"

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

void identity_set_task(struct identity *identity, const struct wire_task *task);
void identity_set_thread(struct identity *identity, const struct wire_header *header,
			 const struct wire_origin *origin);

/* "viewer[155]" */
struct identity_label {
	char text[NAME_SIZE + 32];
};
struct identity_label identity_label(const struct identity *identity);

#define LABEL(identity) (identity_label(identity).text)

/* A new string of untrusted bytes: "/a/b", or ".../b" if the probe ran out of room. */
char *path_from_wire(const struct wire_path *path);

/* The same as clean text. */
void clean_path_from_wire(char *out, size_t size, const struct wire_path *path);
