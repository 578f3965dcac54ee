/* Reads the parameters of NVIDIA's ioctls, whose layouts differ between drivers. */
#pragma once

#include "bpf/wire/gpu.h"
#include "user/model/gpu/event.h"

/* Offsets of the statuses that have moved. All are 0 for a driver that is not known. */
struct nvidia_layout {
	uint32_t map_status;
	uint32_t pool_status;
	uint32_t free_status;
	bool free_has_length;
	uint32_t short_alloc_status; /* RM_ALLOC with 32 bytes of parameters */
	uint32_t middle_alloc_status; /* with 40 */
};

/* `version` is such as "535.261.03". */
struct nvidia_layout nvidia_layout_of(const char *version);

/* That of the driver that is loaded now. */
struct nvidia_layout nvidia_read_layout(void);

/* False for a call that changed nothing, unless it failed for want of GPU memory. */
bool nvidia_call_decode(const struct nvidia_layout *layout, const struct wire_gpu_call *record,
			struct gpu_call *call);
