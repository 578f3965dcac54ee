/* The limits that a new System V segment meets: newseg(). */
#include "user/diagnose/limit/refusal/checks.h"

#include <sys/shm.h>

#include "user/model/space/calls.h"

static void check_namespace(struct checks *checks, uint64_t length)
{
	const struct segment_quotas *segments = &checks->obstacles->segments;

	if (exceeds(checks, segments->bytes.used, length, segments->bytes.limit))
		fails_at_setting(checks, CAUSE_SHM_LIMIT, "kernel.shmall", segments->bytes);
	if (add_capped(segments->count.used, checks->lenient ? 1 + segments->count.limit / 50 : 0) >=
		    segments->count.limit &&
	    fails_at_setting(checks, CAUSE_SHM_LIMIT, "kernel.shmmni", segments->count))
		checks->finding->limit.counts_segments = true;
}

void check_shmget(struct checks *checks)
{
	const struct call_request *request = checks->request;
	uint64_t length = page_up(request->length), largest = checks->obstacles->segments.largest;
	bool creates = request->fd == IPC_PRIVATE || request->flags & IPC_CREAT;

	if (request->error == EINVAL && creates && request->length > largest)
		fails_at_setting(checks, CAUSE_SHM_LIMIT, "kernel.shmmax", (struct quota){0, largest});
	else if (request->error == ENOSPC)
		check_namespace(checks, length);
	else if (request->error == ENOMEM && request->flags & SHM_HUGETLB)
		check_huge_pages(checks, length);
	else if (request->error == ENOMEM &&
		 (!(request->flags & SHM_NORESERVE) || checks->machine->overcommit_mode == OVERCOMMIT_STRICT))
		check_commit(checks, length);
}
