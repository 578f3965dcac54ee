#include "user/diagnose/words.h"

#include "user/base/text.h"
#include "user/base/units.h"

static const char *gpu_access_noun(const struct xid_event *event)
{
	if (ends_with(event->access_type, "WRITE"))
		return "write";
	return ends_with(event->access_type, "READ") ? "read" : "access";
}

void describe_gpu(struct finding *finding)
{
	const struct gpu_evidence *gpu = &finding->gpu;
	const struct xid_event *event = &gpu->event;
	struct words *words = &finding->words;

	if (finding->process.host_pid)
		set_text(words->headline, "got Xid %u on GPU %s: ", event->xid, event->pci);
	else
		set_text(words->headline, "GPU %s reported Xid %u: ", event->pci, event->xid);
	if (finding->cause == CAUSE_NULL_POINTER)
		add_text(words->headline, "a GPU %s through a null pointer", gpu_access_noun(event));
	else if (finding->cause == CAUSE_PROTECTION)
		add_text(words->headline, "a GPU write to read-only memory");
	else if (event->has_address)
		add_text(words->headline, "a bad GPU %s at %s", gpu_access_noun(event),
			 ADDRESS(event->address));
	else
		add_text(words->headline, "%s", gpu->meaning);
	if (finding->kind == KIND_GPU_FAULT || finding->cause == CAUSE_APPLICATION)
		set_text(words->reading, "This is usually the software's fault, not the card's.");
	else if (finding->cause == CAUSE_HARDWARE)
		set_text(words->reading, "This is the hardware's fault, not the program's.");
	set_text(words->advice, "%s", gpu->action);
}
