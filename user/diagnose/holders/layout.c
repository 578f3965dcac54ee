#include "user/diagnose/holders/pictures.h"

#include "user/base/machine.h"
#include "user/diagnose/holders/ranges.h"

#define WHOLE_SPACE (1ULL << (ON_ARM64 ? 48 : 47))

/* One place is kept for the released range. */
#define NEAR_BELOW (NEAR_CAP / 2 - 1)
#define NEAR_MAPPED (NEAR_CAP - 1)

struct drawing {
	const struct process *process;
	const struct finding *finding;
	const struct regions *regions;
	struct regions gpu_regions;
	struct site_index index;
	struct layout *layout;
};

static const struct finding *subject_of(const struct finding *finding)
{
	return finding->caused_by ?: finding;
}

static bool is_on_gpu(const struct finding *finding)
{
	return finding->kind == KIND_GPU_FAULT || resource_of(subject_of(finding)) == RESOURCE_GPU_MEMORY;
}

enum resource layout_resource(const struct finding *finding)
{
	if (finding->sites.count || (finding->kind != KIND_CRASH && finding->kind != KIND_GPU_FAULT))
		return RESOURCE_NONE;
	return is_on_gpu(finding) ? RESOURCE_GPU_ADDRESSES : RESOURCE_ADDRESSES;
}

static void choose_window(const struct finding *finding, struct layout *layout)
{
	const struct finding *subject = subject_of(finding);

	layout->end = finding->process.bits == 32 && !layout->on_gpu ? 4 * GIB : WHOLE_SPACE;
	if ((subject->cause == CAUSE_ADDRESS_SPACE || subject->cause == CAUSE_FRAGMENTATION) &&
	    subject->limit.window_end) {
		layout->end = subject->limit.window_end;
		/* Nothing can be mapped below vm.mmap_min_addr, so that is no part of a gap. */
		layout->start = subtract_capped(layout->end, subject->limit.limit);
	}
	/* But a null pointer must be on the map. */
	if (finding->kind == KIND_CRASH && layout->has_address && layout->address < layout->start)
		layout->start = 0;
}

static void choose_address(const struct finding *finding, struct layout *layout)
{
	const struct finding *subject = subject_of(finding);

	if (finding->kind == KIND_GPU_FAULT) {
		layout->has_address = finding->gpu.event.has_address;
		layout->address = finding->gpu.event.address;
	} else if (finding->kind == KIND_CRASH && finding->crash.has_address && !layout->on_gpu) {
		layout->has_address = true;
		layout->address = finding->crash.address;
	} else if (subject->kind == KIND_MAP_FAILED) {
		layout->address = subject->limit.hole ?: subject->limit.request.address;
		layout->has_address = layout->address;
	}
}

static int site_of(struct drawing *drawing, const struct region *region)
{
	struct shares shares = {0};

	if (drawing->index.resource == RESOURCE_GPU_ADDRESSES)
		region = regions_at(&drawing->process->gpu.ranges.reserved, region->start) ?: region;
	if (drawing->index.resource != RESOURCE_RESIDENT)
		return site_index_find(&drawing->index, region);
	for_each_region(touch, &drawing->process->space->touched, region->start, region->end)
		shares_add(&shares, site_index_find(&drawing->index, touch), touch->made_by->touched_bytes);
	return shares_biggest(&shares);
}

static struct range range_of(struct drawing *drawing, const struct region *region)
{
	bool on_gpu = drawing->layout->on_gpu;

	return (struct range){
		.start = region->start,
		.end = region->end,
		.name = region->made_by->name,
		.mappings = 1,
		.site = (int16_t)site_of(drawing, region),
		.protection = region->flags & PROTECTION,
		.has_protection = !on_gpu,
		.reserved = on_gpu && !regions_at(&drawing->process->gpu.ranges.backed, region->start),
		.continues = !on_gpu && !space_starts_mapping(region),
	};
}

static void draw_ranges(struct drawing *drawing)
{
	struct layout *layout = drawing->layout;
	size_t count = 0;

	layout->ranges = must_calloc(drawing->regions->count, sizeof(*layout->ranges));
	for_each_region(region, drawing->regions, layout->start, layout->end) {
		struct range range = range_of(drawing, region);

		range.start = larger(range.start, layout->start);
		range.end = smaller(range.end, layout->end);
		range.bytes = range.end - range.start;
		layout->ranges[count++] = range;
	}
	layout->range_count = ranges_merge(layout->ranges, count, RANGES_CAP);
}

static void add_near(struct layout *layout, struct range range)
{
	size_t at = layout->near_count++;

	for (; at && layout->near[at - 1].start > range.start; at--)
		layout->near[at] = layout->near[at - 1];
	layout->near[at] = range;
}

static struct range range_of_area(const struct area *area)
{
	return (struct range){
		.start = area->start,
		.end = area->end,
		.name = area->traits & AREA_STACK ? "[stack]" : area->name,
		.site = NO_SITE,
		.protection = area->vm_flags & PROTECTION,
		.has_protection = true,
	};
}

static void draw_near_from_model(struct drawing *drawing)
{
	struct layout *layout = drawing->layout;
	const struct region *above = regions_from(drawing->regions, layout->address);
	const struct region *below = above ? region_previous(above) : regions_last(drawing->regions);

	for (; below && layout->near_count < NEAR_BELOW; below = region_previous(below))
		add_near(layout, range_of(drawing, below));
	for (; above && layout->near_count < NEAR_MAPPED; above = region_next(above))
		add_near(layout, range_of(drawing, above));
}

static void draw_near_from_record(const struct surroundings *around, struct layout *layout)
{
	if (around->below.end)
		add_near(layout, range_of_area(&around->below));
	if (around->at.end)
		add_near(layout, range_of_area(&around->at));
}

/* The finding has it as it was at the fault, whatever has happened there since. */
static void draw_released(struct drawing *drawing)
{
	const struct finding *finding = drawing->finding;
	struct range range = {.site = NO_SITE};

	if (!finding->origins[DEED_FREED])
		return;
	if (finding->kind == KIND_CRASH) {
		const struct named_area *area = &finding->crash.area;

		range = range_of_area(&(struct area){area->start, area->end, .vm_flags = area->vm_flags});
		range.name = finding->origins[DEED_MAPPED]->name;
	} else if (finding->kind == KIND_GPU_FAULT) {
		range.start = finding->gpu.range_start;
		range.end = finding->gpu.range_end;
	}
	range.released = true;
	if (range.end)
		add_near(drawing->layout, range);
}

/* The reservations, with the pieces that have memory laid over them. */
static const struct regions *flatten_gpu_ranges(const struct gpu_ranges *ranges, struct regions *flat)
{
	for_each_region(range, &ranges->reserved, 0, UINT64_MAX)
		regions_insert(flat, range);
	for_each_region(piece, &ranges->backed, 0, UINT64_MAX) {
		regions_erase(flat, piece->start, piece->end, NULL);
		regions_insert(flat, piece);
	}
	return flat;
}

static void own_names(struct range *ranges, size_t count)
{
	for (struct range *range = ranges; range < ranges + count; range++) {
		char name[2 * NAME_SIZE];

		text_clean(name, sizeof(name), range->name ?: "", FILE_NAME_SIZE);
		range->name = name[0] ? must_strdup(name) : NULL;
	}
}

void draw_layout(const struct process *process, const struct finding *finding, struct layout *layout)
{
	struct drawing drawing = {.process = process, .finding = finding, .layout = layout};
	enum resource resource = layout_resource(finding) ?: resource_of(subject_of(finding));

	if (finding->kind == KIND_GPU_ERROR)
		return;
	layout->on_gpu = is_on_gpu(finding);
	drawing.regions = layout->on_gpu ? flatten_gpu_ranges(&process->gpu.ranges, &drawing.gpu_regions)
					 : &process->space->mapped;
	layout->near = must_calloc(NEAR_CAP, sizeof(*layout->near));
	choose_address(finding, layout);
	choose_window(finding, layout);
	if (drawing.regions->count) {
		drawing.index = site_index_new(finding->sites.count ? &finding->sites : &layout->sites,
					       resource_regions(process, resource), resource);
		layout->partial =
			layout->on_gpu ? process->gpu.ranges.partial : !process_model_is_whole(process);
		/* The map that matters is in the finding of the failed call. */
		if (!(finding->gaps & GAP_RELEASED_SINCE))
			draw_ranges(&drawing);
	}
	if (!layout->on_gpu && (!drawing.regions->count || layout->partial) && finding->kind == KIND_CRASH &&
	    finding->crash.has_address)
		draw_near_from_record(&finding->crash.around, layout);
	else if (layout->has_address)
		draw_near_from_model(&drawing);
	draw_released(&drawing);
	own_names(layout->ranges, layout->range_count);
	own_names(layout->near, layout->near_count);
	site_index_release(&drawing.index);
	regions_clear(&drawing.gpu_regions);
}
