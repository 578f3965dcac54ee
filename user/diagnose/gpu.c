#include "user/diagnose/gpu.h"

#include "user/base/text.h"
#include "user/base/units.h"

#define XID_MMU_FAULT 31

/* The GPU reports only the page, so a null pointer is any of the first few. */
#define NULL_PAGES_END (64 * KIB)

#define DEBUG_PROGRAM "Run the program under compute-sanitizer to find the kernel at fault."
#define RESTART_PROGRAM "Restart the program; if other programs hit this too, update the driver."
#define RESET_GPU "Drain the GPU and reset it (nvidia-smi --gpu-reset), and have it checked if this returns."
#define SEE_EARLIER "Look at the Xid before this one, which is the cause."
#define WATCH "Nothing is lost yet; have the GPU checked if this repeats."

static const struct xid_meaning {
	unsigned xid;
	enum cause cause;
	enum severity severity;
	const char *meaning;
	const char *action;
} meanings[] = {
	{8, CAUSE_APPLICATION, SEVERITY_CRITICAL, "a channel stopped making progress", RESTART_PROGRAM},
	{13, CAUSE_APPLICATION, SEVERITY_CRITICAL, "a shader or compute kernel raised an exception",
	 DEBUG_PROGRAM},
	{32, CAUSE_DRIVER, SEVERITY_CRITICAL, "the stream of commands to the GPU was corrupt",
	 RESTART_PROGRAM},
	{43, CAUSE_FOLLOW_ON, SEVERITY_NOTICE, "a channel was stopped after a fault", SEE_EARLIER},
	{45, CAUSE_FOLLOW_ON, SEVERITY_NOTICE, "the driver cleared a channel away", SEE_EARLIER},
	{48, CAUSE_HARDWARE, SEVERITY_CRITICAL, "GPU memory had an error that ECC could not correct",
	 RESET_GPU},
	{62, CAUSE_DRIVER, SEVERITY_CRITICAL, "the GPU's power controller halted", RESET_GPU},
	{63, CAUSE_HARDWARE, SEVERITY_WARNING, "a bad row of GPU memory will be replaced at the next reset",
	 WATCH},
	{64, CAUSE_HARDWARE, SEVERITY_CRITICAL, "a bad row of GPU memory could not be replaced", RESET_GPU},
	{69, CAUSE_APPLICATION, SEVERITY_CRITICAL, "the graphics engine was sent an invalid command",
	 RESTART_PROGRAM},
	{74, CAUSE_HARDWARE, SEVERITY_CRITICAL, "an NVLink connection failed", RESET_GPU},
	{79, CAUSE_HARDWARE, SEVERITY_CRITICAL, "the GPU has fallen off the PCI bus",
	 "Reboot the machine, and check the card's power, cooling and seating."},
	{92, CAUSE_HARDWARE, SEVERITY_WARNING, "GPU memory is having many corrected errors", WATCH},
	{94, CAUSE_HARDWARE, SEVERITY_CRITICAL, "a GPU memory error hit one program",
	 "Restart that program, and reset the GPU when it is next idle."},
	{95, CAUSE_HARDWARE, SEVERITY_CRITICAL, "a GPU memory error may have hit every program", RESET_GPU},
	{109, CAUSE_DRIVER, SEVERITY_CRITICAL, "the GPU took too long to switch between programs", RESET_GPU},
	{119, CAUSE_DRIVER, SEVERITY_CRITICAL, "the GPU's firmware did not answer in time", RESET_GPU},
	{120, CAUSE_DRIVER, SEVERITY_CRITICAL, "the GPU's firmware crashed", RESET_GPU},
	{140, CAUSE_HARDWARE, SEVERITY_CRITICAL, "the firmware could not contain a memory error", RESET_GPU},
	{154, CAUSE_FOLLOW_ON, SEVERITY_NOTICE, "the driver changed what recovery it asks for", SEE_EARLIER},
};

static void diagnose_mmu_fault(const struct xid_event *event, struct finding *finding)
{
	bool unmapped =
		strcmp(event->fault_type, "FAULT_PDE") == 0 || strcmp(event->fault_type, "FAULT_PTE") == 0;
	bool process_address = event->has_address && !strstr(event->access_type, "PHYS");

	finding->kind = KIND_GPU_FAULT;
	finding->gpu.meaning = "the GPU accessed an address that it may not";
	finding->gpu.action = DEBUG_PROGRAM;
	if (unmapped && process_address && event->address < NULL_PAGES_END)
		finding->cause = CAUSE_NULL_POINTER;
	else if (strcmp(event->fault_type, "FAULT_RO_VIOLATION") == 0)
		finding->cause = CAUSE_PROTECTION;
	finding->certain = finding->cause != CAUSE_UNKNOWN;
}

void diagnose_xid(const struct xid_event *event, struct finding *finding)
{
	finding->kind = KIND_GPU_ERROR;
	finding->cause = CAUSE_UNKNOWN;
	finding->severity = SEVERITY_CRITICAL;
	finding->gpu = (struct gpu_evidence){
		.event = *event,
		.meaning = "an error that memtrace has no description of",
		.action = "Look the number up in NVIDIA's Xid catalogue.",
	};
	if (event->xid == XID_MMU_FAULT)
		diagnose_mmu_fault(event, finding);
	for (const struct xid_meaning *known = meanings; known < meanings + ARRAY_SIZE(meanings); known++) {
		if (known->xid != event->xid)
			continue;
		finding->cause = known->cause;
		finding->severity = known->severity;
		finding->certain = known->cause == CAUSE_HARDWARE || known->cause == CAUSE_FOLLOW_ON;
		finding->gpu.meaning = known->meaning;
		finding->gpu.action = known->action;
	}
}

bool xid_concerns_everyone(const struct finding *finding)
{
	return finding->cause == CAUSE_HARDWARE ||
	       (finding->cause == CAUSE_DRIVER && !finding->gpu.event.host_pid);
}
