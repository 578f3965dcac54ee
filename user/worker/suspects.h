/* Who has kept the worker waiting, so that they cannot do it again and again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum place_kind {
	PLACE_NONE,
	PLACE_DEVICE,
	PLACE_DEBUG_FILES, /* of the binaries on a device */
	PLACE_TMP, /* of a mount namespace */
	PLACE_PROCESS, /* its folder in /proc */
	PLACE_FREE_SPACE, /* of any filesystem */
};

/* Any user can stall a path that leads to a healthy device, so a place is avoided for that user alone. */
struct suspect {
	uint32_t user;
	enum place_kind kind;
	uint64_t place;
};

bool suspect_is_avoided(const struct suspect *suspect);

/* Past an allowance, all files of a user other than root are avoided. */
void suspect_charge(const struct suspect *suspect, uint64_t waited_ns);

/*
 * Takes over a killed worker, to reap it. The kernel may never let it go: the place is avoided until it does,
 * and for a minute at least.
 */
void suspect_blame(const struct suspect *suspect, pid_t worker);
