/* The edges of the kernel's checks, which a real process cannot be steered to exactly. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/mman.h>

#include "user/diagnose/limit/limit.h"
#include "user/words/words.h"

#define SPACE (1ULL << 47)

static const struct machine machine = {.ram_and_swap = 16 * GIB};
static struct finding finding;

static struct failure_event failed(enum call call, uint64_t length)
{
	return (struct failure_event){
		.request = {.call = call,
			    .length = length,
			    .error = ENOMEM,
			    .prot = PROT_READ | PROT_WRITE,
			    .flags = call == CALL_MREMAP ? MREMAP_MAYMOVE : MAP_PRIVATE | MAP_ANONYMOUS},
		.usage = {.virtual = 100 * MIB,
			  .data = 10 * MIB,
			  .address_space = SPACE,
			  .rlimit_as = UNLIMITED,
			  .rlimit_data = UNLIMITED,
			  .rlimit_memlock = UNLIMITED,
			  .mappings = 100,
			  .max_mappings = 1000},
		.window = {.high = SPACE},
	};
}

static void assert_verdict(const struct failure_event *failure, enum cause cause, bool certain)
{
	finding = (struct finding){0};
	diagnose_map_failed(failure, &machine, &finding);
	assert_string_equal(cause_name(finding.cause), cause_name(cause));
	assert_int_equal(finding.certain, certain);
}

TEST(with_no_limit_in_reach_the_cause_is_unknown_and_says_what_was_ruled_out)
{
	struct failure_event failure = failed(CALL_MMAP, MIB);

	assert_verdict(&failure, CAUSE_UNKNOWN, false);
	describe(&finding);
	assert_contains(finding.words.reading, "Ruled out");
}

TEST(of_two_failing_checks_the_kernels_first_is_given_as_likely)
{
	struct failure_event failure = failed(CALL_MMAP, 32 * GIB);

	assert_verdict(&failure, CAUSE_OVERCOMMIT, true);
	failure.usage.rlimit_as = GIB;
	assert_verdict(&failure, CAUSE_RLIMIT_AS, false);
	failure.usage.mappings = 1001;
	assert_verdict(&failure, CAUSE_MAP_COUNT, false);
}

TEST(each_call_has_its_own_slack_at_the_mapping_limit)
{
	struct failure_event map = failed(CALL_MMAP, MIB), remap = failed(CALL_MREMAP, MIB);

	map.usage.mappings = 1001;
	assert_verdict(&map, CAUSE_MAP_COUNT, true);
	map.usage.mappings = 1000;
	assert_verdict(&map, CAUSE_MAP_COUNT, false);
	remap.usage.mappings = 997;
	assert_verdict(&remap, CAUSE_MAP_COUNT, true);
	remap.request.flags = 0;
	assert_verdict(&remap, CAUSE_UNKNOWN, false);
}

TEST(a_window_is_full_fragmented_or_too_small)
{
	struct failure_event failure = failed(CALL_MMAP, 64 * MIB);

	failure.window =
		(struct survey){.high = 4 * GIB, .mapped = 3 * GIB, .largest_gap = MIB, .complete = true};
	assert_verdict(&failure, CAUSE_FRAGMENTATION, true);
	assert_int_equal(finding.severity, SEVERITY_WARNING);
	failure.request.length = 512 * MIB;
	assert_verdict(&failure, CAUSE_FRAGMENTATION, true);
	assert_int_equal(finding.severity, SEVERITY_NOTICE);
	failure.request.length = 2 * GIB;
	assert_verdict(&failure, CAUSE_ADDRESS_SPACE, true);
	assert_int_equal(finding.severity, SEVERITY_NOTICE);
	failure.request.length = 64 * MIB;
	failure.window.mapped = 3584 * MIB;
	assert_verdict(&failure, CAUSE_ADDRESS_SPACE, true);
	assert_int_equal(finding.severity, SEVERITY_WARNING);
	failure.request.length = 5 * GIB;
	assert_verdict(&failure, CAUSE_OVERSIZE, true);
}

TEST(only_private_writable_memory_counts_as_data_or_commitment)
{
	struct failure_event failure = failed(CALL_MMAP, 32 * GIB);

	failure.usage.rlimit_data = GIB;
	failure.request.prot = PROT_READ;
	assert_verdict(&failure, CAUSE_UNKNOWN, false);
	failure.request.prot = PROT_WRITE;
	failure.request.flags |= MAP_NORESERVE;
	assert_verdict(&failure, CAUSE_RLIMIT_DATA, true);
}

TEST(memory_that_another_thread_freed_meanwhile_makes_the_cause_only_likely)
{
	struct failure_event failure = failed(CALL_MMAP, 64 * MIB);

	failure.usage.rlimit_as = 200 * MIB;
	failure.peak_virtual = 164 * MIB;
	assert_verdict(&failure, CAUSE_RLIMIT_AS, false);
}

TEST(any_failure_gets_a_possible_verdict_and_words)
{
	static const uint64_t values[] = {0, 1, PAGE, MIB, 4 * GIB, SPACE, UINT64_MAX - PAGE, UINT64_MAX};
	static const uint16_t errors[] = {ENOMEM, ENOMEM, EAGAIN, EPERM, EFAULT, EINVAL, 4000};
	uint64_t generator = test_seed();

	for (int round = 0; round < 20000; round++) {
		struct failure_event failure;

		for (size_t at = 0; at < sizeof(failure); at += sizeof(*values))
			memcpy((char *)&failure + at, &values[next_random(&generator, ARRAY_SIZE(values))],
			       sizeof(*values));
		failure.path = next_random(&generator, 2) ? "/mnt/lib\xff.so" : NULL;
		failure.may_lock = next_random(&generator, 2);
		failure.locks_future = next_random(&generator, 2);
		failure.huge_file = next_random(&generator, 2);
		failure.has_fallback = next_random(&generator, 2);
		failure.request.call = 1 + next_random(&generator, CALL_SHMGET);
		failure.request.error = errors[next_random(&generator, ARRAY_SIZE(errors))];
		finding = (struct finding){0};
		diagnose_map_failed(&failure, &machine, &finding);
		describe(&finding);
		assert_true(finding_is_possible(finding.kind, finding.cause, finding.severity));
		assert_true(finding.words.summary[0] && finding.words.advice[0]);
	}
}

RUN_TESTS(CASE(with_no_limit_in_reach_the_cause_is_unknown_and_says_what_was_ruled_out),
	  CASE(of_two_failing_checks_the_kernels_first_is_given_as_likely),
	  CASE(each_call_has_its_own_slack_at_the_mapping_limit),
	  CASE(a_window_is_full_fragmented_or_too_small),
	  CASE(only_private_writable_memory_counts_as_data_or_commitment),
	  CASE(memory_that_another_thread_freed_meanwhile_makes_the_cause_only_likely),
	  CASE(any_failure_gets_a_possible_verdict_and_words))
