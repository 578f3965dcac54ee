#include "user/model/finding/vitals.h"

#include "user/base/base.h"

static struct nearest_to_limit *nearest_to(struct nearest *nearest, enum cause limit)
{
	struct nearest_to_limit *to = nearest->to;

	while (to < nearest->to + NEAREST_LIMITS - 1 && to->count && to->limit != limit)
		to++;
	to->limit = limit;
	return to;
}

static struct nearest_series *farthest(struct nearest_to_limit *to)
{
	struct nearest_series *lowest = to->series;

	for (size_t i = 1; i < to->count; i++)
		lowest = to->series[i].level < lowest->level ? &to->series[i] : lowest;
	return lowest;
}

bool nearest_has_room(struct nearest *nearest, enum cause limit, uint32_t level)
{
	struct nearest_to_limit *to = nearest_to(nearest, limit);

	return to->count < NEAREST_SERIES || level > farthest(to)->level;
}

void nearest_add(struct nearest *nearest, enum cause limit, uint32_t level, const char *comm,
		 const struct workload *workload)
{
	struct nearest_to_limit *to = nearest_to(nearest, limit);
	struct nearest_series added = {.level = level};

	set_text(added.comm, "%s", comm);
	workload_label(workload, added.workload);
	for (struct nearest_series *series = to->series; series < to->series + to->count; series++) {
		if (strcmp(series->comm, added.comm) == 0 && strcmp(series->workload, added.workload) == 0) {
			series->level = larger(series->level, level);
			return;
		}
	}
	if (to->count < NEAREST_SERIES)
		to->series[to->count++] = added;
	else if (level > farthest(to)->level)
		*farthest(to) = added;
}
