#include "user/probes/stubs.h"

#include <bpf/bpf.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/base.h"

/* While they linger, a trace that follows at once need not wait for them to go. */
#define LINGER_SECONDS 2

void stubs_open(struct stubs *stubs, bool with_relays)
{
	*stubs = (struct stubs){.batons = with_relays ? batons_create(MAX_STUBS) : (struct batons){-1, -1},
				.have_relays = with_relays,
				.open = true};
	for (size_t i = 0; i < STUB_HANDLERS; i++)
		stubs->handler_arrays[i] =
			bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "handler", 4, 4, HANDLER_SLOTS, NULL);
}

static uint64_t skipped_calls(const struct stub *stub)
{
	struct bpf_prog_info info = {0};
	uint32_t size = sizeof(info);

	return bpf_obj_get_info_by_fd(stub->own.program, &info, &size)
		       ? 0
		       : subtract_capped(info.recursion_misses, stub->skipped_before);
}

static bool attach(struct attached *attached, const struct stub_plan *plan, enum stub_role role)
{
	attached->program = stub_load(plan, role);
	attached->link = attached->program < 0 ? -1 : bpf_raw_tracepoint_open(NULL, attached->program);
	return attached->link >= 0;
}

/* A tracepoint runs its programs in the order of attaching, and a function's return in the opposite one. */
static bool attach_with_relay(struct stub *stub, const struct stub_plan *plan)
{
	if (plan->site.is_tracepoint && !attach(&stub->own, plan, STUB_BEFORE_RELAY))
		return false;
	if (!attach(&stub->relay, plan, STUB_RELAY))
		return false;
	if (!plan->site.is_tracepoint && !attach(&stub->own, plan, STUB_BEFORE_RELAY))
		return false;
	stub->relayed_before = batons_missed(&plan->batons, plan->index);
	stub->skipped_before = skipped_calls(stub);
	return true;
}

int stubs_add(struct stubs *stubs, const struct stub_site *site)
{
	struct stub_plan plan = {*site, .batons = stubs->batons, .index = stubs->count};
	struct stub *stub = &stubs->each[stubs->count++];

	*stub = (struct stub){.own = {-1, -1}, .relay = {-1, -1}};
	/* The kernel refuses to load one that would jump to a handler for another prototype. */
	for (int i = 0; i < STUB_HANDLERS && stub->own.program < 0 && stub->relay.program < 0; i++) {
		plan.handler_array = stubs->handler_arrays[i];
		if (stubs->have_relays ? attach_with_relay(stub, &plan)
				       : attach(&stub->own, &plan, STUB_ALONE))
			return i;
	}
	return -1;
}

bool stubs_connect(const struct stubs *stubs, size_t handler, int program)
{
	for (int slot = 0; slot < HANDLER_SLOTS; slot++)
		if (bpf_map_update_elem(stubs->handler_arrays[handler], &slot, &program, BPF_ANY))
			return false;
	return true;
}

uint64_t stubs_relayed(const struct stubs *stubs, size_t index)
{
	return stubs->have_relays ? batons_missed(&stubs->batons, index) - stubs->each[index].relayed_before
				  : 0;
}

uint64_t stubs_misses(struct stubs *stubs)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < stubs->count; i++) {
		/* First, so that a call that is skipped and relayed meanwhile is not taken for lost. */
		uint64_t skipped = skipped_calls(&stubs->each[i]);

		sum += skipped ? subtract_capped(skipped, stubs_relayed(stubs, i)) : 0;
	}
	stubs->misses = larger(sum, stubs->misses);
	return stubs->misses;
}

/* The kernel takes a tenth of a second to remove each fexit. They do nothing by now, so a child can wait. */
static void leave_to_child(const struct stubs *stubs)
{
	int kept = 0;

	if (stubs->count < 2 || fork() != 0)
		return;
	(void)prctl(PR_SET_NAME, "memtrace-detach");
	/* Each link has a higher number than the one before it, so none is overwritten. */
	for (size_t i = 0; i < stubs->count; i++) {
		kept += dup2(stubs->each[i].relay.link, kept) >= 0;
		kept += dup2(stubs->each[i].own.link, kept) >= 0;
	}
	(void)syscall(SYS_close_range, kept, ~0U, 0);
	(void)sleep(LINGER_SECONDS);
	_exit(0);
}

static void detach(struct attached *attached)
{
	close_descriptor(&attached->link);
	close_descriptor(&attached->program);
}

void stubs_close(struct stubs *stubs)
{
	if (!stubs->open)
		return;
	(void)stubs_misses(stubs);
	for (size_t i = 0; i < STUB_HANDLERS; i++) {
		for (int slot = 0; slot < HANDLER_SLOTS; slot++)
			(void)bpf_map_delete_elem(stubs->handler_arrays[i], &slot);
		close_descriptor(&stubs->handler_arrays[i]);
	}
	leave_to_child(stubs);
	for (; stubs->count; stubs->count--) {
		detach(&stubs->each[stubs->count - 1].relay);
		detach(&stubs->each[stubs->count - 1].own);
	}
	close_descriptor(&stubs->batons.by_cpu);
	close_descriptor(&stubs->batons.by_thread);
	stubs->open = false;
}
