/* Words for what a GPU driver reports. */
#include "user/words/parts.h"

#include "user/words/xids.h"

#define SANITIZER "compute-sanitizer"

static struct figure gpu_name(const struct gpu_event *event)
{
	if (!event->pci[0])
		return figure_format(event->source == GPU_SXID ? "NVSwitch" : "a GPU");
	return figure_format("%s %s", event->source == GPU_SXID ? "NVSwitch" : "GPU", event->pci);
}

static struct figure gpu_error_name(const struct gpu_event *event)
{
	if (gpu_event_has_number(event))
		return figure_format("%s %u", event->source == GPU_SXID ? "SXid" : "Xid", event->xid);
	return figure_format(event->source == GPU_OFF_THE_BUS ? "a lost connection" : "a page fault");
}

static const char *gpu_access_noun(const struct gpu_event *event)
{
	if (strstr(event->access_type, "WRITE"))
		return "write";
	if (strstr(event->access_type, "ATOMIC"))
		return "atomic operation";
	if (strstr(event->access_type, "PREFETCH"))
		return "prefetch";
	return strstr(event->access_type, "READ") ? "read" : "access";
}

static const char *look_up(const char *name, const char *const (*table)[2])
{
	for (; (*table)[0]; table++)
		if (starts_with(name, (*table)[0]))
			return (*table)[1];
	return NULL;
}

static const char *engine_in_words(const char *engine)
{
	static const char *const engines[][2] = {
		{"GRAPHICS", "a compute kernel or shader"},
		{"gfxhub", "a compute kernel or shader"},
		{"CE", "a copy engine (as for cudaMemcpy)"},
		{"mmhub", "a copy, video or display engine"},
		{"HOST", "the unit that fetches commands"},
		{"NVDEC", "the video decoder"},
		{"NVENC", "the video encoder"},
		{"NVJPG", "the JPEG decoder"},
		{"BAR", "the CPU's window on the card"},
		{"DISPLAY", "the display engine"},
		{"rcs", "a compute kernel or shader"},
		{"ccs", "a compute kernel"},
		{"bcs", "a copy engine"},
		{"vcs", "a video engine"},
		{"vecs", "a video engine"},
		{NULL, NULL},
	};

	return look_up(engine, engines);
}

static const char *fault_in_words(const struct gpu_event *event)
{
	static const char *const types[][2] = {
		{"FAULT_PDE_SIZE", "the page table there is too short"},
		{"FAULT_PDE", "nothing is mapped anywhere near"},
		{"FAULT_PTE", "that page is not mapped"},
		{"NOT_VALID", "that page is not mapped"},
		{"FAULT_VA_LIMIT", "that is past the end of the address space"},
		{"FAULT_RO_", "that page is read-only"},
		{"FAULT_WO_", "that page is write-only"},
		{"FAULT_PRIV_", "that page is for the driver only"},
		{"NOT_ALLOWED", "that page does not allow it"},
		{"FAULT_INFO_TYPE_ATOMIC", "that page does not allow atomics"},
		{"FAULT_INFO_TYPE_REGION", "that region is protected"},
		{"FAULT_INFO_TYPE_POISONED", "that page holds an uncorrected memory error"},
		{"FAULT_INFO_TYPE_UNSUPPORTED_KIND", "that memory has a layout that the engine cannot use"},
		{NULL, NULL},
	};
	static const char *const reasons[UVM_REASONS] = {
		[UVM_INVALID_ADDRESS] = "UVM has nothing at that address",
		[UVM_INVALID_PERMISSIONS] = "UVM does not allow that access",
		[UVM_INVALID_FAULT_TYPE] = "UVM cannot service that kind of fault",
		[UVM_OUT_OF_MEMORY] = "UVM had no memory to put the page in",
		[UVM_INTERNAL_ERROR] = "UVM failed with an internal error",
		[UVM_INVALID_OPERATION] = "UVM may not move that page just now",
	};

	return reasons[event->uvm_reason] ?: look_up(event->fault_type, types);
}

static void describe_access(const struct gpu_event *event, struct words *words)
{
	const char *engine = event->by_cpu ? "the CPU" : engine_in_words(event->engine),
		   *why = fault_in_words(event);

	if (!event->has_address)
		return;
	set_text(words->access, "%s at %s%s", gpu_access_noun(event),
		 strstr(event->access_type, "PHYS") ? "physical address " : "", ADDRESS(event->address));
	if (engine || event->engine[0])
		add_text(words->access, " by %s", engine ?: event->engine);
	if (why || event->fault_type[0])
		add_text(words->access, ": %s", why ?: event->fault_type);
}

static void read_unexplained(struct finding *finding, struct words *words)
{
	static const char *const readings[GPU_SPOTS] = {
		[GPU_IN_LIVE] = "The range there is live, which rules out an overrun, and a use after free "
				"unless the range was made again before the fault was reported. ",
		[GPU_IN_RESERVATION] =
			"The address is in a live range, but no memory was seen to be mapped at it. ",
		[GPU_IN_FREED_LATER] =
			"The range there was freed only after the fault, so that is not the cause. ",
		[GPU_NEAR_FREED] = "The address is in no range, but near one that was freed: perhaps an "
				   "overrun from a stale pointer. ",
		[GPU_IN_EARLIER_SPACE] = "The process has opened UVM again since it made the range there. If "
					 "it closed the first descriptor, the range went with it. ",
	};
	const struct gpu_evidence *gpu = &finding->gpu;

	if (gpu->refusal == GPU_NOT_THE_PROGRAMS) {
		add_text(words->reading,
			 "That is no address of the program's, so look to the driver or the card. ");
		set_text(words->advice, "Update the driver, and have the GPU checked if this returns.");
	} else if (gpu->event.uvm_reason == UVM_OUT_OF_MEMORY) {
		add_text(words->reading, "The address was good, but memory ran out. ");
		set_text(words->advice,
			 "Use less managed memory, or leave more of the GPU's and the host's free.");
	} else if (strcmp(gpu->event.detail, INTEL_NO_MEMORY) == 0) {
		add_text(words->reading, "The driver had no memory to put the page in. ");
		set_text(words->advice, "Use less of the GPU's memory, or leave more of the host's free.");
	} else if (readings[gpu->spot]) {
		add_text(words->reading, "%s", readings[gpu->spot]);
	} else if (gpu->spot == GPU_PAST_RANGE || gpu->spot == GPU_BEFORE_RANGE) {
		add_text(words->reading, "It may be an overrun of the range beside it. ");
		finding->gaps |= GAP_OLDER_GPU_RANGES;
	} else if (gpu->spot == GPU_RANGES_PARTIAL) {
		finding->gaps |= GAP_OLDER_GPU_RANGES;
	} else if (gpu->spot == GPU_NO_RANGES) {
		finding->gaps |= GAP_NO_GPU_RANGES;
	}
}

static void describe_fault(struct finding *finding, struct words *words)
{
	const struct gpu_evidence *gpu = &finding->gpu;
	const struct gpu_event *event = &gpu->event;
	const char *noun = gpu_access_noun(event), *by = event->by_cpu ? "CPU" : "GPU";

	describe_access(event, words);
	switch (finding->cause) {
	case CAUSE_NULL_POINTER:
		add_text(words->summary, "a GPU %s through a null pointer", noun);
		if (gpu->after_shortage)
			add_text(words->reading,
				 "A GPU allocation had just failed for want of memory, and its "
				 "result may have gone unchecked. ");
		break;
	case CAUSE_PROTECTION:
		add_text(words->summary, "a %s %s that the memory there does not allow", by, noun);
		break;
	case CAUSE_USE_AFTER_UNMAP:
		add_text(words->summary, "a GPU %s in %smemory that was freed %s earlier", noun,
			 gpu->memory == GPU_PINNED_MEMORY ? "pinned host " : "",
			 DURATION(subtract_capped(finding->time_ns, finding->origins[DEED_FREED]->time_ns)));
		if (gpu->beside_live)
			add_text(words->reading,
				 "A live range is close by, so an overrun of that would look the same. ");
		if (gpu->host_memory_since)
			add_text(words->reading, "The address has since become host memory, so a pointer to "
						 "that would look the same. ");
		set_text(words->advice, "%s",
			 gpu->memory == GPU_PINNED_MEMORY
				 ? "Wait for the stream that uses the buffer, as after cudaMemcpyAsync, "
				   "before cudaFreeHost or cudaHostUnregister."
				 : "Keep the memory until all work that uses it has finished; " SANITIZER
				   " names the kernel.");
		break;
	case CAUSE_OUT_OF_BOUNDS:
		add_text(words->summary, "a GPU %s just %s a range of %s", noun,
			 gpu->spot == GPU_PAST_RANGE ? "past the end of" : "before the start of",
			 BYTES(gpu->range_end - gpu->range_start));
		set_text(words->advice, "Check the indexes and sizes used with that buffer; " SANITIZER
					" names the kernel.");
		break;
	case CAUSE_WILD_POINTER:
		if (gpu->spot == GPU_IN_HOST_MEMORY) {
			add_text(words->summary, "a GPU %s through a pointer to host memory", noun);
			set_text(words->advice,
				 "Copy that data to the GPU, or allocate it with cudaMallocHost or "
				 "cudaMallocManaged; " SANITIZER " names the kernel.");
			break;
		}
		add_text(words->summary, "a GPU %s through a wild pointer", noun);
		add_text(words->reading, "No CUDA range of the process is, or ever was, at or near %s. ",
			 ADDRESS(event->address));
		break;
	default:
		if (event->has_address)
			add_text(words->summary, "a bad %s %s at %s", by, noun, ADDRESS(event->address));
		else
			add_text(words->summary, "%s", gpu_event_words(event).meaning);
		read_unexplained(finding, words);
	}
	if (gpu->holder[0])
		add_text(words->reading, "The channel is this process's, but the ranges are those of %s. ",
			 gpu->holder);
	if (gpu->range_end && gpu->spot != GPU_IN_HOST_MEMORY)
		finding->gaps |= GAP_CARVED_GPU_RANGES;
	if (event->has_address)
		finding->gaps |= GAP_GPU_PAGE;
	if (event->source == GPU_AMD)
		set_text(words->advice,
			 "Run the program under rocgdb, or with Vulkan's validation layers, to find the "
			 "access; if it is a desktop program, update Mesa.");
	else if (event->source == GPU_INTEL && gpu->refusal <= GPU_FORBIDDEN)
		set_text(words->advice,
			 "Run the program under gdb-oneapi, or with Vulkan's validation layers, to find the "
			 "access; if it is a desktop program, update Mesa.");
}

static void describe_error(struct finding *finding, struct words *words)
{
	const struct gpu_event *event = &finding->gpu.event;

	if (gpu_asks_for_recovery(event)) {
		add_text(words->summary, "the driver now asks for: %s", event->detail);
		set_text(words->advice, "Drain the GPU, and do what the driver asks: %s.", event->detail);
	} else {
		add_text(words->summary, "%s", gpu_event_words(event).meaning);
		if (event->detail[0] && !gpu_event_is_xid(event, XID_RECOVERY_ACTION))
			add_text(words->summary, " (%s)", event->detail);
	}
	if (finding->caused_by) {
		add_text(words->reading, "This %sfollows from the %s before it. ",
			 finding->certain ? "" : "likely ",
			 gpu_error_name(&finding->caused_by->gpu.event).text);
		if (!gpu_asks_for_recovery(event))
			set_text(words->advice, "%s", gpu_event_words(&finding->caused_by->gpu.event).action);
	} else if (event->previous_xid) {
		add_text(words->reading,
			 "The driver puts it down to an Xid %u, whose line was not seen: %s. ",
			 event->previous_xid, xid_words(event->previous_xid).meaning);
	}
}

static void read_blame(struct finding *finding, struct words *words)
{
	const struct gpu_evidence *gpu = &finding->gpu;

	if (gpu->bystander)
		add_text(words->reading, "The line names %s, which may only have been calling the driver. ",
			 LABEL(&finding->process));
	if (gpu->crowd)
		add_text(words->reading,
			 "So many processes got this at once that the rest are counted together. ");
	if (gpu->card_suspect) {
		add_text(words->summary, "; the card is suspect");
		add_text(words->reading,
			 "%u unrelated programs have faulted on this GPU within a day, and on no other. ",
			 gpu->unrelated_programs);
		set_text(words->advice,
			 "Drain the GPU and test it (dcgmi diag -r 3); if it passes, run the programs "
			 "under " SANITIZER ".");
	} else if (finding->cause == CAUSE_HARDWARE) {
		add_text(words->reading, "This is the hardware's fault, not a program's. ");
	} else if (finding->cause == CAUSE_APPLICATION ||
		   (finding->kind == KIND_GPU_FAULT && gpu->refusal <= GPU_FORBIDDEN)) {
		add_text(words->reading, "This is usually the software's fault, not the card's. ");
	}
}

static void describe_gpu(struct finding *finding, struct words *words)
{
	const struct gpu_evidence *gpu = &finding->gpu;
	const struct gpu_event *event = &gpu->event;

	if (is_impersonal(finding))
		set_text(words->summary, "%s reported %s: ",
			 event->pci[0] || event->source == GPU_SXID ? gpu_name(event).text : "A GPU",
			 gpu_error_name(event).text);
	else if (event->source == GPU_UVM)
		set_text(words->summary, "got a page fault that NVIDIA's UVM could not service: ");
	else
		set_text(words->summary, "got %s on %s: ", gpu_error_name(event).text, gpu_name(event).text);
	set_text(words->advice, "%s", gpu_event_words(event).action);
	if (finding->kind == KIND_GPU_FAULT)
		describe_fault(finding, words);
	else
		describe_error(finding, words);
	read_blame(finding, words);
}

void describe_gpu_behind_death(struct finding *finding, struct words *words)
{
	const struct finding *error = finding->caused_by;
	const struct gpu_event *event = &error->gpu.event;
	bool own_fault = finding->cause != CAUSE_GAVE_UP && finding->cause != CAUSE_ABORT &&
			 finding->cause != CAUSE_UNKNOWN;
	bool of_child = error->gpu.owner_parent_host_pid == finding->process.host_pid;

	if (!own_fault) {
		set_text(words->summary, finding->cause == CAUSE_GAVE_UP ? "gave up" : "crashed");
		words->reading[0] = '\0';
		set_text(words->advice, "%s",
			 error->words.command[0] ? error->words.plain_advice : error->words.advice);
	}
	add_text(words->summary, ", likely because of %s on %s", gpu_error_name(event).text,
		 gpu_name(event).text);
	if (event->host_pid && event->host_pid != finding->process.host_pid && !error->gpu.whole_card &&
	    !error->gpu.bystander)
		add_text(words->reading,
			 "The error was on a channel of its %s, and it had the GPU open too%s. ",
			 of_child ? "child" : "parent", of_child ? "" : ", as under a profiler");
	else if (event->host_pid != finding->process.host_pid || error->gpu.bystander)
		add_text(words->reading, "It had the GPU open. ");
	add_text(words->reading,
		 "A program hears of a GPU error only at its next call to the driver, so where it "
		 "ended is not where the error was. ");
}

static void add_range(struct sheet *sheet, const struct finding *finding)
{
	const struct gpu_evidence *gpu = &finding->gpu;
	uint64_t address = gpu->event.address;
	char row[160];

	set_text(row, "%s of %s at %s", BYTES(gpu->range_end - gpu->range_start),
		 NAME_AMONG(gpu->memory, "GPU addresses", "managed memory", "host memory",
			    "pinned host memory"),
		 ADDRESS(gpu->range_start));
	if (address < gpu->range_start)
		add_text(row, "; the fault is %s before it", BYTES(gpu->range_start - address));
	else if (address == gpu->range_end)
		add_text(row, "; the fault is in the next page");
	else if (address > gpu->range_end)
		add_text(row, "; the fault is %s past its end", BYTES(address - gpu->range_end));
	else if (address > gpu->range_start)
		add_text(row, "; the fault is %s into it", BYTES(address - gpu->range_start));
	sheet_row(sheet, "Range", "%s", row);
	sheet_deed(sheet, "Made", &finding->deeds[DEED_MAPPED]);
	sheet_deed(sheet, "Freed", &finding->deeds[DEED_FREED]);
}

static void add_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	const struct gpu_evidence *gpu = &finding->gpu;

	if (gpu->uuid[0])
		sheet_row(sheet, "GPU", "%s, %s", gpu->event.pci, gpu->uuid);
	sheet_prose(sheet, "Fault", finding->words.access);
	if (gpu->range_end)
		add_range(sheet, finding);
	sheet_prose(sheet, "Driver", gpu->event.raw);
	if (finding->count > 1)
		sheet_row(sheet, "Reports", "%s", COUNT(finding->count));
}

const struct kind_words gpu_words = {describe_gpu, add_rows};
