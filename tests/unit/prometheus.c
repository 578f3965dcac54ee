#include "tests/unit/unit.h"

#include <errno.h>

#include "user/diagnose/gpu/gpu.h"
#include "user/output/metrics/metrics.h"

static void count_xid(struct metrics *metrics, unsigned xid)
{
	struct finding finding = {0};

	diagnose_gpu_event(&(struct gpu_event){.xid = xid, .pci = "0000:01:00"}, &finding);
	metrics_count(metrics, &finding, 1, 0);
}

TEST(xid_series_stop_at_their_cap_and_lose_no_count)
{
	static struct metrics metrics;
	char *text = NULL;
	size_t size = 0, series = 0;
	FILE *file = open_memstream(&text, &size);

	for (unsigned xid = 1; xid <= 1000; xid++)
		count_xid(&metrics, xid);
	count_xid(&metrics, 31);
	prometheus_print(file, &metrics, &(struct vitals){0});
	assert_int_equal(fclose(file), 0);
	for (const char *at = text; (at = strstr(at, "\nmemtrace_xid_errors_total{")); at++)
		series++;
	assert_int_equal(series, XID_SERIES_CAP);
	assert_contains(text, "memtrace_xid_errors_total{pci=\"0000:01:00\",xid=\"31\"} 2\n");
	assert_contains(text, "memtrace_xid_errors_total{pci=\"other\",xid=\"0\"} 745\n");
	free(text);
}

TEST(a_hardware_xid_has_its_series_even_past_the_cap)
{
	static struct metrics metrics;

	for (unsigned xid = 200; xid < 1000; xid++)
		count_xid(&metrics, xid);
	count_xid(&metrics, 79);
	assert_int_equal(metrics.xid_count, XID_SERIES_CAP + 1);
	assert_int_equal(metrics.xids[XID_SERIES_CAP].xid, 79);
}

TEST(a_folder_is_not_replaced)
{
	struct output output;

	assert_true(textfile_open(&(struct output_wishes){.textfile = "/", .is_monitor = true}, &output));
	assert_int_equal(output.vitals(&output, &(struct vitals){0}), -EISDIR);
	output.close(&output);
}

RUN_TESTS(CASE(xid_series_stop_at_their_cap_and_lose_no_count),
	  CASE(a_hardware_xid_has_its_series_even_past_the_cap), CASE(a_folder_is_not_replaced))
