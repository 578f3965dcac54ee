/* fexit on the wrappers of the system calls that are traced, which costs every other call nothing. */
#pragma once

#include <bpf/libbpf.h>
#include <stdint.h>

#define MAX_WRAPPERS 60

/* The wrappers' prototypes differ in a parameter's name, and newer kernels want a handler for each. */
#define WRAPPER_HANDLERS 2

struct wrappers {
	struct {
		int array; /* of programs */
		const char *wrapper; /* the first that jumps to it; NULL if none does */
	} handlers[WRAPPER_HANDLERS];
	struct {
		int program;
		int link;
	} stubs[MAX_WRAPPERS];
	size_t count;
	uint64_t misses; /* as last read */
	bool open;
};

/* Puts a stub on each, which does nothing yet. Returns NULL, or why that cannot be done here. */
const char *wrappers_open(struct wrappers *wrappers, const struct btf *kernel);

/* Before loading, whether or not it is open: says which handlers are needed, and for what. */
void wrappers_select(const struct wrappers *wrappers, struct bpf_object *object);

/* Before loading: aims that program at the end of seccomp's filtering, or else leaves it out. */
bool wrappers_select_filter(struct bpf_program *program, const struct btf *kernel);

/* Has the stubs jump to the handlers. Sets errno if not. */
bool wrappers_connect(struct wrappers *wrappers, struct bpf_object *object);

/* How many calls the kernel has not shown, as it had preempted a stub on the same CPU. */
uint64_t wrappers_misses(struct wrappers *wrappers);

void wrappers_close(struct wrappers *wrappers);
