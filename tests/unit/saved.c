/* What the first release stored still opens, and a saved finding prints with the sentences that it has. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/incident/saved_file.h"
#include "user/klog/live/log_cursor.h"
#include "user/output/text/page.h"
#include "user/words/words.h"

static struct page text_of_lead(int fd)
{
	static const struct output plain;
	cleanup(saved_trace_free) struct saved_trace *trace = saved_file_read(fd, "trace");
	struct page page = {.output = &plain};
	struct sheet sheet;

	assert_non_null(trace);
	assert_int_equal(close(fd), 0);
	finding_sheet(&sheet, incident_lead(trace->incidents[0]), LENGTH_FULL);
	page_add(&page, &sheet, SEVERITY_CRITICAL);
	return page;
}

static int file_of(const char *text)
{
	int fd = memfd_create("trace", 0);

	assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
	return fd;
}

TEST(a_trace_of_the_first_release_prints_as_text)
{
	struct page page = text_of_lead(open("tests/fixtures/schema-1.jsonl", O_RDONLY));

	assert_contains(page.text, "] crashed: out of 32-bit address space, not out of RAM\n");
	assert_contains(page.text, "  Held by   3.97 GiB from 254 calls   interop_copy_frame (leak32.c:10) "
				   "< main (leak32.c:18)\n");
	assert_contains(page.text, "  Failed    mmap 16 MiB, ENOMEM, 3 times\n");
	assert_contains(
		page.text,
		"  Crash     SIGSEGV writing 0x4   drv_fence_create (driver.c:10) < main (leak32.c:22)\n");
}

TEST(a_finding_of_a_later_kind_keeps_its_sentences)
{
	struct page page = text_of_lead(file_of("{\"schema\":1,\"type\":\"finding\",\"kind\":\"later\","
						"\"summary\":\"It is new.\",\"advice\":\"Wait.\"}\n"));

	assert_string_equal(page.text, "It is new\n  Next      Wait.\n");
}

TEST(doubt_is_marked_whatever_words_a_name_has)
{
	struct page page = text_of_lead(
		file_of("{\"schema\":1,\"type\":\"finding\",\"kind\":\"crash\",\"cause\":\"use_after_unmap\","
			"\"confidence\":\"likely\",\"summary\":\"unlikely_path released it.\"}\n"));

	assert_contains(page.text, "unlikely_path released it (likely)\n");
}

TEST(a_state_file_of_the_first_release_resumes_in_its_own_boot_only)
{
	char path[] = "/tmp/memtrace-state-XXXXXX", text[128], boot[64];
	auto_close int fd = mkstemp(path);
	struct log_cursor cursor;

	assert_true(read_small_file("tests/fixtures/state-1", text, sizeof(text)) > 0);
	assert_true(read_small_file("/proc/sys/kernel/random/boot_id", boot, sizeof(boot)) > 0);
	for (int same_boot = 0; same_boot < 2; same_boot++) {
		if (same_boot)
			memcpy(strstr(text, "boot ") + strlen("boot "), boot, strcspn(boot, "\n"));
		assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
		assert_int_equal(log_cursor_open(&cursor, path), 0);
		assert_true(cursor.resumes);
		assert_int_equal(cursor.sequence, same_boot ? 4711 : 0);
		log_cursor_close(&cursor);
	}
	assert_int_equal(unlink(path), 0);
}

RUN_TESTS(CASE(a_trace_of_the_first_release_prints_as_text),
	  CASE(a_finding_of_a_later_kind_keeps_its_sentences),
	  CASE(doubt_is_marked_whatever_words_a_name_has),
	  CASE(a_state_file_of_the_first_release_resumes_in_its_own_boot_only))
