#include "user/base/capabilities.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t capabilities_held(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = {0};

	(void)syscall(SYS_capget, &header, halves);
	return (uint64_t)halves[1].effective << 32 | halves[0].effective;
}

int capabilities_keep(uint64_t wanted)
{
	uint64_t kept = wanted & capabilities_held();
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = {
		{.effective = (uint32_t)kept, .permitted = (uint32_t)kept},
		{.effective = kept >> 32, .permitted = kept >> 32},
	};

	/* This takes CAP_SETPCAP. Without that, no_new_privs does the bounding set's job. */
	for (unsigned long number = 0; number < 64; number++)
		if (!(kept >> number & 1))
			(void)prctl(PR_CAPBSET_DROP, number, 0UL, 0UL, 0UL);
	return syscall(SYS_capset, &header, halves) || prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) ? -errno
												      : 0;
}
