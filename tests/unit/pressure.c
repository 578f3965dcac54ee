/* The kernel's OOM report, and what counts as thrashing. */
#include "tests/unit/unit.h"

#include "user/base/memory.h"
#include "user/diagnose/pressure/filling.h"
#include "user/diagnose/pressure/pressure.h"
#include "user/klog/parse/oom_log.h"

static void logs(struct oom_log *log, const char *message)
{
	oom_log_read(log, &(struct log_line){.message = message, .exact = true});
}

static struct oom_report report_of(const char *const *messages)
{
	struct oom_log log = {0};

	logs(&log, "app invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0");
	logs(&log, "Memory cgroup stats for /pods/a b:");
	for (; *messages; messages++)
		logs(&log, *messages);
	logs(&log, "Tasks state (memory values in pages):");
	logs(&log, "[  7]  0  7  1  1  1  0  0 x\nkernel 999");
	logs(&log, "oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),task=app,pid=7,uid=0");

	struct oom_report report = *oom_log_open_report(&log);

	oom_log_release(&log);
	assert_string_equal(report.limit_cgroup, "/pods/a b");
	assert_int_equal(report.constraint, OOM_CGROUP);
	return report;
}

static void assert_usage(struct oom_report report, uint64_t kernel)
{
	assert_true(report.usage.known);
	assert_int_equal(report.usage.anon, 100);
	assert_int_equal(report.usage.file, 20);
	assert_int_equal(report.usage.shmem, 60);
	assert_int_equal(report.usage.kernel, kernel);
}

TEST(statistics_come_as_one_record_or_many_and_in_v1s_words)
{
	assert_usage(report_of((const char *[]){
			     "anon 100\nfile 80\nkernel_stack 3\nshmem 60\nslab_unreclaimable 4", NULL}),
		     7);
	assert_usage(report_of((const char *[]){"anon 100", "file 80", "kernel 9", "kernel_stack 3",
						"shmem 60", NULL}),
		     9);
	assert_usage(report_of((const char *[]){"shmem 1", "total_cache 80", "total_rss 100",
						"total_shmem 60", NULL}),
		     0);
	assert_false(report_of((const char *[]){"anon 100", NULL}).usage.known);
}

static bool thrashes(uint64_t stalled_ms, uint64_t major_faults, uint64_t refaults)
{
	struct finding finding = {0};

	return diagnose_thrashing(
		&(struct reclaim_event){0},
		&(struct stall){3 * SECOND, stalled_ms * MILLISECOND, major_faults, .refaults = refaults},
		&finding);
}

TEST(thrashing_needs_a_stall_on_pages_that_were_there_before)
{
	assert_true(thrashes(2500, 300, 300));
	assert_false(thrashes(2500, 300, 0));
	assert_false(thrashes(300, 300, 300));
	assert_false(thrashes(2500, 6, 6));
}

static bool is_throttled(uint64_t charged_mib, uint64_t unreclaimable_mib)
{
	struct finding finding = {0};

	return diagnose_thrashing(&(struct reclaim_event){.limit = 100 * MIB, .is_high = true},
				  &(struct stall){3 * SECOND, 2 * SECOND, .charged = charged_mib * MIB,
						  .unreclaimable = unreclaimable_mib * MIB},
				  &finding) &&
	       finding.cause == CAUSE_MEMORY_HIGH;
}

TEST(a_wait_at_memory_high_is_throttling_only_for_memory_that_cannot_be_reclaimed)
{
	assert_true(is_throttled(110, 108));
	assert_false(is_throttled(110, 5));
	assert_false(is_throttled(99, 98));
}

/* Plays a per-CPU counter. Returns how many pages its jumps are taken to be huge ones. */
static uint64_t taken_for_huge(uint64_t cpus, uint64_t pages_per_fault, uint64_t pages)
{
	uint64_t batch = larger(32, 2 * cpus), local = 0, faults = 0, huge = 0;

	for (uint64_t done = 0; done < pages; done += pages_per_fault) {
		faults++;
		local += pages_per_fault;
		if (local < batch)
			continue;
		huge += huge_pages_in_jump(local, batch, faults) * HUGE_PAGE_PAGES;
		local = faults = 0;
	}
	return huge;
}

TEST(a_counters_batch_is_no_huge_page_with_any_number_of_cpus)
{
	for (uint64_t cpus = 1; cpus <= 1024; cpus++) {
		assert_int_equal(taken_for_huge(cpus, 1, 12288), 0);
		assert_int_equal(taken_for_huge(cpus, HUGE_PAGE_PAGES, 12288), 12288);
	}
}

/* The limit is 1000 MiB. */
static struct filling filling_of(uint64_t victim_mib, struct filler other, unsigned copies, uint64_t anon_mib)
{
	struct finding finding = {.kind = KIND_OOM_KILL,
				  .cause = CAUSE_GLOBAL,
				  .process = {.pid = 1, .host_pid = 1, .comm = "victim"}};
	struct fillers others = {0};

	finding.oom = (struct oom_evidence){.limit = 1000 * MIB,
					    .anon = victim_mib * MIB,
					    .usage = {true, .anon = anon_mib * MIB},
					    .extras.has_sizes = true};
	set_text(other.comm, "other");
	for (other.host_pid = 2; other.host_pid < 2 + copies; other.host_pid++)
		fillers_add(&others, &other);
	blame_fillers(&others, &finding);
	free(others.each);
	return finding.filling;
}

TEST(another_process_is_blamed_only_where_the_victim_is_small_or_stayed_level)
{
	struct filler exempt = {.bytes = 650 * MIB, .score_adj = EXEMPT_SCORE_ADJ};

	assert_int_equal(filling_of(100, exempt, 1, 750).passed_over, SPARED_EXEMPT);
	assert_int_equal(filling_of(300, exempt, 1, 950).passed_over, SPARED_NOBODY);
	assert_int_equal(filling_of(300, exempt, 1, 950).by[1].host_pid, 1);
	/* With no reason for the kernel to spare it, the victim's size must have been misread. */
	assert_int_equal(filling_of(100, (struct filler){.bytes = 650 * MIB}, 1, 750).passed_over,
			 SPARED_NOBODY);
	assert_int_equal(
		filling_of(600, (struct filler){.bytes = 350 * MIB, .gained = 300 * MIB}, 1, 950).passed_over,
		SPARED_SMALLER);
	assert_int_equal(filling_of(600, (struct filler){.bytes = 350 * MIB}, 1, 950).passed_over,
			 SPARED_NOBODY);
}

TEST(a_crowd_is_blamed_unless_its_members_share_their_memory)
{
	assert_int_equal(filling_of(100, (struct filler){.bytes = 40 * MIB}, 20, 900).by->processes, 20);
	assert_int_equal(filling_of(100, (struct filler){.bytes = 40 * MIB}, 20, 150).passed_over,
			 SPARED_NOBODY);
}

RUN_TESTS(CASE(a_wait_at_memory_high_is_throttling_only_for_memory_that_cannot_be_reclaimed),
	  CASE(a_counters_batch_is_no_huge_page_with_any_number_of_cpus),
	  CASE(another_process_is_blamed_only_where_the_victim_is_small_or_stayed_level),
	  CASE(a_crowd_is_blamed_unless_its_members_share_their_memory),
	  CASE(statistics_come_as_one_record_or_many_and_in_v1s_words),
	  CASE(thrashing_needs_a_stall_on_pages_that_were_there_before))
