/*
 * Follows how full the GPUs are, and tells when the driver has no memory for a call.
 *
 * NVML is asked only about cards that are in use, since asking wakes a card. It can take seconds, so a
 * refusal is told with the figures at hand, and brought up to date for the death that may follow.
 */
#include "user/base/clock.h"
#include "user/diagnose/gpu/card.h"
#include "user/diagnose/gpu/gpu.h"
#include "user/engine/complete.h"
#include "user/engine/gpu_holders.h"
#include "user/engine/watchers/watchers.h"
#include "user/host/nvidia_driver.h"

#define EVERY_CARD UINT64_MAX
#define BETWEEN_READINGS (30 * SECOND)
#define BETWEEN_URGENT_READINGS (2 * SECOND)
#define AFTER_NO_ANSWER (600 * SECOND)
#define LONGEST_WAIT_MS 2000

/* An allocator retries a few times at once, and the last refusal counts. A loop could go on without end. */
#define SEARCHES_A_SECOND 8

struct fullness {
	struct card_survey survey;
	uint64_t asked_ns;
	bool answered;
	unsigned searches; /* for holders, in this second */
};

static uint64_t cards_in_use(const struct watch *watch)
{
	const struct gpu_cards *cards = &watch->log->gpu.cards;
	uint64_t chosen = 0;

	for (const struct process *user = watch->tracker->gpu_users; user; user = user->gpu.next)
		for (size_t i = 0; !user->exited_ns && i < cards->count; i++)
			if ((cards->card[i].minor >= 0 && user->gpu.devices >> cards->card[i].minor & 1) ||
			    gpu_blocks_held(&user->gpu.ranges.blocks, cards->card[i].uuid))
				chosen |= 1ULL << i;
	return chosen;
}

static void ask(const struct watch *watch, uint64_t chosen, uint64_t pause_ns)
{
	struct fullness *state = watch->state;
	uint64_t now = monotonic_ns();

	if (!chosen || !watch->log->gpu.cards.count ||
	    (state->asked_ns && now < state->asked_ns + pause_ns) ||
	    !card_survey_start(&state->survey, &watch->log->gpu.cards, chosen))
		return;
	state->asked_ns = now;
	state->answered = false;
}

/* The time counts from the question, so an NVML that has hung holds up nothing more. */
static void await_answer(const struct fullness *state, unsigned patience_ms)
{
	uint64_t waited_ms = (monotonic_ns() - state->asked_ns) / MILLISECOND;

	card_survey_wait(&state->survey, (int)subtract_capped(patience_ms, waited_ms));
}

static uint64_t tenant_bytes(const struct card_memory *memory, uint32_t host_pid)
{
	for (size_t i = 0; i < memory->tenant_count; i++)
		if (memory->tenants[i].host_pid == host_pid)
			return memory->tenants[i].bytes;
	return 0;
}

static void take_reading(const struct watch *watch, struct gpu_card *card, uint64_t asked_ns)
{
	struct card_memory *memory = &card->memory;

	memory->asked_ns = asked_ns;
	memory->answered_ns = monotonic_ns();
	/* In a pid namespace, drivers differ in whose pids they give. */
	while (!probes_sees_host_pids(watch->probes) && memory->tenant_count)
		memory->unlisted += memory->tenants[--memory->tenant_count].bytes;
	for (size_t i = 0; i < memory->tenant_count; i++) {
		struct process *tenant = process_find(watch->tracker->processes, memory->tenants[i].host_pid);

		if (!tenant)
			memory->untraced += memory->tenants[i].bytes;
		else if (!tenant->exited_ns)
			tracker_enlist_gpu_user(watch->tracker, tenant, GPU_DEVICE_CONTROL);
	}
	for (struct process *user = watch->tracker->gpu_users; user; user = user->gpu.next) {
		uint64_t bytes = tenant_bytes(memory, user->host_pid);

		/* One that was refused may have ended since, and is remembered as it was. */
		if (bytes || !process_gpu_shortage(user, asked_ns))
			gpu_blocks_measure(&user->gpu.ranges.blocks, card, bytes, !user->gpu.ranges.partial);
		if (!bytes && !user->exited_ns && !probes_sees_host_pids(watch->probes))
			memory->unlisted = subtract_capped(
				memory->unlisted, gpu_blocks_seen(&user->gpu.ranges.blocks, card->uuid));
	}
}

static void find_holders(const struct watch *watch, struct process *process)
{
	struct finding *refusal = &process->gpu.shortage->finding;

	find_card_holders(watch->tracker, &watch->log->gpu.cards, &watch->publisher->containers,
			  process->gpu.shortage_ns, refusal);
	/* The process may have let go of it all by its death. */
	add_holders(process, refusal);
}

static void collect(const struct watch *watch)
{
	struct fullness *state = watch->state;
	struct gpu_card found, *card;
	bool has_news = false;

	while (card_survey_next(&state->survey, &found)) {
		card = found.memory.size ? gpu_cards_update(&watch->log->gpu.cards, &found) : NULL;
		if (card)
			take_reading(watch, card, state->asked_ns);
		has_news |= card != NULL;
	}
	state->answered |= has_news;
	for (struct process *user = watch->tracker->gpu_users; has_news && user; user = user->gpu.next) {
		const struct gpu_use *use = &user->gpu;

		if (!user->exited_ns && use->shortage && use->ranges.blocks.changed_ns <= use->shortage_ns &&
		    is_within(use->shortage_ns, state->asked_ns, BETWEEN_URGENT_READINGS))
			find_holders(watch, user);
	}
}

static void name_card(const struct watch *watch, struct process *process,
		      const struct gpu_call_event *refused)
{
	const struct gpu_cards *cards = &watch->log->gpu.cards;
	struct card_filling *card = &process->gpu.shortage->finding.card;

	choose_card(process, refused, cards, card);
	if (refused->call.call == CALL_GPU_PIN || (card->of_managed && !card->uuid[0]))
		return;

	const struct gpu_card *known = gpu_cards_find_uuid(cards, card->uuid);
	uint64_t chosen = known ? cards_in_use(watch) | 1ULL << (known - cards->card) : EVERY_CARD;
	struct fullness *state = watch->state;

	ask(watch, chosen, BETWEEN_URGENT_READINGS);
	if (!process->gpu.shortage->delivery.count)
		await_answer(state, SURVEY_PATIENCE_MS);
	collect(watch);
	choose_card(process, refused, cards, card);
}

/* Takes over the finding. A death's report should show the attempt that it followed, so the latest stays. */
static void on_shortage(const struct watch *watch, struct process *process,
			const struct gpu_call_event *refused, struct finding *finding)
{
	struct fullness *state = watch->state;
	struct gpu_use *use = &process->gpu;
	bool is_first = !use->shortage;

	diagnose_gpu_shortage(&refused->call, finding);
	use->shortage_ns = finding->time_ns;
	use->shortage_bytes = refused->call.bytes;
	use->recovered = false;
	if (is_first) {
		use->shortage = fold_new(finding);
		LL_PREPEND(process->folds, use->shortage);
	} else {
		count_repeats(watch->publisher, use->shortage, 1, finding->time_ns);
		finding_drop_stacks(&use->shortage->finding);
		use->shortage->finding.limit = finding->limit;
		use->shortage->finding.stack = finding->stack;
	}
	use->holders_are_stale = !is_first && ++state->searches > SEARCHES_A_SECOND;
	name_card(watch, process, refused);
	if (!use->holders_are_stale)
		find_holders(watch, process);
	publish_fold(watch->publisher, process, use->shortage);
}

static void on_call(const struct watch *watch, struct process *process, const void *data)
{
	const struct gpu_call_event *event = data;
	const struct gpu_call *call = &event->call;
	struct gpu_use *use = &process->gpu;

	if (event->matters && call->out_of_memory) {
		struct finding finding = finding_about(process, event->header.time_ns);

		identity_set_thread(&finding.process, &event->header);
		finding.stack = some_stack(process, &event->header);
		on_shortage(watch, process, event, &finding);
	} else if (event->matters && use->shortage &&
		   call->call == use->shortage->finding.limit.request.call &&
		   call->bytes >= use->shortage_bytes / 2) {
		use->recovered = true;
	}
}

static void on_fault(const struct watch *watch, struct process *process, const void *data)
{
	const struct gpu_fault_event *event = data;

	if (event->reason != UVM_OUT_OF_MEMORY)
		return;
	/* The kernel repeats the CPU's access until there is memory, so the program never hears of it. */
	if (event->by_cpu && process_gpu_shortage(process, event->header.time_ns)) {
		count_repeats(watch->publisher, process->gpu.shortage, 1, event->header.time_ns);
		return;
	}

	struct finding finding = finding_about(process, event->header.time_ns);

	on_shortage(watch, process,
		    &(struct gpu_call_event){event->header,
					     .call = {CALL_GPU_PAGE_FAULT, .bytes = SMALL_PAGE_BYTES}},
		    &finding);
	process->gpu.recovered = event->by_cpu;
}

static void on_process_exit(const struct watch *watch, struct process *process, const void *data)
{
	const struct exit_event *exit = data;

	if (!exit->status || !process_gpu_shortage(process, exit->header.time_ns))
		return;
	await_answer(watch->state, LONGEST_WAIT_MS);
	collect(watch);
	if (process->gpu.holders_are_stale)
		find_holders(watch, process);
}

static void every_second(const struct watch *watch, struct process *process, const void *data)
{
	struct fullness *state = watch->state;
	const struct gpu_cards *cards = &watch->log->gpu.cards;

	state->searches = 0;
	collect(watch);
	if (!watch->publisher->shows_vitals && !watch->publisher->shows_keepers)
		return;

	uint64_t in_use = cards_in_use(watch);

	ask(watch, in_use, state->answered ? BETWEEN_READINGS : AFTER_NO_ANSWER);
	/* An idle card is not asked about, so what was said of its use would stand for ever. */
	for (size_t i = 0; i < cards->count; i++)
		if (!(in_use >> i & 1) && monotonic_ns() > cards->card[i].memory.asked_ns + BETWEEN_READINGS)
			cards->card[i].memory = (struct card_memory){0};
}

/* Without a terminal, top's first table is its only one. */
static void on_sweep(const struct watch *watch, struct process *process, const void *data)
{
	struct fullness *state = watch->state;

	if (state->asked_ns || !watch->publisher->shows_keepers)
		return;
	ask(watch, cards_in_use(watch), 0);
	await_answer(state, LONGEST_WAIT_MS);
	collect(watch);
}

static void release(void *state)
{
	card_survey_stop(&((struct fullness *)state)->survey);
}

const struct watcher gpu_memory_watcher = {{[EVENT_GPU_CALL] = on_call,
					    [EVENT_GPU_FAULT] = on_fault,
					    [EVENT_EXIT] = on_process_exit,
					    [EVENT_SWEEP_BEGINS] = on_sweep,
					    [EVENT_SECOND] = every_second},
					   sizeof(struct fullness),
					   release};
