#include "user/diagnose/pressure/filling.h"

/* Shares of the limit. A process with less than the first is not blamed, and a victim with the second is no
 * small one. */
#define LEAST_BLAMED_PERCENT 20
#define SMALL_VICTIM_PERCENT 25
#define LEAST_GAIN_PERCENT 5
#define LEAST_LISTED_PERCENT 1

#define LEAST_CROWD 4

void fillers_add(struct fillers *fillers, const struct filler *filler)
{
	fillers->each = must_grow(fillers->each, fillers->count, sizeof(*filler));
	fillers->each[fillers->count++] = *filler;
}

void fillers_add_logged(struct fillers *fillers, const struct oom_report_extras *logged,
			uint32_t victim_host_pid)
{
	for (const struct oom_task *task = logged->biggest;
	     task < logged->biggest + OOM_BIGGEST_TASKS && task->pid; task++) {
		struct filler added = {
			task->pid, task->pid, .score_adj = task->score_adj,
			.bytes = add_capped(task->resident, add_capped(task->swapped, task->page_tables))};
		size_t place = 0;

		while (place < fillers->count && fillers->each[place].host_pid != task->pid)
			place++;
		set_text(added.comm, "%s", task->comm);
		if (place < fillers->count)
			fillers->each[place].score_adj = task->score_adj;
		else if (task->pid != victim_host_pid)
			fillers_add(fillers, &added);
	}
}

static int by_bytes(const void *left, const void *right)
{
	const struct filler *a = left, *b = right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes)
		       ?: (a->host_pid > b->host_pid) - (a->host_pid < b->host_pid);
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct filler *)left)->comm, ((const struct filler *)right)->comm)
		       ?: by_bytes(left, right);
}

void fillers_sort(struct fillers *fillers)
{
	if (fillers->count)
		qsort(fillers->each, fillers->count, sizeof(*fillers->each), by_bytes);
}

/* The processes of one name that hold most between them, as a build's compilers do. */
static struct filler biggest_crowd(struct fillers *fillers, const char *but_not)
{
	struct filler biggest = {0}, crowd = {0};

	if (fillers->count)
		qsort(fillers->each, fillers->count, sizeof(*fillers->each), by_name);
	for (size_t i = 0; i < fillers->count; i++) {
		const struct filler *each = &fillers->each[i];

		if (i && strcmp(each->comm, crowd.comm) == 0) {
			crowd.bytes += each->bytes;
			crowd.gained += each->gained;
		} else {
			crowd = *each;
		}
		if (++crowd.processes >= LEAST_CROWD && crowd.bytes > biggest.bytes &&
		    strcmp(crowd.comm, but_not) != 0)
			biggest = crowd;
	}
	return biggest;
}

static struct filler top_gainer(const struct fillers *fillers)
{
	struct filler top = {0};

	for (size_t i = 0; i < fillers->count; i++)
		top = fillers->each[i].gained > top.gained ? fillers->each[i] : top;
	return top;
}

/* `first` is all zero if nobody stands out. */
static void fill_in(struct fillers *fillers, const struct filler *first, uint64_t whole,
		    struct filling *filling)
{
	size_t count = first->bytes != 0;

	filling->by[0] = *first;
	fillers_sort(fillers);
	for (size_t i = 0; i < fillers->count && count < FILLERS; i++) {
		const struct filler *each = &fillers->each[i];
		bool is_first = first->processes ? strcmp(each->comm, first->comm) == 0
						 : first->bytes && each->host_pid == first->host_pid;

		if (!is_first && each->bytes &&
		    (!count || percent(each->bytes, whole) >= LEAST_LISTED_PERCENT))
			filling->by[count++] = *each;
	}
}

void list_fillers(struct fillers *fillers, uint64_t whole, struct filling *filling)
{
	struct filler gainer = top_gainer(fillers), crowd = biggest_crowd(fillers, "");

	/* Relatives count what they share once each. */
	if (crowd.gained > 2 * gainer.gained && crowd.bytes <= whole)
		gainer = crowd;
	fill_in(fillers, percent(gainer.gained, whole) >= LEAST_GAIN_PERCENT ? &gainer : &(struct filler){0},
		whole, filling);
}

/* The kernel takes the biggest, after adding each one's oom_score_adj as thousandths of the limit. */
static enum sparing why_spared(const struct filler *spared, const struct filler *victim,
			       const struct oom_evidence *oom)
{
	if (oom->extras.by_allocating_task)
		return SPARED_NOT_ALLOCATING;
	if (spared->score_adj == EXEMPT_SCORE_ADJ)
		return SPARED_EXEMPT;
	if (spared->processes || spared->bytes <= victim->bytes)
		return SPARED_SMALLER;
	return spared->score_adj < victim->score_adj ? SPARED_BY_SCORE_ADJ : SPARED_NOBODY;
}

static struct filler find_culprit(struct fillers *others, const struct filler *victim,
				  const struct oom_evidence *oom)
{
	struct filler gainer = top_gainer(others), crowd = biggest_crowd(others, victim->comm);
	bool victim_is_small = percent(victim->bytes, oom->limit) < SMALL_VICTIM_PERCENT;
	/* Relatives count what they share once each. */
	bool crowd_is_real =
		oom->usage.known && subtract_capped(oom->usage.anon, oom->anon) >= crowd.bytes / 4 * 3;

	fillers_sort(others);
	if (victim_is_small && others->count && others->each->bytes / 2 >= victim->bytes &&
	    percent(others->each->bytes, oom->limit) >= LEAST_BLAMED_PERCENT &&
	    others->each->gained >= gainer.gained / 2)
		return others->each[0];
	if (percent(gainer.gained, oom->limit) >= LEAST_BLAMED_PERCENT)
		return gainer;
	if (crowd_is_real &&
	    percent(victim_is_small && crowd.bytes / 2 >= victim->bytes ? crowd.bytes : crowd.gained,
		    oom->limit) >= LEAST_BLAMED_PERCENT)
		return crowd;
	return (struct filler){0};
}

void blame_fillers(struct fillers *others, struct finding *finding)
{
	const struct oom_evidence *oom = &finding->oom;
	struct filling *filling = &finding->filling;
	struct filler culprit = {0}, victim = {finding->process.pid, finding->process.host_pid,
					       .score_adj = oom->extras.victim_score_adj,
					       .bytes = add_capped(add_capped(oom->anon, oom->shmem),
								   add_capped(oom->extras.page_tables,
									      oom->extras.victim_swapped))};

	set_text(victim.comm, "%s", finding->process.comm);
	/* On some NUMA nodes, a process's size says nothing of its part. */
	if (oom->extras.has_sizes && oom->limit && !oom->bystander && !oom->extras.much_free &&
	    (finding->cause == CAUSE_CGROUP || finding->cause == CAUSE_GLOBAL))
		culprit = find_culprit(others, &victim, oom);
	filling->passed_over = culprit.bytes ? why_spared(&culprit, &victim, oom) : SPARED_NOBODY;
	filling->victim_score_adj = victim.score_adj;
	/* A log's lone line of the kill says nothing of who else there was. */
	if (oom->extras.has_sizes &&
	    (others->count || oom->extras.task_count || !finding_is_from_log(finding)))
		fillers_add(others, &victim);
	fill_in(others, filling->passed_over ? &culprit : &(struct filler){0}, oom->limit, filling);
}
