/*
 * player FILE PREFIX: plays a tape, or explains a kernel log, with several outputs on at once. Text goes to
 * standard output, and the rest to PREFIX.json and PREFIX.prom. It fails if a finding changes on its way
 * through JSON. player --possible: lists every kind and cause that memtrace can give.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "tests/replay/tape.h"
#include "user/engine/explain.h"
#include "user/output/json/json.h"
#include "user/output/json/read.h"
#include "user/output/json/write.h"
#include "user/output/metrics/metrics.h"
#include "user/output/text/page.h"
#include "user/output/text/text.h"
#include "user/words/words.h"

static char *json_of(const struct finding *finding)
{
	json_object *line = json_object_new_object();

	put_text(line, "type", finding->kind == KIND_SUMMARY ? "process" : "finding");
	put_finding(line, finding);

	char *text = must_strdup(json_object_to_json_string(line));

	json_object_put(line);
	return text;
}

static void read_back(const struct finding *finding, struct finding *copy)
{
	auto_free char *written = json_of(finding);
	json_object *line = json_tokener_parse(written);

	json_read_finding(line, copy);
	json_object_put(line);

	auto_free char *again = json_of(copy);
	json_object *first = json_tokener_parse(written), *second = json_tokener_parse(again);

	if (!json_object_equal(first, second))
		errx(1, "JSON did not come back whole:\n%s\n%s", written, again);
	json_object_put(first);
	json_object_put(second);
}

static struct page page_of(const struct output *output, const struct finding *finding)
{
	struct page page = {.output = output};
	struct sheet sheet;

	finding_sheet(&sheet, finding, LENGTH_FULL);
	page_add(&page, &sheet, finding->severity);
	return page;
}

static void check_round_trip(const struct output *output, const struct finding *finding,
			     const struct delivery *delivery)
{
	struct finding copy, cause = {0};

	read_back(finding, &copy);
	if (finding->caused_by) {
		read_back(finding->caused_by, copy.caused_by = &cause);
		copy.sites.resource = cause.sites.resource;
	}
	if (strcmp(page_of(output, finding).text, page_of(output, &copy).text) != 0)
		errx(1, "a saved finding reads otherwise:\n%s%s", page_of(output, finding).text,
		     page_of(output, &copy).text);
	finding_release(&copy);
	finding_release(&cause);
}

static int play(const char *path, const struct outputs *outputs)
{
	struct trace_settings settings = tape_load(path);
	cleanup(engine_close) struct engine *engine = NULL;

	settings.outputs = outputs;
	settings.interval_ns = 15 * SECOND;
	if (engine_open(&engine, &settings))
		return 1;
	while (tape_has_more())
		engine_step(engine, -1, 0);
	engine_finish(engine);
	return 0;
}

static int explain(const char *path, const struct outputs *outputs)
{
	cleanup(explainer_free) struct explainer *explainer = explainer_new(outputs, NULL, NULL);
	auto_close int fd = open(path, O_RDONLY);
	bool whole = fd >= 0 && explainer_read(explainer, fd, base_name(path));

	explainer_finish(explainer);
	return !whole;
}

static int list_possible(void)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
			for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
				if (finding_is_possible(kind, cause, severity))
					printf("%s/%s\n", kind_name(kind), cause_name(cause));
	return 0;
}

int main(int argc, char **argv)
{
	static struct sink text, json;
	static struct outputs outputs = {{{.shows_notices = true, .finding = check_round_trip}}, 1};
	char json_path[PATH_MAX], metrics_path[PATH_MAX];

	if (argc != 3)
		return list_possible();
	set_text(json_path, "%s.json", argv[2]);
	set_text(metrics_path, "%s.prom", argv[2]);
	sink_use(&text, STDOUT_FILENO, "standard output");
	if (sink_open(&json, json_path, false))
		return 1;
	sink_start(&json);
	outputs.count +=
		text_open(&(struct output_wishes){&text, .verbose = true}, &outputs.each[outputs.count]);
	outputs.count +=
		json_open(&(struct output_wishes){&json, .json = true}, &outputs.each[outputs.count]);
	outputs.count += textfile_open(&(struct output_wishes){.textfile = metrics_path},
				       &outputs.each[outputs.count]);

	int status = ends_with(argv[1], ".log") ? explain(argv[1], &outputs) : play(argv[1], &outputs);

	for_each_output(output, &outputs, close)
		output->close(output);
	sink_close(&text);
	sink_close(&json);
	return status;
}
