/* The rows of a GPU fault or error. */
#include "user/base/text.h"
#include "user/output/text/page.h"

static void add_range(struct page *page, const struct finding *finding)
{
	const struct gpu_evidence *gpu = &finding->gpu;
	uint64_t address = gpu->event.address;
	char row[160];

	set_text(row, "%s of %s at %s", BYTES(gpu->range_end - gpu->range_start),
		 gpu->spot == GPU_IN_HOST_MEMORY ? "host memory"
		 : gpu->managed			 ? "managed memory"
						 : "GPU addresses",
		 ADDRESS(gpu->range_start));
	if (address < gpu->range_start)
		add_text(row, "; the fault is %s before it", BYTES(gpu->range_start - address));
	else if (address == gpu->range_end)
		add_text(row, "; the fault is in the next page");
	else if (address > gpu->range_end)
		add_text(row, "; the fault is %s past its end", BYTES(address - gpu->range_end));
	else if (address > gpu->range_start)
		add_text(row, "; the fault is %s into it", BYTES(address - gpu->range_start));
	page_row(page, "Range", "%s", row);
	page_origin(page, "Made", finding->mapped, finding->time_ns);
	page_origin(page, "Freed", finding->freed, finding->time_ns);
}

void page_gpu(struct page *page, const struct finding *finding)
{
	const struct gpu_evidence *gpu = &finding->gpu;

	if (gpu->uuid[0])
		page_row(page, "GPU", "%s, %s", gpu->event.pci, gpu->uuid);
	page_prose(page, "Fault", finding->words.access);
	if (gpu->range_end)
		add_range(page, finding);
	page_prose(page, "Driver", gpu->event.raw);
	if (finding->count > 1)
		page_row(page, "Reports", "%s", COUNT(finding->count));
}
