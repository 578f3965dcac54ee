#include "user/worker/confine.h"

#include <seccomp.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "user/base/base.h"
#include "user/base/capabilities.h"
#include "user/base/file.h"
#include "user/base/scan.h"

#define MOST_MEMORY (1024 * MIB)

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

/* The ring and the probes' variables are mapped, and a fork shares them. */
static int unmap_kernel_objects(void)
{
	auto_fclose FILE *maps = fopen("/proc/self/maps", "re");
	auto_free char *line = NULL;
	size_t size = 0;
	uint64_t start, end;

	while (maps && getline(&line, &size, maps) > 0) {
		const char *at = line;

		if (strstr(line, " anon_inode:") && scan_hex(&at, &start) && scan_literal(&at, "-") &&
		    scan_hex(&at, &end) && munmap((void *)start, end - start))
			return -errno;
	}
	return maps ? 0 : -errno;
}

static int refuse_calls(void)
{
	static const int refused[] = {SCMP_SYS(open),	SCMP_SYS(openat2), SCMP_SYS(creat),
				      SCMP_SYS(socket), SCMP_SYS(execve),  SCMP_SYS(execveat)};

	/* The first level loads by prctl. Asking for others is a call that systemd's filter would refuse. */
	(void)seccomp_api_set(1);

	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int error = filter ? seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1) : -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		error = error ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), refused[i], 0);
	error = error
			?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(openat), 1,
					    SCMP_A2(SCMP_CMP_MASKED_EQ, OWN_OPEN, 0));
	error = error ?: seccomp_load(filter);
	seccomp_release(filter);
	return error;
}

int confine_self(void)
{
	char status[8192];

	(void)read_small_file("/proc/self/status", status, sizeof(status));
	lower_limit(RLIMIT_DATA, keyed_number(status, "\nVmData:") * KIB + MOST_MEMORY);
	lower_limit(RLIMIT_CORE, 0);
	(void)capabilities_keep(confine_capabilities());
	return unmap_kernel_objects() ?: refuse_calls();
}
