/* libFuzzer's way in: any bytes through the reader of saved traces, into a page and folded stacks. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/memory.h"
#include "user/base/scan.h"
#include "user/base/text.h"
#include "user/incident/saved_file.h"
#include "user/report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Most changed bytes only break the JSON, so three times in four a whole value is replaced. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	static const char *const values[] = {
		"0",
		"1",
		"-1",
		"15",
		"0.0001",
		"999999999999",
		"9007199254740992",
		"1e999",
		"true",
		"null",
		"[]",
		"{}",
		"\"\"",
		"\"0x0\"",
		"\"0x1\"",
		"\"0xffffffffffffffff\"",
		"\"0xfffffffffffffffe\"",
		"\"critical\"",
		"\"1970-01-01T00:00:01Z\"",
		"\"2250-01-01T00:00:00Z\"",
		"\"<script>' onclick='\\\"; 1\\n\"",
	};
	const char *value = values[rand_r(&seed) % ARRAY_SIZE(values)];
	size_t from = size ? rand_r(&seed) % size : 0, length = strlen(value);
	uint8_t *start = memmem(data + from, size - from, "\":", 2), *end;

	if (!start || rand_r(&seed) % 4 == 0 || size + length > room)
		return LLVMFuzzerMutate(data, size, room);
	for (end = start += 2; end < data + size && !strchr(",{}[]\n", *end);)
		end++;
	memmove(start + length, end, data + size - end);
	memcpy(start, value, length); /* NOLINT(bugprone-not-null-terminated-result) */
	return size - (end - start) + length;
}

static void require(bool condition)
{
	if (!condition)
		abort();
}

static bool is_among(const char *word, size_t length, const char *words)
{
	char spaced[64];

	set_text(spaced, " %.*s ", (int)length, word);
	return strstr(words, spaced);
}

/* Only the page's own tags and attributes are there, and every coordinate is a number. */
static const char *check_tag(const char *at)
{
	size_t length = strcspn(at, " >");

	require(is_among(
		at, length,
		" a article b body circle code dd details div dl dt figcaption figure footer g h1 h2 h3 h4 "
		"header html line main nav p polygon polyline rect section small span summary svg table td "
		"text th title tr "));
	for (at += length; *(at += strspn(at, " /")) != '>'; at += length) {
		length = strcspn(at, "= >");
		if (at[length] != '=') {
			require(is_among(at, length, " open "));
			continue;
		}

		const char *value = at + length + strlen("='"), *end = strchr(value, '\'');

		require(at[length + 1] == '\'' && end);
		if (is_among(at, length, " href "))
			require(*value == '#');
		else if (is_among(at, length, " cx cy dx height points r viewBox width x x1 x2 y y1 y2 "))
			require(value + strspn(value, DIGITS "-.,% ") == end);
		else
			require(is_among(at, length,
					 " aria-label class colspan id preserveAspectRatio role title "));
		require(!is_among(at, length, " height width ") || *value != '-');
		length = end + 1 - at;
	}
	return at;
}

static void check_lines(char *text, bool folded)
{
	static char clean[1 << 20];

	for (char *line; (line = strsep(&text, "\n")) && text;) {
		const char *count = strrchr(line, ' ');

		text_clean(clean, sizeof(clean), line, SIZE_MAX);
		require(strcmp(clean, line) == 0);
		require(!folded || (count && count[1] && !count[1 + strspn(count + 1, DIGITS)]));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_close int fd = memfd_create("trace", 0);

	require(pwrite(fd, data, size, 0) == (ssize_t)size);

	cleanup(saved_trace_free) struct saved_trace *trace = saved_file_read(fd, "trace");

	if (!trace)
		return 0;

	auto_free char *page = html_report(trace, "trace"), *folded = folded_stacks(trace, "trace");
	auto_free char *profile = pprof_profile(trace, "trace", &(size_t){0});

	for (const char *at = strstr(page, "<body>"); (at = strchr(at, '<'));)
		at = check_tag(at + 1 + (at[1] == '/'));
	check_lines(page, false);
	check_lines(folded, true);
	require(!profile == !folded);
	return 0;
}
