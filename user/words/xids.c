#include "user/words/xids.h"

#include "user/base/base.h"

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

static const struct {
	uint8_t xids[20];
	struct xid_words words;
} table[] = {
	{{8},
	 {"work on the GPU stopped making progress",
	  "Look for a kernel that never ends, or that outlasts the display's watchdog."}},
	{{11, 25, 69}, {"the graphics engine was sent an invalid command", RESTART}},
	{{13}, {"a shader or compute kernel raised an exception", DEBUG}},
	{{31}, {"the GPU accessed an address that it may not", DEBUG}},
	{{32, 80},
	 {"the stream of commands to the GPU was corrupt",
	  "Restart the program; if other programs hit this too, check the PCIe link and the machine's RAM."}},
	{{38, 44}, {"the graphics engine faltered while switching between programs", REPORT}},
	{{37, 66, 67}, {"the graphics engine's firmware turned down a request", REPORT}},
	{{39, 40, 41, 70, 71, 72, 75, 76, 77, 85, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135},
	 {"a copy engine failed", RESTART}},
	{{43},
	 {"a program's work on the GPU was stopped after an error in it",
	  "Look for a failed assert or a trap in a kernel; compute-sanitizer shows where."}},
	{{45},
	 {"the driver cleared away a program's work on the GPU",
	  "Nothing, if the program was being stopped; otherwise look for an earlier Xid."}},
	{{46, 158}, {"the GPU stopped answering", RESET}},
	{{47, 65, 73, 142}, {"the video encoder failed", RESTART}},
	{{48, 171, 172}, {"GPU memory had an error that ECC could not correct", REPLACE}},
	{{54},
	 {"the card is short of power, and has lowered its clocks",
	  "Check the card's auxiliary power cables."}},
	{{58}, {"GPU memory is unstable", REPLACE}},
	{{60}, {"the GPU's security engine failed", RESTART}},
	{{59, 61, 62, 169}, {"one of the GPU's own controllers halted", RESET}},
	{{68, 83, 84, 88, 89, 96, 97, 98}, {"a video decoding engine failed", RESTART}},
	{{63}, {"a bad part of GPU memory will be taken out of use at the next reset", RESET_IDLE}},
	{{64}, {"a bad part of GPU memory could not be taken out of use", REPLACE}},
	{{74, 144, 145, 146, 147, 148, 149, 150, 155}, {"an NVLink connection had an error", RELINK}},
	{{78},
	 {"a virtual GPU could not start",
	  "Give the guest and the host versions of the driver that go together."}},
	{{79}, {"the GPU has fallen off the PCI bus", REBOOT}},
	{{82, 99, 100, 101, 102, 103, 104, 105}, {"a JPEG decoder failed", RESTART}},
	{{86, 139}, {"an optical-flow engine failed", RESTART}},
	{{92}, {"GPU memory is having many corrected errors", WATCH}},
	{{93}, {"the GPU's record of its own errors has been rewritten too often", WATCH}},
	{{94},
	 {"a GPU memory error hit one program",
	  "Restart that program, and reset the GPU when it is next idle."}},
	{{95}, {"a GPU memory error may have hit every program", RESET}},
	{{108, 137}, {"another GPU refused an access over NVLink", CHECK_PEERS}},
	{{109}, {"the GPU took too long to switch between programs", RESET}},
	{{110}, {"the GPU's security monitor found a fault", REBOOT}},
	{{119}, {"the GPU's firmware did not answer in time", RESET}},
	{{120}, {"the GPU's firmware crashed", RESET}},
	{{121}, {"the link between the CPU and the GPU had errors, which were corrected", WATCH}},
	{{136}, {"an NVLink connection could not be brought up", RELINK}},
	{{140}, {"the firmware could not contain a memory error", RESET}},
	{{141}, {"an error on the GPU's fast path", REPORT}},
	{{143}, {"the GPU failed to start", RESET}},
	{{151}, {"the keys for confidential computing could not be changed", "Restart the virtual machine."}},
	{{154},
	 {"the driver changed what recovery it asks for", "Look for an earlier Xid, which is the cause."}},
	{{156, 160}, {"a bad unit of the GPU will be taken out of use at the next reset", RESET_IDLE}},
	{{157, 161},
	 {"a bad unit of the GPU could not be taken out of use",
	  "Nothing need be done at once; report it to the card's vendor."}},
	{{159},
	 {"the link between the CPU and the GPU had an error that spoiled no data",
	  "Reset the GPU if its programs use managed memory."}},
	{{162}, {"a protection of the GPU's power supply is working again", "Nothing need be done."}},
	{{163}, {"a protection of the GPU's power supply has been turned off", WATCH}},
	{{164, 165}, {"a protection of the GPU's power supply is wearing out", "Have the GPU checked."}},
	{{166, 170}, {"an encrypted NVLink connection had an error", WATCH_LINK}},
	{{167}, {"a PCIe request timed out", REBOOT}},
	{{168}, {"the GPU is running with less memory than it was made with", WATCH}},
	{{173}, {"the link between the CPU and the GPU has failed", REBOOT}},
	{{174},
	 {"the driver ended a program's work on the GPU", "Look for an earlier Xid, which is the cause."}},
	{{175}, {"the GPU's memory system has failed", REPLACE}},
	{{176}, {"the PCIe link had errors, which were corrected", WATCH_LINK}},
};

struct xid_words xid_words(unsigned xid)
{
	for (size_t row = 0; xid && xid <= UINT8_MAX && row < ARRAY_SIZE(table); row++)
		if (memchr(table[row].xids, (int)xid, sizeof(table[row].xids)))
			return table[row].words;
	return (struct xid_words){"an error that memtrace has no description of",
				  "Look the number up in NVIDIA's Xid catalogue."};
}

static struct xid_words sxid_words(const struct gpu_event *event)
{
	if (event->xid == SXID_THERMAL_SHUTDOWN)
		return (struct xid_words){"it overheated and shut down",
					  "Check the machine's cooling, and then reboot it."};
	if (event->grade == GPU_FATAL)
		return (struct xid_words){"an error that it cannot recover from", RESET_FABRIC};
	if (event->xid == SXID_SLOWDOWN_START)
		return (struct xid_words){"it is hot, and has slowed its links",
					  "Check the machine's cooling."};
	if (event->xid == SXID_SLOWDOWN_END)
		return (struct xid_words){"it has cooled down again",
					  "Check the machine's cooling if this repeats."};
	if (event->grade == GPU_NONFATAL)
		return (struct xid_words){
			"an error that it recovered from",
			"Nothing is lost; have the link checked if this repeats or jobs slow down."};
	if (event->is_fragment)
		return (struct xid_words){
			"an error whose first line is missing",
			"Find the earlier line with this SXid, which says whether it was fatal."};
	return (struct xid_words){
		"an error that the driver does not call fatal",
		"Look the number up in NVIDIA's Fabric Manager guide, and see whether jobs still run."};
}

struct xid_words gpu_event_words(const struct gpu_event *event)
{
	struct xid_words words = xid_words(gpu_event_xid(event));
	bool follows = gpu_event_is_xid(event, XID_CHANNEL_STOPPED) ||
		       gpu_event_is_xid(event, XID_CHANNEL_REMOVED) ||
		       gpu_event_is_xid(event, XID_RECOVERY_ACTION);

	if (event->source == GPU_SXID)
		return sxid_words(event);
	if (gpu_link_error_is_mild(event))
		return (struct xid_words){"an NVLink connection had an error that is not fatal", WATCH_LINK};
	if (follows && event->previous_xid)
		words.action = xid_words(event->previous_xid).action;
	return words;
}
