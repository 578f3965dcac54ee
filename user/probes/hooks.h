/* The kernel hooks: which this kernel has, and attaching them one by one so that one can fail alone. */
#pragma once

#include "user/base/machine.h"
#include "user/model/event/host.h"
#include "user/probes/breakpoints.h"
#include "user/probes/wrappers.h"

#define HOOK_COUNT (ON_ARM64 ? 25 : 28)

struct hooks {
	struct hook_state state[HOOK_COUNT];
	struct bpf_link *links[HOOK_COUNT];
	struct bpf_link *relay_links[RELAYED_HOOKS][RELAYS];
	struct bpf_link **fault_links; /* one for each CPU, where page faults come from perf */
	size_t fault_link_count;
	struct wrappers wrappers;
	struct stubs at_sys_exit; /* open only where that hook needs a relay */
	uint64_t module_instance[HOOK_COUNT];
	const char *against_kprobes; /* NULL if they can be used */
	bool defers_huge_pages; /* their hook stands by until there are some: see faults.bpf.c */
	bool detached;
};

/* Before loading: leaves out the programs whose hook is missing or not needed. `against_fexit` may be NULL.
 */
void hooks_select(struct hooks *hooks, struct bpf_object *object, const struct btf *kernel, bool may_use_full,
		  const char *against_fexit);

/* Attaches what is selected and not yet attached. Returns the first required hook that is not. */
const struct hook_state *hooks_attach(struct hooks *hooks, struct bpf_object *object);

/* Attaches to the modules that have come, and lets go of those that have gone. Returns whether any had. */
bool hooks_follow_modules(struct hooks *hooks, struct bpf_object *object);

void hooks_follow_huge_pages(struct hooks *hooks, struct bpf_object *object, bool are_in_use);

int hooks_set_breakpoint(const struct hooks *hooks, struct bpf_object *object,
			 const struct breakpoint *breakpoint);

const struct hook_state *hooks_untried(void);

void hooks_detach(struct hooks *hooks);

struct bpf_link *hooks_link(const struct hooks *hooks, const char *program);
