#include "user/diagnose/gpu/card.h"

#include "user/base/scan.h"

#define LONGEST_CONTEXT_MAKING (10 * SECOND)

/* Nothing is mapped yet while a context is being made, and that is when a full card is first met. */
static const char *infer_card(const struct process *process, const struct gpu_call_event *refused)
{
	const struct gpu_context *context = process->gpu.context;
	const struct gpu_blocks *blocks = &process->gpu.ranges.blocks;
	const char *uuids[GPU_SHARES_CAP];

	if (context && context->host_tid == refused->header.host_tid &&
	    is_within(context->time_ns, refused->header.time_ns, LONGEST_CONTEXT_MAKING))
		return context->uuid;

	/* Without NVML, a process that is older than the trace may be on cards that it has not named since.
	 */
	bool knows_all = !process->gpu.ranges.partial ||
			 gpu_blocks_held(blocks, NULL) != gpu_blocks_seen(blocks, NULL);

	return refused->call.bytes && knows_all && gpu_blocks_cards(blocks, uuids) == 1 ? uuids[0] : "";
}

void choose_card(const struct process *process, const struct gpu_call_event *refused,
		 const struct gpu_cards *cards, struct card_filling *card)
{
	const struct gpu_call *call = &refused->call;
	struct gpu_handle parent = {call->handle.client, call->parent};

	card->of_managed = call->call == CALL_GPU_MIGRATE || call->call == CALL_GPU_PAGE_FAULT;
	card->inferred = card->is_only = false;
	card->uuid[0] = '\0';
	if (call->call == CALL_GPU_PIN)
		return;
	set_text(card->uuid, "%s",
		 call->uuid[0] ? call->uuid : gpu_blocks_card_of(&process->gpu.ranges.blocks, parent));
	/* Managed memory that is bound for no card is bound for the host. */
	if (card->uuid[0] || card->of_managed)
		return;
	set_text(card->uuid, "%s", cards->count == 1 ? cards->card->uuid : infer_card(process, refused));
	card->inferred = card->uuid[0] && cards->count != 1;
	card->is_only = cards->count == 1;
}

uint64_t held_on_card(const struct process *process, const struct card_filling *card)
{
	const struct gpu_ranges *ranges = &process->gpu.ranges;
	uint64_t bytes = card->is_only	 ? gpu_blocks_held(&ranges->blocks, NULL)
			 : card->uuid[0] ? gpu_blocks_held(&ranges->blocks, card->uuid)
					 : 0;

	return bytes + (card->of_managed ? ranges->managed_bytes : 0);
}

static int by_bytes(const void *left, const void *right)
{
	const struct filler *a = left, *b = right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes)
		       ?: (a->host_pid > b->host_pid) - (a->host_pid < b->host_pid);
}

static uint64_t accounted_bytes(const struct finding *finding)
{
	uint64_t bytes = finding->card.others;

	for (size_t i = 0; i < FILLERS; i++)
		bytes += finding->filling.by[i].bytes;
	return bytes;
}

static void set_use(struct finding *finding, uint64_t size, uint64_t used)
{
	uint64_t accounted = accounted_bytes(finding);

	finding->card.size = size;
	finding->card.used = smaller(size, larger(used, accounted));
	finding->card.unaccounted = subtract_capped(finding->card.used, accounted);
}

void fill_card(struct filler *holders, size_t count, const struct gpu_card *known, uint64_t refused_ns,
	       struct finding *finding)
{
	struct card_filling *card = &finding->card;

	if (count)
		qsort(holders, count, sizeof(*holders), by_bytes);
	finding->filling = (struct filling){0};
	card->others = card->size = card->used = card->unaccounted = 0;
	for (size_t i = 0; i < count; i++) {
		if (i < FILLERS)
			finding->filling.by[i] = holders[i];
		else
			card->others += holders[i].bytes;
	}
	set_text(card->pci, "%s", known ? known->pci : "");
	/* Managed memory can be far more than the card has, so the two do not add up. */
	if (!known || !known->memory.size || card->of_managed)
		return;

	const struct card_memory *memory = &known->memory;
	uint64_t used = accounted_bytes(finding) + memory->unlisted;

	/* Whoever came since an older reading is not in it, but the refusal shows how little was left. */
	if (memory->asked_ns < refused_ns && finding->limit.requested)
		used = larger(used, subtract_capped(memory->size, finding->limit.requested));
	set_use(finding, memory->size, used);
}

void inherit_card(const struct last_words *words, struct finding *death)
{
	const struct finding *cause = death->caused_by;

	finding_drop_card(death);
	death->filling = cause->filling;
	death->card = cause->card;
	for (size_t i = 0; i < FILLERS; i++)
		death->card.holders[i].sites = sites_copy(&cause->card.holders[i].sites);
	if (!words || !words->of_gpu || !death->crash.last_words[0])
		return;
	death->card.cached = words->card.cached;
	if (!death->card.size && words->card.size && death->filling.by->bytes && !death->card.of_managed)
		set_use(death, words->card.size, subtract_capped(words->card.size, words->card.free));
}

/* Of the "79.15 GiB" that ends where `marker` begins. 0 if it is not there. */
static uint64_t size_before(const char *line, const char *marker)
{
	static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
	const char *start = strstr(line, marker);
	char *end;

	for (int spaces = 0; start && start > line && spaces < 2;)
		spaces += *--start == ' ';
	if (!start)
		return 0;

	double number = strtod(start, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units) && number > 0 && number < 1e6; i++)
		if (*end == ' ' && starts_with(end + 1, units[i]))
			return (uint64_t)(number * (double)(1ULL << 10 * i));
	return 0;
}

struct card_report read_card_report(const char *line)
{
	bool is_old = strstr(line, " total capacity;");
	struct card_report report = {
		.size = size_before(line, is_old ? " total capacity;" : " of which "),
		.free = size_before(line, is_old ? " free;" : " is free."),
		.cached = is_old ? subtract_capped(size_before(line, " reserved in total by PyTorch"),
						   size_before(line, " already allocated;"))
				 : size_before(line, " is reserved by PyTorch but unallocated"),
	};

	return report.free <= report.size ? report : (struct card_report){0};
}
