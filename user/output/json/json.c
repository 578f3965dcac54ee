/* JSON Lines. Fields may be added, but none is ever renamed or given another meaning. */
#include <sys/wait.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/base/version.h"
#include "user/model/space/calls.h"
#include "user/output/json/value.h"
#include "user/output/output.h"

#define SCHEMA 1

/* `wall` is 0 where the time is unknown. */
static json_object *begin_line_at(const char *type, uint64_t wall)
{
	json_object *line = json_object_new_object();

	put_number(line, "schema", SCHEMA);
	put_text(line, "type", type);
	if (wall)
		put_text(line, "time", date_figure(wall).text);
	return line;
}

static json_object *begin_line(const char *type, uint64_t time_ns)
{
	return begin_line_at(type, wall_ns(time_ns));
}

static void end_line(const struct output *output, json_object *line)
{
	size_t length;
	const char *text = json_object_to_json_string_length(
		line, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);

	if (!text)
		out_of_memory();

	auto_free char *whole = memcpy(must_resize(NULL, length + 1, 1), text, length);

	whole[length] = '\n';
	sink_write(output->sink, whole, length + 1);
	json_object_put(line);
}

static void write_start(const struct output *output, const struct trace_start *start)
{
	json_object *line = begin_line("ready", monotonic_ns());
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
	end_line(output, line);
}

static void put_place(json_object *line, const struct log_place *place)
{
	json_object *log = json_object_new_object();

	put_text(log, "file", place->file);
	put_number(log, "line", place->line);
	put_text(log, "stamp", place->stamp);
	put_text(line, "host", place->host);
	put(line, "log", log);
}

static void put_advice(json_object *line, const struct words *words)
{
	char advice[sizeof(words->advice) + sizeof(words->command) + 64];

	if (words->command[0])
		set_text(advice, "%.*s; to catch the rest next time, run `%s`.",
			 (int)strlen(words->advice) - 1, words->advice, words->command);
	put_text(line, "advice", words->command[0] ? advice : words->advice);
	put_text(line, "command", words->command);
}

static void write_finding(const struct output *output, const struct finding *finding)
{
	bool from_log = finding_is_from_log(finding);
	json_object *line =
		begin_line_at("finding", from_log ? finding->place.wall_ns : wall_ns(finding->time_ns));

	put_text(line, "id", finding->id);
	put_text(line, "kind", kind_name(finding->kind));
	put_text(line, "cause", cause_name(finding->cause));
	put_text(line, "severity", severity_name(finding->severity));
	put_text(line, "confidence", finding->certain ? "certain" : "likely");
	put_number(line, "count", finding->count);
	put_text(line, "caused_by", finding->caused_by ? finding->caused_by->id : NULL);
	put_text(line, "summary", finding->words.summary);
	put_text(line, "reading", finding->words.reading);
	put_advice(line, &finding->words);
	put_text(line, "missing", finding->words.missing);
	if (from_log)
		put_place(line, &finding->place);
	put_identity(line, "process", &finding->process, &finding->workload);
	put(line, "evidence", json_evidence(finding));
	put_stack(line, finding->stack, STACK_MAX_DEPTH);
	put_sites(line, &finding->sites);
	put_pictures(line, finding);
	end_line(output, line);
}

static void write_repeat(const struct output *output, const struct finding *finding, bool in_report)
{
	json_object *line = begin_line("repeat", monotonic_ns());

	put_text(line, "id", finding->id);
	put_number(line, "count", finding->count);
	end_line(output, line);
}

static void write_call(const struct output *output, const struct identity *process,
		       const struct wire_call *call)
{
	if (!sink_admits(output->sink, RANK_EVENT))
		return;

	const struct wire_request *request = &call->request;
	json_object *line = begin_line("event", call->header.time_ns);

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

static void write_process(const struct output *output, const struct process_summary *summary)
{
	json_object *line = begin_line("process", summary->time_ns);

	put_identity(line, "process", &summary->process, &summary->workload);
	if (summary->ended && WIFSIGNALED(summary->status))
		put_text(line, "signal", signal_name(WTERMSIG(summary->status)).text);
	else if (summary->ended)
		put_number(line, "exit_code", WEXITSTATUS(summary->status));
	put_number(line, "peak_virtual_bytes", summary->totals.peak_virtual);
	put_number(line, "peak_rss_bytes", summary->totals.peak_resident);
	put_number(line, "peak_mappings", summary->totals.peak_mappings);
	put_number(line, "minor_faults", summary->totals.minor_faults);
	put_number(line, "major_faults", summary->totals.major_faults);
	put_number(line, "mapping_calls", summary->totals.calls);
	put_nonzero(line, "managed_cpu_faults", summary->totals.managed[MANAGED_CPU_FAULT]);
	put_nonzero(line, "managed_gpu_faults", summary->totals.managed[MANAGED_GPU_FAULT]);
	put_nonzero(line, "managed_evictions", summary->totals.managed[MANAGED_EVICTION]);
	put_sites(line, &summary->sites);
	end_line(output, line);
}

static void write_end(const struct output *output, const struct trace_end *end)
{
	json_object *line = begin_line("end", monotonic_ns());

	put_number(line, "events", end->events);
	put_number(line, "lost", end->lost);
	end_line(output, line);
}

static void write_tally(const struct output *output, const struct log_tally *tally)
{
	json_object *line = begin_line_at("end", 0);

	put_number(line, "events", tally->findings);
	put_number(line, "lost", tally->long_lines);
	put_number(line, "lines", tally->lines);
	end_line(output, line);
}

struct output json_output(struct sink *sink)
{
	return (struct output){
		.sink = sink,
		.shows_notices = true,
		.shows_descendants = true,
		.shows_pictures = true,
		.start = write_start,
		.finding = write_finding,
		.repeat = write_repeat,
		.call = write_call,
		.process = write_process,
		.end = write_end,
		.tally = write_tally,
	};
}
