/* Words for a call that was forbidden, though there was room. */
#include "user/words/refusal/refusal.h"

#include <sys/mman.h>

static bool wants_code(const struct call_request *request)
{
	return request->prot & PROT_EXEC || request->call == CALL_SHMAT || request->call == CALL_EXECVE;
}

static const char *what_was_asked(const struct call_request *request)
{
	if (request->call == CALL_FORK)
		return "this way of starting a thread or process";
	if (!wants_code(request))
		return "this call";
	return request->prot & PROT_WRITE ? "memory that is both writable and executable"
					  : "making this memory executable";
}

static void name_cause(const struct finding *limit, struct words *words)
{
	const struct limit_evidence *evidence = &limit->limit;
	const char *asked = what_was_asked(&evidence->request);

	if (evidence->policy == POLICY_NOEXEC_MOUNT)
		add_text(words->summary, "%.200s is on a noexec mount",
			 evidence->file[0] ? evidence->file : "the file");
	else if (evidence->policy == POLICY_SEALED)
		add_text(words->summary, "the mapping is sealed (mseal)");
	else if (evidence->policy == POLICY_DENY_WRITE_EXECUTE)
		add_text(words->summary, "MemoryDenyWriteExecute (PR_SET_MDWE) forbids %s", asked);
	else if (evidence->policy == POLICY_SECCOMP)
		add_text(words->summary, "its seccomp filter forbids %s", asked);
	else if (evidence->file[0])
		add_text(words->summary, "a security module forbids running code from %.200s",
			 evidence->file);
	else
		add_text(words->summary, "a security module forbids %s", asked);
	add_text(words->summary, "; no memory ran out");
}

static const char *cure(const struct limit_evidence *evidence)
{
	switch (evidence->policy) {
	case POLICY_NOEXEC_MOUNT:
		return "Put the file where code may run (if the program unpacks it, by TMPDIR or "
		       "java.io.tmpdir), or mount that filesystem with exec.";
	case POLICY_SEALED:
		return "Leave that range alone, or do not seal it: a seal cannot be lifted.";
	case POLICY_DENY_WRITE_EXECUTE:
		return evidence->request.call == CALL_EXECVE
			       ? "Link it with no segment that is both writable and executable (readelf -l), "
				 "or set MemoryDenyWriteExecute=no in its systemd unit."
			       : "Set MemoryDenyWriteExecute=no in its systemd unit, or turn off the "
				 "program's JIT compiler.";
	case POLICY_SECCOMP:
		if (evidence->request.call == CALL_FORK)
			return "Allow the call in its seccomp profile. One that is older than clone3 must "
			       "answer that with ENOSYS, as Docker's does from 20.10.10.";
		return wants_code(&evidence->request)
			       ? "Set MemoryDenyWriteExecute=no in its systemd unit, allow the call in its "
				 "seccomp profile, or turn off the program's JIT compiler."
			       : "Allow the call in its seccomp profile (SystemCallFilter= in systemd).";
	default:
		return "Find the denial in the audit log (ausearch -m avc, or dmesg), and allow it in the "
		       "SELinux policy or the AppArmor profile.";
	}
}

static void advise(const struct finding *limit, struct finding *told)
{
	const struct limit_evidence *evidence = &limit->limit;
	struct words *words = &told->words;

	if (exec_was_fatal(&evidence->request))
		add_text(words->reading, "The old program was gone by then, so the kernel sends SIGSEGV in "
					 "place of an error. ");
	else if (evidence->policy == POLICY_LSM)
		add_text(words->reading,
			 "Ruled out: the mount, how the file was opened, a seal and PR_SET_MDWE. %s",
			 evidence->obstacles.filtering == FILTER_POSSIBLE ? "Its seccomp filter is not. "
									  : "");
	else if (evidence->policy == POLICY_SECCOMP && !limit->certain)
		add_text(words->reading, "A security module could give the same error. ");
	set_text(words->advice, "%s", cure(evidence));
}

const struct refusal_words policy_words = {name_cause, advise, NULL};
