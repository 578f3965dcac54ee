/*
 * Calls that were forbidden, though there was room. A seccomp filter and a security module leave no trace of
 * their own, so they are named only once the caller's own mistakes have been ruled out.
 */
#include "user/diagnose/limit/refusal/checks.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define VM_MAYWRITE 0x20
#define VM_MAYEXEC 0x40

/* The first bit up to 6.16, and then the second. Neither kind of kernel uses the other's. */
#define VM_SEALED (1ULL << 63 | 1ULL << 42)

#define CLONE_NAMESPACES                                                                                     \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |        \
	 CLONE_NEWNET)

static void forbids(struct checks *checks, enum policy policy, bool certain)
{
	struct limit_evidence *evidence = &checks->finding->limit;

	if (!fails_without_amounts(checks, CAUSE_POLICY))
		return;
	evidence->policy = policy;
	checks->finding->certain = certain;
	if (checks->obstacles->file.inode)
		text_clean(evidence->file, sizeof(evidence->file), checks->failure->path ?: "", PATH_SIZE);
}

/* The PROT_* that it asks for. */
static unsigned protection(const struct call_request *request)
{
	if (request->call != CALL_SHMAT)
		return request->prot;
	return (request->flags & SHM_EXEC ? PROT_EXEC : 0) | (request->flags & SHM_RDONLY ? 0 : PROT_WRITE);
}

static bool gains_code(const struct checks *checks)
{
	return protection(checks->request) & PROT_WRITE ||
	       (checks->request->call == CALL_MPROTECT && checks->failure->range.some_lack & VM_EXEC);
}

/* Whether the file, the segment or the address would give this error with no policy at all. */
static bool may_be_mistake(const struct checks *checks)
{
	const struct call_request *request = checks->request;
	unsigned traits = checks->obstacles->file_traits;
	bool shares_writes = request->flags & MAP_SHARED && request->prot & PROT_WRITE;

	if (request->call == CALL_MPROTECT)
		return request->error == EACCES &&
		       checks->failure->range.some_lack &
			       (VM_MAYEXEC | (request->prot & PROT_WRITE ? VM_MAYWRITE : 0));
	if (request->call == CALL_SHMAT)
		return false;
	if (request->flags & (MAP_FIXED | MAP_FIXED_NOREPLACE) && request->address < NULL_PAGES_END)
		return true;
	if (request->flags & MAP_ANONYMOUS)
		return false;
	/* A driver has its own reasons, and a memfd's seals give EPERM. */
	return !(traits & FILE_REGULAR) || !(traits & FILE_READABLE) ||
	       (shares_writes && (!(traits & FILE_WRITABLE) || request->error == EPERM));
}

/* By custom a filter gives EPERM and a module EACCES. Of the usual modules, only SELinux looks at anonymous
 * memory. */
static void blame_filter_or_module(struct checks *checks)
{
	const struct obstacles *obstacles = checks->obstacles;
	bool is_eperm = checks->request->error == EPERM;

	if (obstacles->filtering == FILTER_POSSIBLE &&
	    (is_eperm || (!obstacles->file.inode && !obstacles->selinux_enforces)))
		forbids(checks, POLICY_SECCOMP, is_eperm);
	else
		forbids(checks, POLICY_LSM, false);
}

static void check_code(struct checks *checks)
{
	const struct call_request *request = checks->request;
	bool is_eperm = request->error == EPERM;

	if (checks->obstacles->file_traits & FILE_ON_NOEXEC && is_eperm == (request->call == CALL_MMAP))
		forbids(checks, POLICY_NOEXEC_MOUNT, true);
	else if (may_be_mistake(checks))
		return;
	else if (!is_eperm && checks->obstacles->denies_write_execute && gains_code(checks))
		forbids(checks, POLICY_DENY_WRITE_EXECUTE, true);
	/* A segment's own permissions give EACCES. */
	else if (is_eperm || request->call != CALL_SHMAT)
		blame_filter_or_module(checks);
}

static bool alters_mappings(enum call call)
{
	return call == CALL_MMAP || call == CALL_MUNMAP || call == CALL_MPROTECT || call == CALL_MREMAP ||
	       call == CALL_MADVISE || call == CALL_REMAP_FILE_PAGES;
}

void check_policy(struct checks *checks)
{
	const struct call_request *request = checks->request;
	const struct obstacles *obstacles = checks->obstacles;
	bool is_eperm = request->error == EPERM;

	if (obstacles->filtering == FILTER_REFUSED) {
		forbids(checks, POLICY_SECCOMP, true);
	} else if (request->call == CALL_FORK) {
		/* A namespace takes a capability. */
		if (is_eperm && obstacles->filtering == FILTER_POSSIBLE &&
		    !(request->flags & CLONE_NAMESPACES))
			forbids(checks, POLICY_SECCOMP, true);
	} else if (exec_was_fatal(request)) {
		if (request->error == EACCES)
			forbids(checks,
				obstacles->denies_write_execute ? POLICY_DENY_WRITE_EXECUTE : POLICY_LSM,
				false);
	} else if (is_eperm && alters_mappings(request->call) &&
		   checks->failure->range.some_have & VM_SEALED) {
		forbids(checks, POLICY_SEALED, true);
	} else if ((is_eperm || request->error == EACCES) && protection(request) & PROT_EXEC) {
		check_code(checks);
	}
}
