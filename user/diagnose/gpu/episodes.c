#include "user/diagnose/gpu/episodes.h"

#define SAME_MOMENT (2 * SECOND)
#define CAUSE_TO_FOLLOW_ON (30 * SECOND)

/* Past these, a storm's variations are only counted: one process's addresses, and then the processes. */
#define VARIATIONS_A_PROCESS 3
#define FINDINGS_A_MOMENT 6

static bool is_same_error(const struct finding *a, const struct finding *b)
{
	const struct gpu_event *left = &a->gpu.event, *right = &b->gpu.event;

	return left->source == right->source && left->xid == right->xid && a->severity == b->severity &&
	       strcmp(left->pci, right->pci) == 0;
}

static bool has_same_evidence(const struct finding *a, const struct finding *b)
{
	const struct gpu_event *left = &a->gpu.event, *right = &b->gpu.event;

	if (a->kind != KIND_GPU_FAULT)
		return a->cause != CAUSE_FOLLOW_ON || strcmp(left->detail, right->detail) == 0;
	/* AMD's and Intel's drivers report each page that one bad access touches. */
	if (a->origins[DEED_MAPPED] || b->origins[DEED_MAPPED] || !gpu_event_is_nvidias(left))
		return a->origins[DEED_MAPPED] == b->origins[DEED_MAPPED] &&
		       a->origins[DEED_FREED] == b->origins[DEED_FREED];
	return left->address == right->address && strcmp(left->access_type, right->access_type) == 0;
}

static struct fold *find_repeat(struct fold *episodes, const struct finding *finding, bool *crowded)
{
	const struct gpu_event *event = &finding->gpu.event;
	struct fold *fold, *variation = NULL, *crowd = NULL;
	unsigned variations = 0, recent = 0;

	LL_FOREACH(episodes, fold) {
		const struct finding *first = &fold->finding;
		bool just_now = is_within(fold->latest_ns, finding->time_ns, SAME_MOMENT);

		if (!is_same_error(first, finding) || first->gpu.event.is_fragment ||
		    !is_within(fold->latest_ns, finding->time_ns, GPU_EPISODE_PAUSE))
			continue;
		/* A line that named the owner may have been lost, or come first. */
		if (finding->gpu.whole_card ||
		    (!event->host_pid && just_now && event->address == first->gpu.event.address))
			return fold;
		recent += is_within(first->time_ns, finding->time_ns, SAME_MOMENT / 2);
		if (first->cause != finding->cause)
			continue;
		if (first->gpu.crowd) {
			crowd = just_now ? fold : crowd;
		} else if (first->gpu.event.host_pid == event->host_pid) {
			if (has_same_evidence(first, finding))
				return fold;
			variation = variation ?: fold;
			variations++;
		}
	}
	if (variation && (variations >= VARIATIONS_A_PROCESS || recent >= FINDINGS_A_MOMENT))
		return variation;
	/* A traced process keeps a finding of its own, for its death to point at. */
	*crowded = !finding->process.ns_pid && (crowd || recent >= FINDINGS_A_MOMENT);
	return *crowded ? crowd : NULL;
}

/* An SXid's later lines belong to the error before them, and stand for one only until a whole one comes. */
static struct fold *join_fragment(struct fold *episodes, struct finding *finding)
{
	const struct gpu_event *event = &finding->gpu.event;
	struct fold *fold;

	if (event->source != GPU_SXID)
		return NULL;
	LL_FOREACH(episodes, fold) {
		const struct gpu_event *first = &fold->finding.gpu.event;

		if (first->source != GPU_SXID || first->xid != event->xid ||
		    strcmp(first->pci, event->pci) != 0 ||
		    !is_within(fold->latest_ns, finding->time_ns, GPU_EPISODE_PAUSE))
			continue;
		if (event->is_fragment)
			return fold;
		if (first->is_fragment && !fold->delivery.count) {
			fold->finding = *finding;
			fold->finding.count = 0;
			return fold;
		}
	}
	return NULL;
}

/* 0 if the error names nobody, or only a bystander. */
static uint32_t owner_of(const struct finding *error)
{
	return error->gpu.bystander ? 0 : error->gpu.event.host_pid;
}

/* The channel that is stopped straight after an error that named none is the one that raised it. */
static bool reveals_owner(const struct fold *fold, const struct gpu_event *later)
{
	const struct gpu_evidence *gpu = &fold->finding.gpu;

	return gpu_event_is_xid(later, XID_CHANNEL_STOPPED) && later->host_pid && !gpu->whole_card &&
	       !gpu->crowd && !(gpu->event.host_pid && gpu->event.names_channel) &&
	       is_within(fold->latest_ns, later->place.time_ns, SAME_MOMENT);
}

static void take_owner(struct fold *fold, const struct finding *later)
{
	struct gpu_evidence *gpu = &fold->finding.gpu;

	gpu->event.host_pid = later->gpu.event.host_pid;
	gpu->event.names_channel = true;
	gpu->bystander = false;
	gpu->owner_parent_host_pid = later->gpu.owner_parent_host_pid;
	if (!fold->delivery.count)
		fold->finding.process = later->process;
}

static bool is_the_cards(const struct finding *error)
{
	return error->cause == CAUSE_HARDWARE || error->gpu.whole_card;
}

static bool may_have_led_to(const struct fold *fold, const struct gpu_event *later)
{
	const struct finding *first = &fold->finding;
	const struct gpu_event *event = &first->gpu.event;

	if (event->source != GPU_XID && event->source != GPU_OFF_THE_BUS)
		return false;
	if (strcmp(event->pci, later->pci) != 0 ||
	    !is_within(fold->latest_ns, later->place.time_ns, CAUSE_TO_FOLLOW_ON))
		return false;
	if (later->previous_xid)
		return event->xid == later->previous_xid;
	/* A program's own bug does not make a card need recovery. */
	if (later->xid == XID_RECOVERY_ACTION)
		return first->kind == KIND_GPU_ERROR && first->cause != CAUSE_APPLICATION &&
		       first->cause != CAUSE_FOLLOW_ON;
	if (first->cause == CAUSE_FOLLOW_ON)
		return event->xid == XID_CHANNEL_STOPPED && later->xid != XID_CHANNEL_STOPPED &&
		       event->host_pid == later->host_pid;
	if (first->severity != SEVERITY_CRITICAL)
		return false;
	return first->gpu.whole_card || !owner_of(first) || !later->host_pid ||
	       event->host_pid == later->host_pid || reveals_owner(fold, later);
}

static unsigned gravity_of(const struct finding *error)
{
	return 2 * (error->severity == SEVERITY_CRITICAL) + is_the_cards(error);
}

/* For a request for recovery, the gravest. Otherwise the owner's own, or else the latest. */
static struct fold *find_cause(struct fold *episodes, const struct gpu_event *follow_on)
{
	bool by_gravity = follow_on->xid == XID_RECOVERY_ACTION;
	struct fold *fold, *found = NULL;

	LL_FOREACH(episodes, fold) {
		if (!may_have_led_to(fold, follow_on))
			continue;
		if (!by_gravity && follow_on->host_pid && owner_of(&fold->finding) == follow_on->host_pid)
			return fold;
		if (!found || (by_gravity && gravity_of(&fold->finding) > gravity_of(&found->finding)))
			found = fold;
	}
	return found;
}

static struct fold *find_follower(const struct fold *cause, const struct finding *finding)
{
	struct fold *fold, *last = NULL;
	size_t count = 0;

	LL_FOREACH(cause->followers, fold) {
		if (!is_same_error(&fold->finding, finding))
			continue;
		if (has_same_evidence(&fold->finding, finding))
			return fold;
		last = fold;
		count++;
	}
	return count < VARIATIONS_A_PROCESS ? NULL : last;
}

static void weigh_card(struct gpu_cards *cards, struct finding *finding)
{
	struct gpu_evidence *gpu = &finding->gpu;
	struct gpu_card *card = gpu_cards_need(cards, gpu->event.pci);
	struct gpu_faulter faulter = {.host_pid = owner_of(finding),
				      .parent_host_pid = gpu->owner_parent_host_pid,
				      .time_ns = finding->time_ns};
	bool looks_like_a_bug = finding->kind == KIND_GPU_FAULT || finding->cause == CAUSE_APPLICATION;

	if (!card)
		return;
	set_text(gpu->uuid, "%s", card->uuid);
	set_text(faulter.name, "%s", gpu->event.name[0] ? gpu->event.name : finding->process.comm);
	set_text(faulter.program, "%s", finding->process.exe ? base_name(finding->process.exe) : "");
	if (!looks_like_a_bug || !faulter.host_pid || !gpu->event.names_channel || !faulter.name[0] ||
	    finding->cause == CAUSE_USE_AFTER_UNMAP || finding->cause == CAUSE_OUT_OF_BOUNDS)
		return;
	gpu_card_note_fault(card, &faulter);
	gpu->unrelated_programs = gpu_card_unrelated_faulters(cards, card, finding->time_ns);
	gpu->card_suspect = gpu->unrelated_programs >= SUSPECT_CARD_PROGRAMS;
}

static void make_anonymous(struct finding *finding)
{
	finding->process = (struct identity){0};
	finding->gpu.event.host_pid = 0;
	finding->gpu.crowd = true;
}

struct gpu_placement gpu_episodes_add(struct fold **episodes, struct gpu_cards *cards,
				      struct finding *finding)
{
	const struct gpu_event *event = &finding->gpu.event;
	struct gpu_placement placed = {0};
	bool crowded = false;

	if (finding->cause == CAUSE_FOLLOW_ON)
		placed.cause = find_cause(*episodes, event);
	/* With no cause in sight, it is the only news that the card needs attention. */
	if (!placed.cause && gpu_asks_for_recovery(event))
		finding->severity = SEVERITY_WARNING;
	if (placed.cause && reveals_owner(placed.cause, event))
		take_owner(placed.cause, finding);
	if (placed.cause && event->xid == XID_RECOVERY_ACTION)
		finding->certain = is_the_cards(&placed.cause->finding) &&
				   placed.cause->finding.severity == SEVERITY_CRITICAL;
	if (placed.cause)
		placed.fold = find_follower(placed.cause, finding);
	else
		placed.fold = join_fragment(*episodes, finding) ?: find_repeat(*episodes, finding, &crowded);
	if (placed.fold) {
		placed.fold->finding.count += finding->count;
		placed.fold->latest_ns = finding->time_ns;
		finding_release(finding);
		return placed;
	}
	weigh_card(cards, finding);
	if (crowded)
		make_anonymous(finding);
	finding->count = finding->count ?: 1;
	placed.is_new = true;
	placed.fold = fold_new(finding);
	if (placed.cause) {
		placed.fold->finding.caused_by = &placed.cause->finding;
		LL_APPEND(placed.cause->followers, placed.fold);
	} else {
		LL_PREPEND(*episodes, placed.fold);
	}
	return placed;
}

bool gpu_card_is_open(const struct gpu_cards *cards, const struct gpu_event *event, uint64_t devices)
{
	const struct gpu_card *card = gpu_cards_find(cards, event->pci);
	uint64_t minors = devices & ((1ULL << GPU_DEVICE_MINORS) - 1);

	if (!gpu_event_is_nvidias(event))
		return event->source == GPU_AMD && devices & GPU_DEVICE_AMD;
	if (minors && card && card->minor >= 0)
		return minors >> card->minor & 1;
	return minors || devices & (GPU_DEVICE_CONTROL | GPU_DEVICE_UVM);
}

enum tie {
	TIE_NONE,
	TIE_CARD,
	TIE_RELATIVE,
	TIE_OWNER,
};

static enum tie tie_between(const struct fold *fold, const struct gpu_cards *cards,
			    const struct gpu_user *user)
{
	const struct finding *error = &fold->finding;
	const struct gpu_event *event = &error->gpu.event;
	uint32_t owner = owner_of(error);

	/* An Xid 43 alone is how a failed assert in a kernel shows. */
	if (error->severity != SEVERITY_CRITICAL && error->cause != CAUSE_UNKNOWN &&
	    !gpu_event_is_xid(event, XID_CHANNEL_STOPPED))
		return TIE_NONE;
	/* One that started later has only been given the same pid. */
	if (owner && owner == user->host_pid)
		return user->start_ns <= fold->latest_ns + LOG_CLOCK_ERROR ? TIE_OWNER : TIE_NONE;
	/* A worker that was started to replace the one that faulted has troubles of its own. */
	if (!gpu_card_is_open(cards, event, user->devices) || user->start_ns > fold->latest_ns)
		return TIE_NONE;
	if (error->gpu.whole_card || (!owner && !error->gpu.crowd))
		return TIE_CARD;
	return owner && (owner == user->parent_host_pid || error->gpu.owner_parent_host_pid == user->host_pid)
		       ? TIE_RELATIVE
		       : TIE_NONE;
}

struct fold *gpu_episode_behind(struct fold *episodes, const struct gpu_cards *cards,
				const struct gpu_user *user, uint64_t death_ns)
{
	struct fold *fold, *found = NULL;
	enum tie closest = TIE_CARD;

	/* Newest first, so of equals the earliest is kept. */
	LL_FOREACH(episodes, fold) {
		enum tie tie = tie_between(fold, cards, user);

		if (tie >= closest && is_within(fold->latest_ns, death_ns, GPU_FAULT_TO_DEATH)) {
			closest = tie;
			found = fold;
		}
	}
	return found;
}
