/* The layouts of drivers that the lab does not run, and the ranges that need a GPU to be mapped. */
#include "tests/unit/unit.h"

#include "user/diagnose/gpu/gpu.h"
#include "user/probes/nvidia_calls.h"

#define BASE 0x7f0000000000ULL
#define INVALID_ADDRESS 0x1e
#define RM(number, size) (3U << 30 | (size) << 16 | (number))

/* Whatever follows the parameters in memory is not a status. */
static struct wire_gpu_call record_of(uint32_t command, uint32_t status_at, uint32_t status)
{
	struct wire_gpu_call record = {.command = command};
	uint64_t range[] = {BASE, 2 * MIB};

	memset(record.head, 0x77, sizeof(record.head));
	memset(record.far, 0x77, sizeof(record.far));
	memcpy(record.head, range, sizeof(range));
	if (status_at < sizeof(record.head))
		record.head[status_at / 4] = status;
	for (size_t i = 0; i < WIRE_GPU_FAR_WORDS; i++)
		record.far[i] = wire_gpu_far_offsets[i] == status_at ? status : record.far[i];
	return record;
}

static bool decodes(const char *version, struct wire_gpu_call record, struct gpu_call *call)
{
	struct nvidia_layout layout = nvidia_layout_of(version);

	return nvidia_call_decode(&layout, &record, call);
}

TEST(each_driver_has_its_status_read_where_it_keeps_it)
{
	static const struct {
		const char *version;
		uint32_t command;
		uint32_t status_at;
	} layouts[] = {
		{"515.43.04", UVM_MAP_EXTERNAL_ALLOCATION, 1196},
		{"550.40.07", UVM_MAP_EXTERNAL_ALLOCATION, 1196},
		{"550.40.53", UVM_MAP_EXTERNAL_ALLOCATION, 9260},
		{"550.100", UVM_MAP_EXTERNAL_ALLOCATION, 9260},
		{"545.29.06", UVM_ALLOC_SEMAPHORE_POOL, 1176},
		{"550.54.14", UVM_ALLOC_SEMAPHORE_POOL, 9240},
		{"580.142\n", UVM_FREE, 16},
		{"590.44.01", UVM_FREE, 8},
		{"595.45.04", UVM_FREE, 8},
		{"610.43.02", UVM_FREE, 8},
		{"610.57.04", UVM_MAP_EXTERNAL_ALLOCATION, 9260},
		{"610.43.02", RM(RM_ALLOC_MEMORY, 56), 40},
		{"610.43.02", RM(RM_FREE, 16), 12},
		{"610.43.02", UVM_REGISTER_GPU_VASPACE, 28},
		{"520.61.05", RM(RM_ALLOC, 40), 32},
		{"525.60.11", RM(RM_ALLOC, 40), 36},
		{"530.41.03", RM(RM_ALLOC, 32), 24},
		{"535.43.02", RM(RM_ALLOC, 32), 28},
		{"700.1", RM(RM_ALLOC, 48), 40},
		{"700.1", UVM_CREATE_EXTERNAL_RANGE, 16},
		{"", UVM_UNMAP_EXTERNAL, 32},
		{"470.256.02", UVM_REGISTER_CHANNEL, 48},
	};
	struct gpu_call call;

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		const char *version = layouts[i].version;
		uint32_t command = layouts[i].command, at = layouts[i].status_at;

		assert_true(decodes(version, record_of(command, at, 0), &call) && !call.out_of_memory &&
			    !call.unconfirmed);
		assert_true(decodes(version, record_of(command, at, NV_ERR_NO_MEMORY), &call) &&
			    call.out_of_memory);
		assert_false(decodes(version, record_of(command, at, INVALID_ADDRESS), &call));
	}
	assert_true(decodes("590.44.01", record_of(UVM_FREE, 8, 0), &call) && call.start == BASE &&
		    !call.bytes);
}

TEST(an_unknown_driver_is_read_only_where_nothing_has_moved)
{
	struct wire_gpu_call seen = record_of(UVM_FREE, 16, 0);
	struct gpu_call call;

	assert_true(decodes("700.1", record_of(UVM_MAP_EXTERNAL_ALLOCATION, 9260, NV_ERR_NO_MEMORY), &call));
	assert_true(call.unconfirmed && !call.out_of_memory);
	assert_true(decodes("700.1", seen, &call) && call.unconfirmed && !call.bytes);
	assert_false(decodes("700.1", record_of(RM(RM_ALLOC, 32), 28, NV_ERR_NO_MEMORY), &call));
	seen.has_status = true;
	seen.status = INVALID_ADDRESS;
	assert_false(decodes("700.1", seen, &call));
}

TEST(memory_of_the_host_is_told_from_that_of_a_card)
{
	struct wire_gpu_call record = record_of(RM(RM_ALLOC, 48), 40, NV_ERR_NO_MEMORY);
	struct gpu_call call;

	record.class_bytes = GIB;
	record.head[RM_CLASS_AT / 4] = RM_CLASS_VIDEO_MEMORY;
	assert_true(decodes("570.86.15", record, &call) && call.bytes == GIB);
	record.head[RM_CLASS_AT / 4] = 0x3e;
	assert_true(decodes("570.86.15", record, &call) && call.call == CALL_GPU_PIN);
	record = record_of(RM(RM_VID_HEAP_CONTROL, 184), 20, NV_ERR_NO_MEMORY);
	record.head[RM_HEAP_FUNCTION_AT / 4] = RM_HEAP_ALLOCATE;
	memcpy(&record.head[88 / 4], &(uint64_t){GIB}, 8);
	record.head[52 / 4] = record.head[56 / 4] = 0;
	assert_true(decodes("535.261.03", record, &call) && call.out_of_memory && call.bytes == GIB &&
		    call.call == CALL_GPU_ALLOCATE);
	record.head[56 / 4] = 1 << 25;
	assert_true(decodes("535.261.03", record, &call) && call.call == CALL_GPU_PIN);
	record.head[52 / 4] = 0x80000;
	assert_false(decodes("535.261.03", record, &call));
}

static struct process process;
static uint64_t now;

static void calls(enum call call, uint64_t offset, uint64_t bytes)
{
	struct origin *origin = origin_listed("", false, ++now);

	gpu_ranges_apply(&process.gpu.ranges,
			 &(struct gpu_call){call, .start = BASE + offset, .bytes = bytes}, origin);
	origin_unref(origin);
}

/* Only its plain fields are of use. */
static struct finding fault_at(uint64_t offset, uint64_t noticed_ns)
{
	struct gpu_event event = {.xid = XID_MMU_FAULT,
				  .has_address = true,
				  .address = BASE + offset,
				  .fault_type = "FAULT_PTE"};
	struct finding finding = {0};

	process.space = process.space ?: space_new(true);
	diagnose_gpu_event(&event, &finding);
	finding.gpu.noticed_ns = noticed_ns;
	diagnose_gpu_address(&process, &finding);
	finding_release(&finding);
	return finding;
}

static enum cause cause_at(uint64_t offset)
{
	return fault_at(offset, 0).cause;
}

/* As PyTorch's expandable segments do. */
TEST(pieces_of_one_reservation_are_mapped_and_unmapped)
{
	gpu_ranges_clear(&process.gpu.ranges);
	calls(CALL_GPU_RESERVE, 0, GIB);
	calls(CALL_GPU_MAP, 0, 40 * MIB);
	assert_int_equal(cause_at(30 * MIB), CAUSE_UNKNOWN);
	assert_int_equal(cause_at(40 * MIB), CAUSE_OUT_OF_BOUNDS);
	assert_int_equal(cause_at(500 * MIB), CAUSE_UNKNOWN);
	calls(CALL_GPU_UNMAP, 20 * MIB, 20 * MIB);
	assert_int_equal(cause_at(30 * MIB), CAUSE_USE_AFTER_UNMAP);
	calls(CALL_GPU_MAP, 20 * MIB, 20 * MIB);
	assert_int_equal(cause_at(30 * MIB), CAUSE_UNKNOWN);
	assert_int_equal(cause_at(-PAGE), CAUSE_OUT_OF_BOUNDS);
	calls(CALL_GPU_FREE, MIB, 0);
	assert_int_equal(cause_at(MIB), CAUSE_UNKNOWN);
	calls(CALL_GPU_FREE, 0, 0);
	assert_int_equal(cause_at(30 * MIB), CAUSE_USE_AFTER_UNMAP);
}

TEST(a_forgotten_free_is_never_called_wild)
{
	gpu_ranges_clear(&process.gpu.ranges);
	for (uint64_t i = 0; i <= GPU_FREED_CAP; i++) {
		if (i == GPU_FREED_CAP)
			assert_int_equal(cause_at(-GIB), CAUSE_WILD_POINTER);
		calls(CALL_GPU_RESERVE, i * 4 * MIB, 2 * MIB);
		calls(CALL_GPU_FREE, i * 4 * MIB, 0);
	}
	assert_int_equal(cause_at(0), CAUSE_UNKNOWN);
	assert_int_equal(cause_at(GPU_FREED_CAP * 4 * MIB), CAUSE_USE_AFTER_UNMAP);
}

TEST(a_fault_is_read_against_the_ranges_of_its_own_time)
{
	gpu_ranges_clear(&process.gpu.ranges);
	calls(CALL_GPU_RESERVE, 0, 2 * MIB);

	uint64_t fault_ns = ++now;

	calls(CALL_GPU_FREE, 0, 0);
	calls(CALL_GPU_RESERVE, GIB, 2 * MIB);
	assert_int_equal(fault_at(0, fault_ns).cause, CAUSE_UNKNOWN);
	assert_int_equal(fault_at(2 * MIB, fault_ns).cause, CAUSE_OUT_OF_BOUNDS);
	assert_int_equal(fault_at(GIB + 2 * MIB, fault_ns).cause, CAUSE_WILD_POINTER);
	assert_int_equal(fault_at(0, ++now).cause, CAUSE_USE_AFTER_UNMAP);
}

TEST(a_use_after_free_is_certain_only_with_no_live_range_in_reach)
{
	gpu_ranges_clear(&process.gpu.ranges);
	calls(CALL_GPU_RESERVE, 0, 2 * MIB);
	calls(CALL_GPU_RESERVE, 2 * MIB, 8 * MIB);
	calls(CALL_GPU_FREE, 2 * MIB, 0);
	assert_true(cause_at(2 * MIB + PAGE) == CAUSE_USE_AFTER_UNMAP &&
		    !fault_at(2 * MIB + PAGE, 0).certain);
	assert_true(fault_at(8 * MIB, 0).certain);
}

TEST(what_is_near_a_freed_range_or_may_be_in_an_unseen_one_is_unknown)
{
	gpu_ranges_clear(&process.gpu.ranges);
	calls(CALL_GPU_RESERVE, 0, 2 * MIB);
	assert_int_equal(cause_at(2 * MIB), CAUSE_OUT_OF_BOUNDS);
	process.gpu.ranges.partial = true;
	assert_int_equal(cause_at(2 * MIB), CAUSE_UNKNOWN);
	process.gpu.ranges.partial = false;
	calls(CALL_GPU_FREE, 0, 0);
	assert_true(cause_at(2 * MIB) == CAUSE_UNKNOWN && fault_at(2 * MIB, 0).gpu.spot == GPU_NEAR_FREED);
}

RUN_TESTS(CASE(each_driver_has_its_status_read_where_it_keeps_it),
	  CASE(an_unknown_driver_is_read_only_where_nothing_has_moved),
	  CASE(memory_of_the_host_is_told_from_that_of_a_card),
	  CASE(pieces_of_one_reservation_are_mapped_and_unmapped),
	  CASE(a_forgotten_free_is_never_called_wild),
	  CASE(a_fault_is_read_against_the_ranges_of_its_own_time),
	  CASE(a_use_after_free_is_certain_only_with_no_live_range_in_reach),
	  CASE(what_is_near_a_freed_range_or_may_be_in_an_unseen_one_is_unknown))
