/* The kernel's OOM report, and what counts as thrashing. */
#include "tests/unit/unit.h"

#include "user/base/memory.h"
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
		&(struct stall){3 * SECOND, stalled_ms * MILLISECOND, major_faults, refaults}, &finding);
}

TEST(thrashing_needs_a_stall_on_pages_that_were_there_before)
{
	assert_true(thrashes(2500, 300, 300));
	assert_false(thrashes(2500, 300, 0));
	assert_false(thrashes(300, 300, 300));
	assert_false(thrashes(2500, 6, 6));
}

RUN_TESTS(CASE(statistics_come_as_one_record_or_many_and_in_v1s_words),
	  CASE(thrashing_needs_a_stall_on_pages_that_were_there_before))
