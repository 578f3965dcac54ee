#include "user/output/store/store.h"

#include <unistd.h>

#include "user/output/json/json.h"
#include "user/output/store/folder.h"

struct store {
	struct store_folder folder;
	struct sink sink;
	struct output json; /* which writes to the sink */
	char *ready_line;
	bool has_ready_line; /* the newest file has this run's */
	uint64_t file_bytes; /* that the newest file had when the sink had taken `taken_before` */
	uint64_t taken_before;
	char name[PATH_MAX];
};

static void use_file(struct store *store, int fd)
{
	sink_switch(&store->sink, fd);
	store->file_bytes = lseek(fd, 0, SEEK_END);
	store->taken_before = store->sink.taken - sink_backlog(&store->sink);
}

/* A file is changed only between writes, and so never while the disk hangs. */
static void choose_file(struct store *store)
{
	bool is_full = store->file_bytes + store->sink.taken - store->taken_before >= STORE_FILE_BYTES;
	int fd = store->sink.fd < 0			  ? store_folder_open_newest(&store->folder)
		 : is_full && !sink_backlog(&store->sink) ? store_folder_rotate(&store->folder)
							  : -1;

	if (fd < 0)
		return;
	store->has_ready_line &= !is_full;
	use_file(store, fd);
}

/* It is written before a file's first finding, so that restarts alone push nothing out. */
static void keep_start(const struct output *output, const struct trace_start *start)
{
	struct store *store = output->context;

	if (!store->ready_line)
		store->ready_line = json_ready_line(start);
}

static void write_finding(const struct output *output, const struct finding *finding,
			  const struct delivery *delivery)
{
	struct store *store = output->context;

	choose_file(store);
	if (!store->has_ready_line && store->ready_line)
		sink_write(&store->sink, store->ready_line, strlen(store->ready_line));
	store->has_ready_line = true;
	store->json.finding(&store->json, finding, delivery);
}

static void write_repeat(const struct output *output, const struct finding *finding, bool in_report)
{
	struct store *store = output->context;

	choose_file(store);
	store->json.repeat(&store->json, finding, in_report);
}

static void write_end(const struct output *output, const struct trace_end *end)
{
	struct store *store = output->context;

	if (store->has_ready_line)
		store->json.end(&store->json, end);
}

static void close_store(const struct output *output)
{
	struct store *store = output->context;

	if (store->sink.name)
		sink_close(&store->sink);
	close_descriptor(&store->folder.fd);
	free(store->ready_line);
	free(store);
}

static int open_newest(struct store *store, const char *path)
{
	int fd = store_folder_open_newest(&store->folder);

	set_text(store->name, "%s/%s", path, store_file_name(0).text);
	/* A monitor must not stay down for a full disk. It tries again at each finding. */
	if (fd < 0 && fd != -ENOSPC && fd != -EDQUOT)
		return refuse(
			-fd,
			"cannot write to %s: %s; it must be a plain file, or give --store another folder",
			store->name, strerror(-fd));
	sink_use(&store->sink, -1, store->name);
	sink_persevere(&store->sink);
	if (fd >= 0)
		use_file(store, fd);
	if (fd >= 0 && file_ends_in_half_a_line(fd))
		sink_write(&store->sink, "\n", 1);
	return 0;
}

int store_open(const struct output_wishes *wishes, struct output *output)
{
	if (!wishes->store)
		return 0;

	struct store *store = must_calloc(1, sizeof(*store));

	*output = (struct output){
		.sink = &store->sink,
		.context = store,
		.shows_causes = true,
		.shows_pictures = true,
		.start = keep_start,
		.finding = write_finding,
		.repeat = write_repeat,
		.end = write_end,
		.close = close_store,
	};
	(void)json_open(&(struct output_wishes){.sink = &store->sink}, &store->json);

	int error = store_folder_open(&store->folder, wishes->store) ?: open_newest(store, wishes->store);

	if (error)
		close_store(output);
	return error ?: 1;
}
