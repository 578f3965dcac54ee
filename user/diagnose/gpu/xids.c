/* The numbers are those of the open driver's nverror.h, and of NVIDIA's Xid catalogue. */
#include "user/diagnose/gpu/xids.h"

/* These say in their text whether they are fatal. */
#define XID_FIRST_NVLINK5 144
#define XID_LAST_NVLINK5 150

#define DEBUG "Run the program under compute-sanitizer to find the kernel at fault."
#define RESTART "Restart the program; if other programs hit this too, update the driver."
#define RESET "Drain the GPU and reset it (nvidia-smi --gpu-reset), and have it checked if this returns."
#define RESET_IDLE "Reset the GPU when it is next idle (nvidia-smi --gpu-reset)."
#define REPLACE "Drain the GPU, reset it, and have it checked: it may need replacing."
#define REBOOT "Reboot the machine, and check the card's power, cooling and seating."
#define RELINK "Drain and reset the GPUs on that link, and have it checked if this returns."
#define WATCH "Nothing is lost yet; have the GPU checked if this repeats."
#define WATCH_LINK "Have the link checked if this repeats, or if jobs fail or slow down."
#define RESET_FABRIC "Stop the jobs, reset every GPU and NVSwitch, and restart Fabric Manager."
#define REPORT "Nothing need be done unless programs fail; then update the driver."
#define CHECK_PEERS                                                                                          \
	"Check that the program keeps its peers' memory mapped, and look for an Xid on the other GPU."

#define PROGRAM CAUSE_APPLICATION, SEVERITY_CRITICAL, false
#define DRIVER CAUSE_DRIVER, SEVERITY_CRITICAL, false
#define DRIVER_WARNING CAUSE_DRIVER, SEVERITY_WARNING, false
#define FIRMWARE CAUSE_DRIVER, SEVERITY_CRITICAL, true
#define CARD CAUSE_HARDWARE, SEVERITY_CRITICAL, true
#define CARD_WARNING CAUSE_HARDWARE, SEVERITY_WARNING, true
#define CARD_NOTICE CAUSE_HARDWARE, SEVERITY_NOTICE, true
#define FOLLOW_ON CAUSE_FOLLOW_ON, SEVERITY_NOTICE, false

#define SXID_SLOWDOWN_START 10004
#define SXID_SLOWDOWN_END 10005
#define SXID_THERMAL_SHUTDOWN 10006

static const struct {
	uint8_t xids[20]; /* 0 ends the list, unless it is full */
	struct xid_meaning is;
} table[] = {
	{{8},
	 {PROGRAM, "work on the GPU stopped making progress",
	  "Look for a kernel that never ends, or that outlasts the display's watchdog."}},
	{{11, 25, 69}, {PROGRAM, "the graphics engine was sent an invalid command", RESTART}},
	{{13}, {PROGRAM, "a shader or compute kernel raised an exception", DEBUG}},
	{{31}, {PROGRAM, "the GPU accessed an address that it may not", DEBUG}},
	{{32, 80},
	 {DRIVER, "the stream of commands to the GPU was corrupt",
	  "Restart the program; if other programs hit this too, check the PCIe link and the machine's RAM."}},
	{{38, 44}, {DRIVER_WARNING, "the graphics engine faltered while switching between programs", REPORT}},
	{{39, 40, 41, 70, 71, 72, 75, 76, 77, 85, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135},
	 {DRIVER, "a copy engine failed", RESTART}},
	{{43},
	 {FOLLOW_ON, "a program's work on the GPU was stopped after an error in it",
	  "Look for a failed assert or a trap in a kernel; compute-sanitizer shows where."}},
	{{45},
	 {FOLLOW_ON, "the driver cleared away a program's work on the GPU",
	  "Nothing, if the program was being stopped; otherwise look for an earlier Xid."}},
	{{46, 158}, {FIRMWARE, "the GPU stopped answering", RESET}},
	{{47, 65, 73, 142}, {DRIVER, "the video encoder failed", RESTART}},
	{{48, 171, 172}, {CARD, "GPU memory had an error that ECC could not correct", REPLACE}},
	{{58}, {CARD, "GPU memory is unstable", REPLACE}},
	{{59, 61, 62}, {FIRMWARE, "one of the GPU's own controllers halted", RESET}},
	{{68, 83, 84, 88, 89, 96, 97, 98}, {DRIVER, "a video decoding engine failed", RESTART}},
	{{63},
	 {CARD_WARNING, "a bad part of GPU memory will be taken out of use at the next reset", RESET_IDLE}},
	{{64}, {CARD, "a bad part of GPU memory could not be taken out of use", REPLACE}},
	{{74, 144, 145, 146, 147, 148, 149, 150, 155}, {CARD, "an NVLink connection had an error", RELINK}},
	{{79}, {CARD, "the GPU has fallen off the PCI bus", REBOOT}},
	{{82, 99, 100, 101, 102, 103, 104, 105}, {DRIVER, "a JPEG decoder failed", RESTART}},
	{{86, 139}, {DRIVER, "an optical-flow engine failed", RESTART}},
	{{92}, {CARD_WARNING, "GPU memory is having many corrected errors", WATCH}},
	{{93}, {CARD_WARNING, "the GPU's record of its own errors has been rewritten too often", WATCH}},
	{{94},
	 {CAUSE_HARDWARE, SEVERITY_CRITICAL, false, "a GPU memory error hit one program",
	  "Restart that program, and reset the GPU when it is next idle."}},
	{{95}, {CARD, "a GPU memory error may have hit every program", RESET}},
	{{108, 137},
	 {CAUSE_APPLICATION, SEVERITY_WARNING, false, "another GPU refused an access over NVLink",
	  CHECK_PEERS}},
	{{109},
	 {DRIVER, "the GPU took too long to switch between programs",
	  "Restart the program, and reset the GPU if other programs hang too."}},
	{{110}, {CARD, "the GPU's security monitor found a fault", REBOOT}},
	{{119}, {FIRMWARE, "the GPU's firmware did not answer in time", RESET}},
	{{120}, {FIRMWARE, "the GPU's firmware crashed", RESET}},
	{{121},
	 {CARD_WARNING, "the link between the CPU and the GPU had errors, which were corrected", WATCH}},
	{{136}, {CARD, "an NVLink connection could not be brought up", RELINK}},
	{{140}, {CARD, "the firmware could not contain a memory error", RESET}},
	{{143}, {CARD, "the GPU failed to start", RESET}},
	{{154},
	 {FOLLOW_ON, "the driver changed what recovery it asks for",
	  "Look for an earlier Xid, which is the cause."}},
	{{156, 160},
	 {CARD_WARNING, "a bad unit of the GPU will be taken out of use at the next reset", RESET_IDLE}},
	{{157, 161}, {CARD, "a bad unit of the GPU could not be taken out of use", REPLACE}},
	{{167}, {CARD, "a PCIe request timed out", REBOOT}},
	{{168}, {CARD_WARNING, "the GPU is running with less memory than it was made with", WATCH}},
};

struct xid_meaning xid_meaning_of(unsigned xid)
{
	for (size_t row = 0; xid && row < ARRAY_SIZE(table); row++)
		for (size_t i = 0; i < ARRAY_SIZE(table[row].xids); i++)
			if (table[row].xids[i] == xid)
				return table[row].is;
	return (struct xid_meaning){CAUSE_UNKNOWN, SEVERITY_WARNING, false,
				    "an error that memtrace has no description of",
				    "Look the number up in NVIDIA's Xid catalogue."};
}

static struct xid_meaning sxid_meaning(const struct gpu_event *event)
{
	if (event->xid == SXID_THERMAL_SHUTDOWN)
		return (struct xid_meaning){CARD, "it overheated and shut down",
					    "Check the machine's cooling, and then reboot it."};
	if (event->grade == GPU_FATAL)
		return (struct xid_meaning){CARD, "an error that it cannot recover from", RESET_FABRIC};
	if (event->xid == SXID_SLOWDOWN_START)
		return (struct xid_meaning){CARD_WARNING, "it is hot, and has slowed its links",
					    "Check the machine's cooling."};
	if (event->xid == SXID_SLOWDOWN_END)
		return (struct xid_meaning){CARD_NOTICE, "it has cooled down again",
					    "Check the machine's cooling if this repeats."};
	if (event->grade == GPU_NONFATAL)
		return (struct xid_meaning){
			CARD_NOTICE, "an error that it recovered from",
			"Nothing is lost; have the link checked if this repeats or jobs slow down."};
	if (event->is_fragment)
		return (struct xid_meaning){
			CARD_WARNING, "an error whose first line is missing",
			"Find the earlier line with this SXid, which says whether it was fatal."};
	return (struct xid_meaning){
		CARD_WARNING, "an error that the driver does not call fatal",
		"Look the number up in NVIDIA's Fabric Manager guide, and see whether jobs still run."};
}

struct xid_meaning gpu_event_meaning(const struct gpu_event *event)
{
	if (event->source == GPU_SXID)
		return sxid_meaning(event);
	if (event->source != GPU_XID)
		return xid_meaning_of(event->source == GPU_OFF_THE_BUS ? XID_OFF_THE_BUS : XID_MMU_FAULT);

	struct xid_meaning is = xid_meaning_of(event->xid), previous = xid_meaning_of(event->previous_xid);

	if (event->xid >= XID_FIRST_NVLINK5 && event->xid <= XID_LAST_NVLINK5 && event->grade == GPU_NONFATAL)
		return (struct xid_meaning){
			CARD_WARNING, "an NVLink connection had an error that is not fatal", WATCH_LINK};
	if (is.cause == CAUSE_FOLLOW_ON && event->previous_xid)
		is.action = previous.action;
	return is;
}
