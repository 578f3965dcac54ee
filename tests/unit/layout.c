/* The layout of a GPU's ranges, whose pieces no guest can map without a GPU. */
#include "tests/unit/unit.h"

#include "user/diagnose/holders/pictures.h"

static void call(struct process *process, enum call name, uint64_t start, uint64_t bytes)
{
	struct origin *origin = origin_listed("", true, 1);

	gpu_ranges_apply(&process->gpu.ranges,
			 &(struct gpu_call){.call = name, .start = start, .bytes = bytes}, origin);
	origin_unref(origin);
}

TEST(pieces_with_memory_lie_over_their_reservation)
{
	static const struct range expected[] = {
		{GIB, GIB + 2 * MIB, .reserved = true},
		{GIB + 2 * MIB, GIB + 4 * MIB, .reserved = false},
		{GIB + 4 * MIB, GIB + 32 * MIB, .reserved = true},
		{2 * GIB, 2 * GIB + 2 * MIB, .reserved = false},
	};
	struct finding fault = {.kind = KIND_GPU_FAULT, .gpu.event = {.has_address = true, .address = GIB}};
	struct process process = {0};
	const struct layout *layout = &fault.layout;

	call(&process, CALL_GPU_RESERVE, GIB, 32 * MIB);
	call(&process, CALL_GPU_MAP, GIB + 2 * MIB, 2 * MIB);
	call(&process, CALL_GPU_MAP, 2 * GIB, 2 * MIB);
	draw_layout(&process, &fault, &fault.layout);
	assert_int_equal(layout->range_count, ARRAY_SIZE(expected));
	assert_int_equal(layout->near_count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < layout->range_count; i++) {
		assert_int_equal(layout->ranges[i].start, expected[i].start);
		assert_int_equal(layout->ranges[i].end, expected[i].end);
		assert_int_equal(layout->ranges[i].reserved, expected[i].reserved);
	}
	finding_release(&fault);
	gpu_ranges_clear(&process.gpu.ranges);
	assert_int_equal(regions_total(), 0);
}

RUN_TESTS(CASE(pieces_with_memory_lie_over_their_reservation))
