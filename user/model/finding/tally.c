#include "user/model/finding/tally.h"

uint64_t tally_add(struct log_tally *tally, const struct finding *finding)
{
	struct tally_key key = {.kind = finding->kind, .cause = finding->cause};
	struct tally_row *row;

	set_text(key.name, "%s", finding->process.comm[0] ? finding->process.comm : finding->process.thread);
	if (!key.name[0])
		set_text(key.name, "%s", finding->workload.unit);
	set_text(key.host, "%s", finding->place.host);
	if (finding->kind == KIND_GPU_FAULT || finding->kind == KIND_GPU_ERROR) {
		key.xid = finding->gpu.event.xid;
		set_text(key.pci, "%s", finding->gpu.event.pci);
	}
	tally->findings++;
	tally->has_hosts |= key.host[0];
	HASH_FIND(hh, tally->rows, &key, sizeof(key), row);
	if (!row && HASH_COUNT(tally->rows) == TALLY_ROWS_CAP) {
		tally->findings_left_out++;
		return 1;
	}
	if (!row) {
		row = must_calloc(1, sizeof(*row));
		row->key = key;
		HASH_ADD(hh, tally->rows, key, sizeof(key), row);
	}
	row->count += finding->count;
	return ++row->findings;
}

static int by_findings(const struct tally_row *a, const struct tally_row *b)
{
	return (a->findings < b->findings) - (a->findings > b->findings);
}

void tally_sort(struct log_tally *tally)
{
	HASH_SORT(tally->rows, by_findings);
}

void tally_release(struct log_tally *tally)
{
	HASH_FREE_ALL(tally->rows);
}
