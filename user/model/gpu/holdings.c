#include "user/model/gpu/holdings.h"

#include "user/base/base.h"

void gpu_holdings_add(struct gpu_holdings *holdings, const char *uuid, const char *workload, uint64_t bytes)
{
	if (!bytes)
		return;
	holdings->each = must_grow(holdings->each, holdings->count, sizeof(*holdings->each));

	struct gpu_holding *row = &holdings->each[holdings->count++];

	set_text(row->uuid, "%s", uuid);
	set_text(row->workload, "%s", workload);
	row->bytes = bytes;
}

static int by_labels(const void *left, const void *right)
{
	const struct gpu_holding *a = left, *b = right;

	return strcmp(a->uuid, b->uuid) ?: strcmp(a->workload, b->workload);
}

static int by_card_and_bytes(const void *left, const void *right)
{
	const struct gpu_holding *a = left, *b = right;

	return strcmp(a->uuid, b->uuid) ?: (a->bytes < b->bytes) - (a->bytes > b->bytes) ?: by_labels(a, b);
}

static void merge_alike(struct gpu_holdings *holdings)
{
	struct gpu_holding *kept = holdings->each;

	qsort(holdings->each, holdings->count, sizeof(*kept), by_labels);
	for (const struct gpu_holding *row = kept + 1; row < holdings->each + holdings->count; row++) {
		if (by_labels(kept, row) == 0)
			kept->bytes += row->bytes;
		else
			*++kept = *row;
	}
	holdings->count = kept + 1 - holdings->each;
}

void gpu_holdings_bound(struct gpu_holdings *holdings)
{
	size_t cards = 0, place = 0;

	if (!holdings->count)
		return;
	merge_alike(holdings);
	qsort(holdings->each, holdings->count, sizeof(*holdings->each), by_card_and_bytes);
	for (size_t i = 0; i < holdings->count; i++) {
		struct gpu_holding *row = &holdings->each[i];

		place = i && strcmp(row->uuid, row[-1].uuid) == 0 ? place + 1 : 0;
		if (!place && ++cards > GPU_CARDS_CAP)
			holdings->count = i;
		if (place >= WORKLOADS_PER_CARD)
			set_text(row->workload, "other");
	}
	merge_alike(holdings);
}
