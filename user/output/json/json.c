#include "user/output/json/json.h"

#include "user/base/clock.h"
#include "user/base/date.h"
#include "user/base/version.h"
#include "user/model/space/calls.h"
#include "user/output/json/write.h"

/* `wall` is 0 where the time is unknown. */
static json_object *begin_line(const char *type, uint64_t wall)
{
	json_object *line = json_object_new_object();

	put_number(line, "schema", JSON_SCHEMA);
	put_text(line, "type", type);
	if (wall)
		put_text(line, "time", date_figure(wall).text);
	return line;
}

/* Takes over `line`. */
static char *line_text(json_object *line)
{
	size_t length;
	const char *text = json_object_to_json_string_length(
		line, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);

	if (!text)
		out_of_memory();

	char *whole = memcpy(must_resize(NULL, length + 2, 1), text, length);

	whole[length] = '\n';
	whole[length + 1] = '\0';
	json_object_put(line);
	return whole;
}

static void end_line(const struct output *output, json_object *line)
{
	auto_free char *text = line_text(line);

	sink_write(output->sink, text, strlen(text));
}

char *json_ready_line(const struct trace_start *start)
{
	json_object *line = begin_line("ready", wall_ns(monotonic_ns()));
	json_object *probes = json_object_new_array(), *degraded = json_object_new_array();

	for (const struct hook_state *hook = start->hooks; hook < start->hooks + start->hook_count; hook++) {
		if (hook->attached) {
			(void)json_object_array_add(probes, json_object_new_string(hook->name));
		} else if (hook->wanted) {
			json_object *entry = json_object_new_object();

			put_text(entry, "probe", hook->name);
			put_text(entry, "reason", hook->problem);
			(void)json_object_array_add(degraded, entry);
		}
	}
	put_text(line, "version", MEMTRACE_VERSION);
	put_text(line, "kernel", start->kernel);
	put_text(line, "detail", detail_name(start->detail));
	put(line, "probes", probes);
	put(line, "degraded", degraded);
	return line_text(line);
}

static void write_start(const struct output *output, const struct trace_start *start)
{
	auto_free char *text = json_ready_line(start);

	sink_write(output->sink, text, strlen(text));
}

static void write_finding(const struct output *output, const struct finding *finding,
			  const struct delivery *delivery)
{
	json_object *line = begin_line(finding->kind == KIND_SUMMARY ? "process" : "finding", 0);

	put_finding(line, finding);
	end_line(output, line);
}

static void write_repeat(const struct output *output, const struct finding *finding, bool in_report)
{
	json_object *line = begin_line("repeat", wall_ns(monotonic_ns()));

	put_text(line, "id", finding->id);
	put_number(line, "count", finding->count);
	end_line(output, line);
}

static void write_call(const struct output *output, const struct identity *process,
		       const struct call_event *call)
{
	const struct call_request *request = &call->request;
	json_object *line = begin_line("event", wall_ns(call->header.time_ns));

	put_nonzero(line, "pid", process->pid);
	put_nonzero(line, "tid", call->header.tid);
	put_text(line, "call", call_name(request->call));
	if (request->result || request->address)
		put_address(line, "address", request->result ?: request->address);
	put_number(line, "bytes", request->length);
	put_flag(line, "failed", request->error);
	if (request->error && request->call != CALL_BRK)
		put_text(line, "errno", errno_name(request->error));
	end_line(output, line);
}

static void write_end(const struct output *output, const struct trace_end *end)
{
	json_object *line = begin_line("end", wall_ns(monotonic_ns()));

	put_number(line, "events", end->events);
	put_number(line, "lost", end->lost);
	end_line(output, line);
}

static void write_tally(const struct output *output, const struct log_tally *tally)
{
	json_object *line = begin_line("end", 0);

	put_number(line, "events", tally->findings);
	put_number(line, "lost", tally->long_lines);
	put_number(line, "lines", tally->lines);
	end_line(output, line);
}

int json_open(const struct output_wishes *wishes, struct output *output)
{
	*output = (struct output){
		.sink = wishes->sink,
		.shows_notices = true,
		.shows_descendants = true,
		.shows_pictures = true,
		.start = write_start,
		.finding = write_finding,
		.repeat = write_repeat,
		.call = write_call,
		.end = write_end,
		.tally = write_tally,
	};
	return wishes->json;
}
