#include "user/model/gpu/cards.h"

#include "user/base/base.h"
#include "user/base/scan.h"

#define FAULTER_LIFETIME (24 * 3600 * SECOND)

struct gpu_card *gpu_cards_find(const struct gpu_cards *cards, const char *pci)
{
	for (size_t i = 0; i < cards->count; i++)
		if (strcmp(cards->card[i].pci, pci) == 0)
			return &cards->card[i];
	return NULL;
}

struct gpu_card *gpu_cards_find_uuid(const struct gpu_cards *cards, const char *uuid)
{
	for (size_t i = 0; uuid[0] && i < cards->count; i++)
		if (strcmp(cards->card[i].uuid, uuid) == 0)
			return &cards->card[i];
	return NULL;
}

struct gpu_card *gpu_cards_need(struct gpu_cards *cards, const char *pci)
{
	struct gpu_card *card = gpu_cards_find(cards, pci);

	if (card || !pci[0] || cards->count == GPU_CARDS_CAP)
		return card;
	cards->card = must_grow(cards->card, cards->count, sizeof(*card));
	card = &cards->card[cards->count++];
	*card = (struct gpu_card){.minor = -1};
	set_text(card->pci, "%s", pci);
	return card;
}

struct gpu_card *gpu_cards_update(struct gpu_cards *cards, const struct gpu_card *found)
{
	struct gpu_card *card = gpu_cards_need(cards, found->pci);

	if (!card)
		return NULL;
	card->minor = found->minor;
	card->memory = found->memory;
	if (found->uuid[0])
		set_text(card->uuid, "%s", found->uuid);
	return card;
}

/* Workers are numbered, and so are versions. */
static bool differ_only_in_digits(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, DIGITS);
		b += strspn(b, DIGITS);
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static bool are_related(const struct gpu_faulter *a, const struct gpu_faulter *b)
{
	bool alike = a->program[0] && b->program[0] ? differ_only_in_digits(a->program, b->program)
						    : differ_only_in_digits(a->name, b->name);

	return alike || a->host_pid == b->host_pid || a->host_pid == b->parent_host_pid ||
	       a->parent_host_pid == b->host_pid;
}

static struct gpu_faulter *find_relative(const struct gpu_card *card, const struct gpu_faulter *faulter)
{
	for (size_t i = 0; i < card->faulter_count; i++)
		if (are_related(&card->faulters[i], faulter) &&
		    is_within(card->faulters[i].time_ns, faulter->time_ns, FAULTER_LIFETIME))
			return &card->faulters[i];
	return NULL;
}

void gpu_card_note_fault(struct gpu_card *card, const struct gpu_faulter *faulter)
{
	struct gpu_faulter *slot = find_relative(card, faulter);

	if (slot) {
		slot->time_ns = faulter->time_ns;
		return;
	}
	if (card->faulter_count < GPU_FAULTERS_CAP) {
		card->faulters = must_grow(card->faulters, card->faulter_count, sizeof(*slot));
		card->faulters[card->faulter_count++] = *faulter;
		return;
	}
	slot = card->faulters;
	for (size_t i = 1; i < card->faulter_count; i++)
		if (card->faulters[i].time_ns < slot->time_ns)
			slot = &card->faulters[i];
	*slot = *faulter;
}

/* A program that faults wherever it runs says nothing of any card. */
static bool faults_elsewhere(const struct gpu_cards *cards, const struct gpu_card *card,
			     const struct gpu_faulter *faulter)
{
	for (const struct gpu_card *other = cards->card; other < cards->card + cards->count; other++)
		if (other != card && find_relative(other, faulter))
			return true;
	return false;
}

unsigned gpu_card_unrelated_faulters(const struct gpu_cards *cards, const struct gpu_card *card,
				     uint64_t time_ns)
{
	unsigned count = 0;

	for (size_t i = 0; i < card->faulter_count; i++)
		count += is_within(card->faulters[i].time_ns, time_ns, FAULTER_LIFETIME) &&
			 !faults_elsewhere(cards, card, &card->faulters[i]);
	return count;
}

void gpu_cards_release(struct gpu_cards *cards)
{
	for (size_t i = 0; i < cards->count; i++)
		free(cards->card[i].faulters);
	free(cards->card);
	*cards = (struct gpu_cards){0};
}

bool scan_pci(const char **cursor, bool with_function, char pci[PCI_SIZE])
{
	size_t length = *cursor ? strspn(*cursor, HEX_DIGITS ":") : 0;
	const char *start = *cursor;

	while (length && start[length - 1] == ':')
		length--;
	if (length < strlen("0000:00:00") || length + strlen(".0") >= PCI_SIZE)
		return false;
	*cursor += length;
	if (start[length] == '.' && start[length + 1] && strchr(HEX_DIGITS, start[length + 1]))
		*cursor += strlen(".0");
	text_clean(pci, PCI_SIZE, start, with_function ? (size_t)(*cursor - start) : length);
	return true;
}
