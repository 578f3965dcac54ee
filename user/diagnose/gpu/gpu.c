#include "user/diagnose/gpu/gpu.h"

/* Whose fault an Xid or an SXid is, and how grave. user/words/xids.c says what each means. */
struct gpu_class {
	enum cause cause;
	enum severity severity;
	bool whole_card; /* every program on the card is hit, whichever the line names */
};

/* The numbers are those of the open driver's nverror.h, and of NVIDIA's Xid catalogue. */
static const struct {
	struct gpu_class is;
	uint8_t xids[64];
} classes[] = {
	{{CAUSE_APPLICATION, SEVERITY_CRITICAL, false}, {8, 11, 13, 25, 31, 69}},
	{{CAUSE_DRIVER, SEVERITY_CRITICAL, false},
	 {32,  39,  40,	 41,  47,  60,	65,  68,  70,  71,  72,	 73,  75,  76,	77,  80,
	  82,  83,  84,	 85,  86,  88,	89,  96,  97,  98,  99,	 100, 101, 102, 103, 104,
	  105, 109, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 139, 142}},
	{{CAUSE_DRIVER, SEVERITY_WARNING, false}, {37, 38, 44, 66, 67, 78, 141}},
	{{CAUSE_FOLLOW_ON, SEVERITY_NOTICE, false}, {43, 45, 154, 174}},
	{{CAUSE_DRIVER, SEVERITY_CRITICAL, true}, {46, 59, 61, 62, 119, 120, 151, 158, 169}},
	{{CAUSE_HARDWARE, SEVERITY_CRITICAL, true},
	 {48,  58,  64,	 74,  79,  95,	110, 136, 140, 143, 144, 145,
	  146, 147, 148, 149, 150, 155, 167, 171, 172, 173, 175}},
	{{CAUSE_HARDWARE, SEVERITY_WARNING, true},
	 {54, 63, 92, 93, 121, 156, 157, 159, 160, 161, 163, 164, 165, 166, 168, 170, 176}},
	{{CAUSE_HARDWARE, SEVERITY_NOTICE, true}, {162}},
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

static struct gpu_class class_of(const struct gpu_event *event)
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

static bool is_one_of(const char *text, const char *const *choices)
{
	for (; *choices; choices++)
		if (strcmp(text, *choices) == 0)
			return true;
	return false;
}

static enum gpu_refusal refusal_of(const struct gpu_event *event)
{
	static const char *const unmapped[] = {"FAULT_PDE", "FAULT_PTE", "FAULT_VA_LIMIT_VIOLATION",
					       "NOT_VALID", NULL};
	static const char *const forbidden[] = {"FAULT_RO_VIOLATION",	"FAULT_WO_VIOLATION",
						"FAULT_PRIV_VIOLATION", "FAULT_INFO_TYPE_ATOMIC_VIOLATION",
						"NOT_ALLOWED",		NULL};

	/* These have addresses of the card's or the driver's own. */
	if (strstr(event->access_type, "PHYS") || starts_with(event->engine, "BAR") ||
	    strcmp(event->detail, INTEL_GLOBAL_TABLE) == 0)
		return GPU_NOT_THE_PROGRAMS;
	if (strcmp(event->detail, INTEL_NO_MEMORY) == 0)
		return GPU_OTHER_REFUSAL;
	/* UVM has looked at the fault. To the card, all that UVM turns down is simply not mapped. */
	if (event->uvm_reason)
		return event->uvm_reason == UVM_INVALID_ADDRESS	      ? GPU_UNMAPPED
		       : event->uvm_reason == UVM_INVALID_PERMISSIONS ? GPU_FORBIDDEN
								      : GPU_OTHER_REFUSAL;
	if (is_one_of(event->fault_type, forbidden))
		return GPU_FORBIDDEN;
	return !event->fault_type[0] || is_one_of(event->fault_type, unmapped) ? GPU_UNMAPPED
									       : GPU_OTHER_REFUSAL;
}

static void diagnose_page_fault(struct finding *finding)
{
	struct gpu_evidence *gpu = &finding->gpu;

	finding->kind = KIND_GPU_FAULT;
	finding->cause = CAUSE_UNKNOWN;
	gpu->refusal = refusal_of(&gpu->event);
	if (gpu->refusal == GPU_UNMAPPED && gpu->event.has_address && gpu->event.address < NULL_PAGES_END)
		finding->cause = CAUSE_NULL_POINTER;
	else if (gpu->refusal == GPU_FORBIDDEN)
		finding->cause = CAUSE_PROTECTION;
	finding->certain = finding->cause != CAUSE_UNKNOWN;
}

static void name_process(const struct gpu_event *event, struct identity *process)
{
	if (!process->host_pid) {
		process->host_pid = event->host_pid;
		set_text(process->comm, "%s", event->name);
	}
	set_text(process->thread, "%s", event->source == GPU_AMD ? event->thread : event->name);
}

void diagnose_gpu_event(const struct gpu_event *event, struct finding *finding)
{
	struct gpu_class is = class_of(event);

	finding->kind = KIND_GPU_ERROR;
	finding->cause = is.cause;
	finding->severity = is.severity;
	finding->certain = is.cause == CAUSE_HARDWARE || is.cause == CAUSE_FOLLOW_ON;
	finding->count = event->reports;
	finding->time_ns = event->place.time_ns;
	finding->place = event->place;
	finding->gpu = (struct gpu_evidence){
		.event = *event,
		.vendor = event->source == GPU_AMD     ? "amd"
			  : event->source == GPU_INTEL ? "intel"
						       : "nvidia",
		.has_xid = gpu_event_has_number(event),
		.nvswitch = event->source == GPU_SXID,
		.whole_card = is.whole_card,
		.bystander = event->host_pid && !event->names_channel && is.whole_card,
	};
	name_process(event, &finding->process);
	if (!gpu_event_is_nvidias(event) || event->source == GPU_UVM ||
	    gpu_event_is_xid(event, XID_MMU_FAULT))
		diagnose_page_fault(finding);
}

void diagnose_gpu_shortage(const struct gpu_call *call, struct finding *finding)
{
	finding->kind = KIND_MAP_FAILED;
	finding->cause = CAUSE_GPU_MEMORY;
	finding->severity = SEVERITY_NOTICE;
	finding->certain = true;
	finding->limit = (struct limit_evidence){
		.request.call = call->call, .requested = call->bytes, .gpu_status = "NV_ERR_NO_MEMORY"};
}

bool gpu_error_concerns_everyone(const struct finding *finding)
{
	if (finding->kind != KIND_GPU_ERROR || finding->cause == CAUSE_APPLICATION)
		return false;
	if (finding->cause == CAUSE_FOLLOW_ON)
		return finding->gpu.event.xid == XID_RECOVERY_ACTION;
	return finding->cause == CAUSE_HARDWARE || finding->gpu.whole_card || !finding->gpu.event.host_pid;
}
