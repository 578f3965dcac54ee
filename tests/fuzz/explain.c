/* libFuzzer's way in: any bytes through all of explain, as text and as JSON. */
#include "user/engine/explain.h"

#include <json-c/json.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/text.h"
#include "user/output/json/json.h"
#include "user/output/text/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

/* Whatever came in, each line is valid UTF-8 without control characters, and JSON if it should be. */
static void check_lines(int fd, bool json)
{
	static char clean[1 << 16];
	FILE *written = lseek(fd, 0, SEEK_SET) == 0 ? fdopen(fd, "r") : NULL;
	auto_free char *line = NULL;
	size_t room = 0;

	require(written);
	for (ssize_t length; (length = getline(&line, &room, written)) > 0;) {
		require(line[length - 1] == '\n');
		line[length - 1] = '\0';
		text_clean(clean, sizeof(clean), line, length);
		require(strcmp(clean, line) == 0);
		require(!json || json_object_put(json_tokener_parse(line)));
	}
	(void)fclose(written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct sink sink;
	auto_close int log = memfd_create("log", 0);
	bool json = size % 2;

	require(pwrite(log, data, size, 0) == (ssize_t)size);
	sink_use(&sink, memfd_create("output", 0), "output");

	struct outputs outputs = {.count = 1};

	(void)(json ? json_open : text_open)(&(struct output_wishes){&sink, json, .verbose = size % 4},
					     outputs.each);

	cleanup(explainer_free) struct explainer *explainer = explainer_new(&outputs, NULL, NULL);

	(void)explainer_read(explainer, log, "log");
	explainer_finish(explainer);
	check_lines(dup(sink.fd), json);
	sink_close(&sink);
	return 0;
}
