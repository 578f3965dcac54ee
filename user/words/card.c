/* Words for a GPU that had no memory. `refusal` is the failed call, and `told` that or the death after it. */
#include "user/words/parts.h"

#include "user/words/pressure/pressure.h"

/* A smaller holder gets its row, but none for its code. */
#define LEAST_EXPLAINED_PERCENT 10
#define LEAST_SITE_PERCENT 10

/* A context takes about this much, and its calls do not say so. */
#define SLACK GIB

enum plight {
	PLIGHT_UNCLEAR,
	PLIGHT_PINNING,
	PLIGHT_TOO_LARGE,
	PLIGHT_HAS_ROOM,
	PLIGHT_OTHER, /* another process holds most */
	PLIGHT_ITSELF,
	PLIGHT_SHARED, /* by many, none of which stands out */
	PLIGHT_UNACCOUNTED,
};

static bool is_itself(const struct finding *told, size_t place)
{
	return told->filling.by[place].pid == told->process.pid;
}

static enum plight plight_of(const struct finding *refusal, const struct finding *told)
{
	const struct card_filling *card = &told->card;
	uint64_t requested = refusal->limit.requested, biggest = told->filling.by->bytes;

	if (refusal->limit.request.call == CALL_GPU_PIN)
		return PLIGHT_PINNING;
	/* Without the card's size, any holder may be a small one. */
	if (!card->size)
		return PLIGHT_UNCLEAR;
	if (requested > card->size)
		return PLIGHT_TOO_LARGE;
	if (card->size - card->used > requested + smaller(SLACK, card->size / 10))
		return PLIGHT_HAS_ROOM;
	if (card->unaccounted > biggest && percent(card->unaccounted, card->used) >= CULPRIT_PERCENT)
		return PLIGHT_UNACCOUNTED;
	/* Where one request would take most of the card, a small holder is not why it failed. */
	if (percent(biggest, card->size) < CULPRIT_PERCENT)
		return requested > card->used ? PLIGHT_UNCLEAR : PLIGHT_SHARED;
	return is_itself(told, 0) ? PLIGHT_ITSELF : PLIGHT_OTHER;
}

/* Of a card whose size is unknown, it can only be said that another holds more than the rest, and enough. */
static bool another_stands_out(const struct finding *refusal, const struct finding *told)
{
	uint64_t rest = told->card.others, biggest = told->filling.by->bytes;

	for (size_t i = 1; i < FILLERS; i++)
		rest += told->filling.by[i].bytes;
	return !told->card.size && !is_itself(told, 0) && biggest > rest &&
	       biggest >= refusal->limit.requested;
}

void describe_full_card(const struct finding *refusal, const struct finding *told, struct words *words)
{
	const struct card_filling *card = &told->card;
	const struct filler *biggest = told->filling.by;
	enum plight plight = plight_of(refusal, told);

	if (plight == PLIGHT_PINNING) {
		add_text(words->summary, "the GPU driver could not pin more of the host's RAM");
		return;
	}
	if (plight == PLIGHT_TOO_LARGE) {
		add_text(words->summary, "it asked for %s of a GPU that has %s",
			 BYTES(refusal->limit.requested), BYTES(card->size));
		return;
	}
	if (plight == PLIGHT_HAS_ROOM || card->of_managed || !card->pci[0])
		add_text(words->summary, "the GPU driver is out of memory");
	else
		add_text(words->summary, "GPU %s is out of memory", card->pci);
	if (plight == PLIGHT_OTHER)
		add_text(words->summary, "; %s holds %s of its %s", filler_label(biggest).text,
			 BYTES(biggest->bytes), BYTES(card->size));
	else if (plight == PLIGHT_ITSELF)
		add_text(words->summary, "; this process holds %s of its %s", BYTES(biggest->bytes),
			 BYTES(card->size));
	else if (another_stands_out(refusal, told))
		add_text(words->summary, "; of the traced processes, %s holds most: %s",
			 filler_label(biggest).text, BYTES(biggest->bytes));
	else if (plight == PLIGHT_UNACCOUNTED)
		add_text(words->summary, "; %s of its %s is unaccounted for", BYTES(card->unaccounted),
			 BYTES(card->size));
}

static void advise_itself(const struct finding *refusal, struct finding *told)
{
	const struct site *site = dominant_site(&told->card.holders->sites);
	struct words *words = &told->words;

	if (told->card.cached >= larger(refusal->limit.requested, told->card.size / 10)) {
		add_text(words->reading,
			 "PyTorch says that %s of it is cached and unused, in pieces too small for the "
			 "request. ",
			 BYTES(told->card.cached));
		set_text(words->advice,
			 "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or use smaller batches.");
	} else if (site_can_be_changed(site)) {
		set_text(words->advice,
			 "Use smaller batches, or free buffers sooner; start with those from %s.",
			 SITE_NAME(site));
	} else {
		set_text(words->advice, "Use smaller batches, or free buffers sooner.");
	}
}

static unsigned gaps_of(const struct finding *told, enum plight plight)
{
	const struct card_filling *card = &told->card;
	unsigned gaps = card->inferred ? GAP_INFERRED_CARD : 0;

	if (plight == PLIGHT_PINNING || plight == PLIGHT_TOO_LARGE)
		return 0;
	for (size_t i = 0; i < FILLERS && !card->of_managed; i++)
		gaps |= dominant_site(&card->holders[i].sites) ? GAP_REUSED_GPU_BLOCKS : 0;
	if (card->of_managed)
		return gaps | GAP_MANAGED_PAGES;
	if (!card->uuid[0] && !card->pci[0])
		return gaps | GAP_WHICH_CARD;
	return gaps | (card->size ? 0 : GAP_CARD_SIZE);
}

void advise_on_full_card(const struct finding *refusal, struct finding *told)
{
	const struct card_filling *card = &told->card;
	struct words *words = &told->words;
	enum plight plight = plight_of(refusal, told);

	told->gaps |= gaps_of(told, plight);
	switch (plight) {
	case PLIGHT_PINNING:
		add_text(words->reading,
			 "CUDA calls this out of memory too, but the card's own did not run out. ");
		set_text(words->advice,
			 "Pin less (cudaHostAlloc, or pin_memory in PyTorch), or leave more RAM free.");
		break;
	case PLIGHT_TOO_LARGE:
		set_text(words->advice,
			 "Check how it computes this size, or split the work; freeing memory will not help.");
		break;
	case PLIGHT_HAS_ROOM:
		add_text(words->reading, "Yet the card had %s free just after. ",
			 BYTES(card->size - card->used));
		set_text(words->advice, "Look for a process that held it only for a moment, or for a limit "
					"set by MPS or a vGPU.");
		break;
	case PLIGHT_OTHER:
		set_text(words->advice,
			 "Stop %s if it is no longer needed, or run this on another card "
			 "(CUDA_VISIBLE_DEVICES).",
			 filler_label(told->filling.by).text);
		if (is_itself(told, 1) && percent(told->filling.by[1].bytes, card->size) >= CULPRIT_PERCENT)
			add_text(words->reading, "This process holds much of the card too, so smaller "
						 "batches may be enough. ");
		break;
	case PLIGHT_ITSELF:
		advise_itself(refusal, told);
		break;
	case PLIGHT_SHARED:
		add_text(words->reading, "No one process holds a third of the card. ");
		set_text(words->advice,
			 "Run fewer processes on this card, or give each a smaller share of it.");
		break;
	case PLIGHT_UNACCOUNTED:
		add_text(words->reading,
			 "The rest is that of processes that are not traced, or of one that has "
			 "ended while its children keep the GPU open. ");
		set_text(words->advice,
			 "See who has the GPU open, with nvidia-smi and fuser -v /dev/nvidia*.");
		break;
	case PLIGHT_UNCLEAR:
		add_text(words->reading,
			 "Every process on a GPU shares its memory, and frameworks keep what they "
			 "have freed. ");
		if (another_stands_out(refusal, told))
			set_text(words->advice,
				 "See whether %s is still needed, and with nvidia-smi who else holds memory "
				 "on that GPU.",
				 filler_label(told->filling.by).text);
		else
			set_text(words->advice, "See with nvidia-smi who else holds memory on that GPU, and "
						"use smaller batches or free buffers sooner.");
	}
}

static void add_holder(struct sheet *sheet, const struct finding *told, size_t place)
{
	const struct filler *filler = &told->filling.by[place];
	const struct card_holder *holder = &told->card.holders[place];
	uint64_t whole = larger(told->card.used, told->filling.by->bytes);
	size_t first_row = sheet->count + 1;

	sheet_row(sheet, place ? "" : "Held by", "%s%s   %s%s%s%s", BYTES(filler->bytes),
		  holder->managed == filler->bytes ? " managed" : "", filler_label(filler).text,
		  holder->workload[0] ? " in " : "", holder->workload,
		  is_itself(told, place) ? " (this process)"
		  : holder->untraced	 ? " (not traced)"
					 : "");
	if (percent(filler->bytes, whole) < LEAST_EXPLAINED_PERCENT)
		return;
	for_each_site(site, &holder->sites)
		if (percent(site->bytes, filler->bytes) >= LEAST_SITE_PERCENT)
			sheet_site(sheet, "", &holder->sites, site);
	for (struct row *row = sheet->rows + first_row; row < sheet->rows + sheet->count; row++) {
		struct row plain = *row;

		set_text(row->text, "  %s", plain.text);
	}
}

bool add_full_card_rows(struct sheet *sheet, const struct finding *told)
{
	const struct card_filling *card = &told->card;
	char row[160];

	set_text(row, "%s%s%s", card->pci, card->pci[0] && card->uuid[0] ? ", " : "", card->uuid);
	if (card->size)
		add_text(row, "%s%s of %s in use", row[0] ? ": " : "", BYTES(card->used), BYTES(card->size));
	if (row[0])
		sheet_row(sheet, "GPU", "%s", row);
	for (size_t i = 0; i < FILLERS && told->filling.by[i].bytes; i++)
		add_holder(sheet, told, i);
	if (card->others)
		sheet_row(sheet, "", "%s   (smaller holders)", BYTES(card->others));
	if (card->size)
		sheet_row(sheet, told->filling.by->bytes ? "" : "Held by", "%s   (unaccounted for)",
			  BYTES(card->unaccounted));
	return told->filling.by->bytes;
}
