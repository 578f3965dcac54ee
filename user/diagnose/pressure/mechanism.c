#include "user/diagnose/pressure/filling.h"

/* Copies come on top of their originals, so fewer of them fill a limit. */
#define COPIED_PERCENT 20

#define LEAST_HUGE_LOOKED 4
#define SPARSE_PERCENT 75

static bool explains(struct filling *filling, enum mechanism mechanism, uint64_t bytes, uint64_t whole)
{
	if (!whole ||
	    percent(bytes, whole) <
		    (mechanism == MECHANISM_COPY_ON_WRITE ? COPIED_PERCENT : CULPRIT_PERCENT) ||
	    bytes <= filling->mechanism_bytes)
		return false;
	filling->mechanism = mechanism;
	filling->mechanism_bytes = smaller(bytes, whole);
	return true;
}

void find_mechanism(const struct cgroup_usage *usage, uint64_t whole, struct filling *filling)
{
	explains(filling, MECHANISM_PAGE_TABLES, usage->page_tables, whole);
	explains(filling, MECHANISM_SOCKETS, usage->sockets, whole);
	if (usage->shmem > larger(usage->anon, larger(usage->kernel, usage->file)))
		explains(filling, MECHANISM_SHMEM, usage->shmem, whole);
}

static uint64_t whole_of(const struct finding *finding)
{
	return finding->cause == CAUSE_CGROUP ? finding->oom.limit
	       : finding->cause == CAUSE_GLOBAL && !finding->oom.extras.much_free
		       ? finding->oom.extras.ram ?: finding->oom.limit
		       : 0;
}

void find_mechanism_of_kill(struct finding *finding)
{
	find_mechanism(&finding->oom.usage, whole_of(finding), &finding->filling);
	/* A cgroup's statistics have them only in v2, and since Linux 5.11. */
	explains(&finding->filling, MECHANISM_PAGE_TABLES, finding->oom.extras.page_tables,
		 whole_of(finding));
}

static uint64_t touched_since(const struct process *process, enum touch_kind kind, uint64_t time_ns)
{
	uint64_t bytes = 0;

	for_each_region(touch, &process->space->touched, 0, UINT64_MAX)
		if (touch->made_by->touch_kind == kind && touch->made_by->time_ns >= time_ns)
			bytes += touch->made_by->touched_bytes;
	return bytes;
}

/* Writing to a page that was only read faults in the same way. But that makes the process larger, and a copy
 * does not. */
static uint64_t copied_since(const struct process *process, uint64_t fork_ns)
{
	const struct growth_record *growth = &process->growth;
	uint64_t grown =
		subtract_capped(growth->latest.own, growth_own_from(growth, fork_ns, growth->latest.own));
	uint64_t fresh =
		touched_since(process, TOUCH_FRESH, fork_ns) + touched_since(process, TOUCH_HUGE, fork_ns);

	return subtract_capped(touched_since(process, TOUCH_REWRITE, fork_ns), subtract_capped(grown, fresh));
}

static bool shares_pages_with(const struct process *child, const struct process *parent)
{
	return parent && !parent->exited_ns && !child->exited_ns &&
	       child->parent_host_pid == parent->host_pid && child->image_id &&
	       child->image_id == parent->image_id && child->space != parent->space;
}

static struct filler filler_of(const struct process *process)
{
	struct filler filler = {process->identity.pid, .host_pid = process->host_pid};

	set_text(filler.comm, "%s", process->identity.comm);
	return filler;
}

static struct process *find_copier(struct process *processes, struct process *victim, struct finding *finding)
{
	struct process *parent = process_find(processes, victim->parent_host_pid);
	struct process *head = shares_pages_with(victim, parent) ? parent : victim, *eldest = NULL,
		       *copier = NULL;
	uint64_t all = 0, most = 0;

	for (struct process *child = processes; child; child = child->hh.next) {
		if (!shares_pages_with(child, head))
			continue;

		uint64_t copied = copied_since(child, child->start_ns);

		eldest = eldest && eldest->start_ns < child->start_ns ? eldest : child;
		copier = copied > most ? child : copier;
		most = larger(most, copied);
		all += copied;
	}
	if (!eldest)
		return NULL;

	uint64_t by_head = copied_since(head, eldest->start_ns);

	if (!explains(&finding->filling, MECHANISM_COPY_ON_WRITE, all + by_head, whole_of(finding)))
		return NULL;
	copier = !copier || by_head >= most ? head : copier;
	finding->filling.forked_ns = eldest->start_ns;
	finding->filling.copier = filler_of(copier);
	finding->filling.sharer = filler_of(copier == head ? eldest : head);
	return copier;
}

struct process *find_sampled_mechanism(struct process *processes, struct process *victim,
				       struct finding *finding)
{
	const struct oom_evidence *oom = &finding->oom;

	if (oom->huge_looked >= LEAST_HUGE_LOOKED &&
	    percent(oom->huge_sparse, oom->huge_looked) >= SPARSE_PERCENT)
		explains(&finding->filling, MECHANISM_HUGE_PAGES,
			 smaller(larger(oom->usage.huge_pages, touched_since(victim, TOUCH_HUGE, 0)),
				 oom->anon + oom->shmem),
			 whole_of(finding));
	return oom->bystander ? NULL : find_copier(processes, victim, finding);
}
