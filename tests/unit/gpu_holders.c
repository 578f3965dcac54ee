/* The accounts of GPU memory where the played cards cannot go: peers, late news, many workloads, other
 * wordings. */
#include "tests/unit/unit.h"

#include "user/diagnose/gpu/card.h"
#include "user/diagnose/runtime/runtime.h"
#include "user/model/gpu/holdings.h"

#define BASE 0x7f0000000000ULL
#define CLIENT 0xc1d00001
#define DEVICE 0x5c000002

static struct gpu_ranges ranges;

static void calls(uint64_t time_ns, struct gpu_call call)
{
	struct origin *origin = origin_listed("", false, time_ns);

	gpu_ranges_apply(&ranges, &call, origin);
	origin_unref(origin);
}

static void allocates(uint64_t time_ns, uint32_t handle, uint64_t bytes)
{
	calls(time_ns,
	      (struct gpu_call){CALL_GPU_ALLOCATE, .bytes = bytes, .handle = {CLIENT, handle}, DEVICE});
}

static void maps(uint64_t start, uint64_t bytes, uint32_t handle, const char *uuid)
{
	struct gpu_call call = {CALL_GPU_MAP, .start = start, .bytes = bytes, .handle = {CLIENT, handle}};

	set_text(call.uuid, "%s", uuid);
	calls(1, call);
}

static uint64_t held_on(const char *uuid)
{
	return gpu_blocks_held(&ranges.blocks, uuid);
}

TEST(a_mapping_for_a_peer_leaves_the_memory_on_its_own_card)
{
	gpu_ranges_clear(&ranges);
	allocates(1, 1, GIB);
	maps(BASE, GIB, 1, "A");
	maps(BASE, GIB, 1, "B");
	allocates(1, 2, GIB);
	assert_true(held_on("A") == 2 * GIB && !held_on("B"));
	gpu_blocks_release(&ranges.blocks, (struct gpu_handle){CLIENT, DEVICE}, 1);
	assert_int_equal(held_on("A"), GIB);
	calls(1, (struct gpu_call){CALL_GPU_UNMAP, .start = BASE, .bytes = MIB});
	assert_int_equal(held_on("A"), GIB);
	calls(1, (struct gpu_call){CALL_GPU_UNMAP, .start = BASE, .bytes = GIB});
	assert_int_equal(held_on(NULL), 0);
}

TEST(mappings_count_only_where_no_allocation_can_be_read)
{
	gpu_ranges_clear(&ranges);
	maps(BASE, GIB, 1, "A");
	assert_int_equal(held_on("A"), GIB);
	gpu_ranges_clear(&ranges);
	ranges.partial = true;
	maps(BASE, GIB, 1, "A");
	assert_int_equal(held_on("A"), 0);
}

static void measure(uint64_t time_ns, uint64_t bytes)
{
	struct gpu_card card = {.uuid = "A", .memory = {.asked_ns = time_ns, .answered_ns = time_ns + 5}};

	gpu_blocks_measure(&ranges.blocks, &card, bytes, false);
}

TEST(a_call_that_nvml_may_have_counted_is_not_counted_twice)
{
	gpu_ranges_clear(&ranges);
	allocates(1, 1, GIB);
	maps(BASE, GIB, 1, "A");
	measure(10, 5 * GIB);
	allocates(9, 2, GIB);
	assert_int_equal(held_on("A"), 5 * GIB);
	allocates(20, 3, GIB);
	assert_int_equal(held_on("A"), 6 * GIB);
	measure(30, 7 * GIB);
	allocates(32, 4, GIB);
	allocates(33, 5, GIB);
	assert_int_equal(held_on("A"), 8 * GIB);
	measure(50, 2 * GIB);
	assert_int_equal(held_on("A"), 2 * GIB);
	gpu_ranges_clear(&ranges);
}

TEST(any_number_of_workloads_makes_few_rows_that_add_up)
{
	struct gpu_holdings holdings = {0};
	uint64_t total = 0;

	for (unsigned i = 0; i < 2000; i++)
		gpu_holdings_add(&holdings, i % 2 ? "A" : "B", i % 500 == 499 ? "other" : COUNT(i % 500),
				 i + 1);
	gpu_holdings_bound(&holdings);
	for (size_t i = 0; i < holdings.count; i++)
		total += holdings.each[i].bytes;
	assert_int_equal(holdings.count, 2 * WORKLOADS_PER_CARD + 1);
	assert_int_equal(total, 2000 * 2001 / 2);
	free(holdings.each);
}

static struct last_words words_of(const char *tail, bool uses_gpu)
{
	static struct output_event output;
	struct last_words words = {0};

	output = (struct output_event){.status = 1 << 8, .tail_size = strlen(tail)};
	memcpy(output.tail, tail, output.tail_size);
	(void)read_last_words(&output, RUNTIME_PYTHON, uses_gpu, &words);
	return words;
}

TEST(each_wording_of_a_full_card_is_kept_without_what_is_the_programs_own)
{
	static const char *const cases[][2] = {
		{"torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has "
		 "secrets\n",
		 "torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"},
		{"[rank12]: RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB (GPU 0; secrets)\n",
		 "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB"},
		{"torch.AcceleratorError: CUDA error: out of memory\nSearch for it.\nFor debugging "
		 "consider\n",
		 "CUDA error: out of memory"},
		{"secret.cu:12: cuMemAlloc gave CUDA_ERROR_OUT_OF_MEMORY\n", "CUDA_ERROR_OUT_OF_MEMORY"},
		{"RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`\n",
		 "CUBLAS_STATUS_ALLOC_FAILED"},
		{"RuntimeError: CUDA error: out of memory\nTraceback (most recent call last):\nKeyError: 1\n",
		 ""},
		{"RuntimeError: CUDA error: an illegal memory access was encountered\n", ""},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(words_of(cases[i][0], true).text, cases[i][1]);
		assert_string_equal(words_of(cases[i][0], false).text, "");
	}
}

TEST(the_older_pytorchs_figures_are_read_too)
{
	struct card_report report = read_card_report(
		"Tried to allocate 20.00 MiB (GPU 0; 10.50 GiB total capacity; 8.00 GiB already allocated; "
		"512 bytes free; 9.25 GiB reserved in total by PyTorch)");

	assert_true(report.size == 10752 * MIB && report.free == 512 && report.cached == 1280 * MIB);
	assert_int_equal(read_card_report("capacity of 1.00 GiB of which 2.00 GiB is free.").size, 0);
	assert_int_equal(read_card_report("capacity of nan GiB of which 1e300 GiB is free.").size, 0);
}

RUN_TESTS(CASE(a_mapping_for_a_peer_leaves_the_memory_on_its_own_card),
	  CASE(mappings_count_only_where_no_allocation_can_be_read),
	  CASE(a_call_that_nvml_may_have_counted_is_not_counted_twice),
	  CASE(any_number_of_workloads_makes_few_rows_that_add_up),
	  CASE(each_wording_of_a_full_card_is_kept_without_what_is_the_programs_own),
	  CASE(the_older_pytorchs_figures_are_read_too))
