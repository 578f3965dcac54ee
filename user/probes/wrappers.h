/* fexit on the wrappers of the system calls that are traced, which costs every other call nothing. */
#pragma once

#include <bpf/libbpf.h>

#include "user/probes/stubs.h"

struct wrappers {
	struct stubs stubs;
	const char *first_users[STUB_HANDLERS]; /* a wrapper that jumps to that handler; NULL if none does */
};

/* Puts a stub on each, which does nothing yet. Returns NULL, or why that cannot be done here. */
const char *wrappers_open(struct wrappers *wrappers, const struct btf *kernel);

/* Before loading, whether or not it is open: says which handlers are needed, and for what. */
void wrappers_select(const struct wrappers *wrappers, struct bpf_object *object);

/* Before loading: aims that program at the end of seccomp's filtering, or else leaves it out. */
bool wrappers_select_filter(struct bpf_program *program, const struct btf *kernel);

/* Has the stubs jump to the handlers. Sets errno if not. */
bool wrappers_connect(struct wrappers *wrappers, struct bpf_object *object);
