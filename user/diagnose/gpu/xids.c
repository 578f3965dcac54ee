/* The numbers are those of the open driver's nverror.h, and of NVIDIA's Xid catalogue. */
#include "user/diagnose/gpu/xids.h"

#include "user/base/memory.h"

static const struct {
	struct gpu_class is;
	uint8_t xids[64];
} classes[] = {
	{{CAUSE_APPLICATION, SEVERITY_CRITICAL, false}, {8, 11, 13, 25, 31, 69}},
	{{CAUSE_DRIVER, SEVERITY_CRITICAL, false},
	 {32,  39,  40,	 41,  47,  65,	68,  70,  71,  72,  73,	 75,  76,  77,	80,
	  82,  83,  84,	 85,  86,  88,	89,  96,  97,  98,  99,	 100, 101, 102, 103,
	  104, 105, 109, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 139, 142}},
	{{CAUSE_DRIVER, SEVERITY_WARNING, false}, {38, 44}},
	{{CAUSE_FOLLOW_ON, SEVERITY_NOTICE, false}, {43, 45, 154}},
	{{CAUSE_DRIVER, SEVERITY_CRITICAL, true}, {46, 59, 61, 62, 119, 120, 158}},
	{{CAUSE_HARDWARE, SEVERITY_CRITICAL, true},
	 {48,  58,  64,	 74,  79,  95,	110, 136, 140, 143, 144, 145,
	  146, 147, 148, 149, 150, 155, 157, 161, 167, 171, 172}},
	{{CAUSE_HARDWARE, SEVERITY_WARNING, true}, {63, 92, 93, 121, 156, 160, 168}},
	{{CAUSE_HARDWARE, SEVERITY_CRITICAL, false}, {94}},
	{{CAUSE_APPLICATION, SEVERITY_WARNING, false}, {108, 137}},
};

static enum severity sxid_severity(const struct gpu_event *event)
{
	if (event->xid == SXID_THERMAL_SHUTDOWN || event->grade == GPU_FATAL)
		return SEVERITY_CRITICAL;
	if (event->xid == SXID_SLOWDOWN_START)
		return SEVERITY_WARNING;
	return event->xid == SXID_SLOWDOWN_END || event->grade == GPU_NONFATAL ? SEVERITY_NOTICE
									       : SEVERITY_WARNING;
}

struct gpu_class gpu_event_class(const struct gpu_event *event)
{
	unsigned xid = gpu_event_xid(event);

	if (event->source == GPU_SXID)
		return (struct gpu_class){CAUSE_HARDWARE, sxid_severity(event), true};
	if (gpu_link_error_is_mild(event))
		return (struct gpu_class){CAUSE_HARDWARE, SEVERITY_WARNING, true};
	for (size_t row = 0; xid && xid <= UINT8_MAX && row < ARRAY_SIZE(classes); row++)
		if (memchr(classes[row].xids, (int)xid, sizeof(classes[row].xids)))
			return classes[row].is;
	return (struct gpu_class){CAUSE_UNKNOWN, SEVERITY_WARNING, false};
}
