#include "user/model/finding/fold.h"

struct fold *fold_new(const struct finding *finding)
{
	struct fold *fold = must_calloc(1, sizeof(*fold));

	fold->finding = *finding;
	fold->latest_ns = fold->evidence_ns = finding->time_ns;
	return fold;
}

void fold_free(struct fold *fold)
{
	folds_free(&fold->followers);
	finding_release(&fold->finding);
	free(fold);
}

void folds_free(struct fold **list)
{
	while (*list) {
		struct fold *fold = *list;

		*list = fold->next;
		fold_free(fold);
	}
}
