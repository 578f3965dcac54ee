#include "user/worker/confine.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "user/base/capabilities.h"
#include "user/base/file.h"
#include "user/base/units.h"
#include "user/host/proc.h"

#define MOST_MEMORY (1024 * MIB)

#define REFUSE(call)                                                                                         \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                               \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES)

uint64_t confine_capabilities(void)
{
	uint64_t held = capabilities_held();

	/* Of each pair either will do. Without IPC_LOCK a locked stack may not grow past RLIMIT_MEMLOCK. */
	return (held & CAPABILITY(DAC_OVERRIDE) ?: CAPABILITY(DAC_READ_SEARCH)) |
	       (held & CAPABILITY(CHECKPOINT_RESTORE) ?: CAPABILITY(SYS_ADMIN)) | CAPABILITY(SYS_PTRACE) |
	       CAPABILITY(IPC_LOCK);
}

static void lower_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) == 0 && most < limit.rlim_cur)
		(void)setrlimit(resource, &(struct rlimit){most, most});
}

static void refuse_calls(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
#ifdef SYS_open
		REFUSE(open),
#endif
		REFUSE(socket),
		REFUSE(execve),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, OWN_OPEN, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	(void)prctl(PR_SET_SECCOMP, (unsigned long)SECCOMP_MODE_FILTER,
		    &(struct sock_fprog){ARRAY_SIZE(steps), steps});
}

void confine_self(void)
{
	char status[8192];

	(void)read_small_file("/proc/self/status", status, sizeof(status));
	lower_limit(RLIMIT_DATA, keyed_number(status, "\nVmData:") * KIB + MOST_MEMORY);
	lower_limit(RLIMIT_CORE, 0);
	(void)capabilities_keep(confine_capabilities());
	refuse_calls();
}
