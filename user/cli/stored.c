#include "user/cli/stored.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/scan.h"
#include "user/incident/saved_file.h"
#include "user/output/store/folder.h"

int open_saved_file(const char *path)
{
	auto_close int fd =
		strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0)
		return refuse(errno, "cannot read %s: %s; %s", path, strerror(errno),
			      errno == EACCES ? "use sudo, or have its owner let you read it"
					      : "check its name");
	if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
		return refuse(
			EISDIR,
			"%s is a folder; give the file in it that --json wrote, or --store if it is a store",
			path);
	return take_descriptor(&fd);
}

bool begins_with_id(char *const *operands)
{
	const char *first = operands[0];

	if (!first || strcmp(first, "-") == 0 || access(first, F_OK) == 0)
		return false;
	return operands[1] ? !strpbrk(first, "./") : !first[strspn(first, HEX_DIGITS "-")];
}

static int check_kind(const char *kind)
{
	char kinds[256] = "";

	if (!kind || value_named(kind_name, kind, KIND_COUNT) < KIND_COUNT)
		return 0;
	for (enum kind each = 0; each < KIND_COUNT; each++)
		add_text(kinds, "%s%s", !each ? "" : each + 1 < KIND_COUNT ? ", " : " or ", kind_name(each));
	return usage_error("--kind is %s, not '%s'", kinds, kind);
}

int select_by_options(const struct options *options, const char *id, char **files,
		      struct selection *selection)
{
	*selection =
		(struct selection){id, options->workload, options->kind, .with_notices = options->verbose};
	if (options->store && files[0])
		return usage_error("--store and %s are two places to look; give one of them", files[0]);
	if (options->since && !parse_since(options->since, wall_ns(monotonic_ns()), &selection->since_ns))
		return usage_error(
			"--since takes a time such as 30m, 2h, 3d, today or '2026-03-01 14:00', not '%s'",
			options->since);
	return check_kind(options->kind);
}

static int refuse_store(const char *path, int error)
{
	return refuse(error, "cannot read the store %s: %s; %s", path, strerror(error),
		      error == EACCES
			      ? "use sudo, or join the group " STORE_GROUP
			      : "start memtrace.service, or give --store DIR or a file that --json wrote");
}

/* All are opened before any is read, as the service may move them down meanwhile. */
static int read_store(const char *path, struct saved_trace *trace)
{
	auto_close int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int files[STORE_FILES], error = 0;

	if (folder < 0)
		return refuse_store(path, errno);
	for (unsigned age = 0; age < STORE_FILES; age++) {
		files[age] = openat(folder, store_file_name(age).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (files[age] < 0 && errno != ENOENT && !error)
			error = refuse_store(path, errno);
	}
	for (unsigned age = STORE_FILES; age--;) {
		auto_close int fd = files[age];
		char name[PATH_MAX];

		set_text(name, "%s/%s", path, store_file_name(age).text);
		if (fd >= 0)
			error = saved_file_add(trace, fd, name, true) ?: error;
	}
	return error;
}

/* A line that was cut short is no news: the writer may be in the middle of it. */
static void tell_of_damage(const struct saved_trace *trace)
{
	uint64_t damaged = trace->unreadable_lines + trace->long_lines;

	if (damaged)
		complain("lines that are damaged or not memtrace's, and were left out: %s", COUNT(damaged));
	if (trace->newer_lines)
		complain("lines of a later schema, which were left out: %s; use the memtrace that wrote them",
			 COUNT(trace->newer_lines));
}

int read_stored(const struct options *options, char **files, incident_taker *take, void *context)
{
	cleanup(saved_trace_free) struct saved_trace *trace = must_calloc(1, sizeof(*trace));
	int error = 0;

	trace->take = take;
	trace->taker_context = context;
	if (!files[0])
		error = read_store(options->store ?: DEFAULT_STORE, trace);
	for (; *files; files++) {
		auto_close int fd = open_saved_file(*files);

		error = (fd < 0 ? fd
				: saved_file_add(trace, fd,
						 strcmp(*files, "-") == 0 ? "standard input" : *files, false))
				?: error;
	}
	saved_trace_hand_over(trace);
	if (!error)
		tell_of_damage(trace);
	return error;
}

struct search {
	const struct selection *selection;
	struct incident *latest;
	struct incident *healthy; /* the process that grew most, in case there is no finding at all */
};

static void keep_latest(struct incident *incident, void *context)
{
	struct search *search = context;
	const struct selection *selection = search->selection;
	struct incident **place = NULL;

	if (selected_finding(selection, incident))
		place = !search->latest || incident_time(incident) >= incident_time(search->latest)
				? &search->latest
				: NULL;
	else if (incident->summary && !selection->id && !selection->workload && !selection->kind &&
		 !selection->since_ns)
		place = !search->healthy || notable_growth(incident->summary) >
						    notable_growth(search->healthy->summary)
				? &search->healthy
				: NULL;
	incident_free(place ? *place : incident);
	if (place)
		*place = incident;
}

int find_stored(const struct options *options, char **files, const struct selection *selection,
		struct saved_trace **found)
{
	struct search search = {.selection = selection};
	int error = read_stored(options, files, keep_latest, &search);

	if (search.latest)
		incident_free(search.healthy);
	*found = search.latest || search.healthy ? saved_trace_of(search.latest ?: search.healthy) : NULL;
	if (*found || error)
		return error;
	if (selection->id)
		return refuse(ENOENT,
			      "no incident has the id or pid %s, and no file that name; memtrace list shows "
			      "the ids",
			      selection->id);
	return refuse(ENOENT, "there is no such incident; memtrace list -v shows all that there are");
}
