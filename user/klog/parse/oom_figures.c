/* The tables of an OOM report: the machine's memory, the cgroup's, and the tasks. */

#include <linux/oom.h>

#include "user/base/scan.h"
#include "user/host/cgroup.h"
#include "user/klog/parse/oom_draft.h"
#include "user/klog/parse/oom_log.h"

/* After the pid, every kernel's row begins: uid tgid total_vm rss. */
#define COLUMN_VIRTUAL 2
#define COLUMN_RESIDENT 3
#define COLUMNS_WITH_PMDS 8
#define FEWEST_COLUMNS 7
#define MOST_COLUMNS 12

/* Larger than any real figure, and small enough to be multiplied. */
#define LARGEST_FIGURE (1ULL << 44)

/* The kernel keeps back a few percent of RAM, even when it is out of memory. */
#define MUCH_FREE_PERCENT 25

/* A charge can be as large as a huge page, and others uncharge while the report is printed. */
#define FULL_PERCENT 90

struct task_row {
	uint64_t pid;
	uint64_t columns[MOST_COLUMNS];
	unsigned count;
	int score_adj; /* the last column */
	const char *name;
};

static uint64_t figure_after(const char *message, const char *marker)
{
	uint64_t number = 0;

	return decimal_after(message, marker, &number) && number < LARGEST_FIGURE ? number : 0;
}

static bool parse_task(const char *cursor, unsigned columns, struct task_row *row)
{
	unsigned count = 0;

	if (!scan_literal(&cursor, "["))
		return false;
	scan_spaces(&cursor);
	if (!scan_decimal(&cursor, &row->pid) || !scan_literal(&cursor, "] "))
		return false;
	for (; count < (columns ?: MOST_COLUMNS); count++) {
		scan_spaces(&cursor);

		const char *next = cursor + (*cursor == '-');

		if (!scan_decimal(&next, &row->columns[count]) || !scan_literal(&next, " "))
			break;
		row->score_adj =
			(int)smaller(row->columns[count], OOM_SCORE_ADJ_MAX) * (*cursor == '-' ? -1 : 1);
		cursor = next;
	}
	row->name = cursor;
	row->count = count;
	return count >= FEWEST_COLUMNS && row->columns[COLUMN_RESIDENT] < LARGEST_FIGURE;
}

/* "anon 4096". A task's name cannot pass for one, as its line begins otherwise. */
static bool is_statistic(const char *message)
{
	const char *cursor = message + strspn(message, "abcdefghijklmnopqrstuvwxyz_");
	uint64_t value;

	return cursor > message && scan_literal(&cursor, " ") && scan_decimal(&cursor, &value) &&
	       (!*cursor || *cursor == '\n');
}

bool oom_log_is_detail(const char *message)
{
	return is_statistic(message) || parse_task(message, 0, &(struct task_row){0});
}

/* A row ends with its page tables, its swap and its adjustment. From 4.0 to 4.14 the tables take two columns.
 */
static uint64_t read_page_tables(struct oom_draft *draft, const struct task_row *row)
{
	uint64_t tables = smaller(row->columns[row->count - 3], LARGEST_FIGURE);

	if (!draft->table_unit && tables)
		draft->table_unit = tables % (4 * KIB) ? TABLES_IN_PAGES : TABLES_IN_BYTES;
	if (draft->table_unit == TABLES_IN_PAGES && row->count == COLUMNS_WITH_PMDS)
		tables += smaller(row->columns[row->count - 4], LARGEST_FIGURE);
	return tables;
}

/* In pages, as the kernel weighs it. */
static uint64_t weight_of(const struct oom_draft *draft, const struct oom_task *task)
{
	return task->resident + task->swapped +
	       task->page_tables / (draft->table_unit == TABLES_IN_PAGES ? 1 : 4 * KIB);
}

static void add_task(struct oom_draft *draft, const struct task_row *row)
{
	struct identity *trigger = &draft->report.trigger;
	size_t at = smaller(draft->report.extras.task_count++, OOM_BIGGEST_TASKS);
	struct oom_task task = {
		.pid = row->pid,
		.resident = row->columns[COLUMN_RESIDENT],
		.score_adj = row->score_adj,
	};

	if (draft->table_unit != TABLES_LEFT_OUT) {
		task.page_tables = read_page_tables(draft, row);
		task.swapped = smaller(row->columns[row->count - 2], LARGEST_FIGURE);
	}
	text_clean(task.comm, NAME_SIZE, row->name, NAME_SIZE);
	if (row->pid == trigger->tid)
		trigger->host_pid = trigger->pid = trigger->tid;
	for (; at && weight_of(draft, &draft->tasks[at - 1]) < weight_of(draft, &task); at--) {
		draft->tasks[at] = draft->tasks[at - 1];
		draft->task_virtual[at] = draft->task_virtual[at - 1];
	}
	draft->tasks[at] = task;
	draft->task_virtual[at] = row->columns[COLUMN_VIRTUAL];
	if ((task.score_adj || task.swapped) && draft->noted_count < OOM_NOTED_TASKS)
		draft->noted[draft->noted_count++] =
			(struct noted_task){task.pid, task.score_adj, task.swapped};
}

static unsigned count_columns(const char *heading)
{
	unsigned words = 0;

	for (scan_spaces(&heading); heading && *heading; scan_spaces(&heading), words++)
		heading += strcspn(heading, " \t");
	/* The last is the name. */
	return words > FEWEST_COLUMNS && words <= MOST_COLUMNS + 1 ? words - 1 : 0;
}

/* The lines for each node and zone repeat these words, with kB. */
static bool read_machine_counters(struct oom_draft *draft, const char *message)
{
	static const struct {
		const char *word;
		enum oom_counter counter;
	} words[] = {
		{"active_anon:", PAGES_ANON},
		{"inactive_anon:", PAGES_ANON},
		{"active_file:", PAGES_FILE},
		{"inactive_file:", PAGES_FILE},
		{"unevictable:", PAGES_UNEVICTABLE},
		{"slab_reclaimable:", PAGES_KERNEL},
		{"slab_unreclaimable:", PAGES_KERNEL},
		{"pagetables:", PAGES_KERNEL},
		{"pagetables:", PAGES_TABLES},
		{"shmem:", PAGES_SHMEM},
		{"free:", PAGES_FREE},
	};
	bool found = false;

	if (strstr(message, "kB") || !strchr(message, ':'))
		return false;
	/* A failed allocation can print a Mem-Info of its own meanwhile. */
	if (starts_with(message, "active_anon:") && draft->pages[PAGES_ANON]) {
		memset(draft->pages, 0, sizeof(draft->pages));
		draft->report.extras.huge_pages = draft->transparent_huge_bytes = 0;
	}
	for (const char *word = message; *word; word += strcspn(word, " \n"), word += strspn(word, " \n")) {
		for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
			if (!starts_with(word, words[i].word))
				continue;
			draft->pages[words[i].counter] += figure_after(word, ":");
			found = true;
		}
	}
	return found;
}

static bool read_machine_totals(struct oom_draft *draft, const char *message)
{
	const char *cursor = message;
	uint64_t pages;

	if (starts_with(message, "Total swap ="))
		draft->swap_bytes = figure_after(message, "=") * KIB;
	else if (starts_with(message, "Node ") && strstr(message, " hugepages_total="))
		draft->report.extras.huge_pages += figure_after(message, "hugepages_total=") *
						   figure_after(message, "hugepages_size=") * KIB;
	else if (starts_with(message, "Node ") && strstr(message, " anon_thp:"))
		draft->transparent_huge_bytes += figure_after(message, " anon_thp:") * KIB;
	else if (!scan_decimal(&cursor, &pages) || pages >= LARGEST_FIGURE)
		return false;
	else if (strcmp(cursor, " pages RAM") == 0 || strcmp(cursor, " pages reserved") == 0)
		draft->pages[ends_with(cursor, "RAM") ? PAGES_RAM : PAGES_RESERVED] = pages;
	return true;
}

static void read_cgroup_heading(struct oom_draft *draft, const char *path)
{
	const char *figures = strstr(path, ": cache:");
	struct cgroup_usage *usage = &draft->old_usage;

	if (!draft->report.limit_cgroup[0] && (figures || ends_with(path, ":")))
		text_clean(draft->report.limit_cgroup, PATH_SIZE, path,
			   figures ? (size_t)(figures - path) : strlen(path) - 1);
	if (!figures)
		return;

	/* Before 4.12 shmem has no figure of its own. It is then the cache that is not on the file lists. */
	uint64_t cache = figure_after(figures, " cache:");
	uint64_t shmem = strstr(figures, " shmem:") ? figure_after(figures, " shmem:")
			 : strstr(figures, " unevictable:")
				 ? subtract_capped(cache, figure_after(figures, " inactive_file:") +
								  figure_after(figures, " active_file:") +
								  figure_after(figures, " unevictable:"))
				 : 0;

	usage->known = true;
	usage->anon += figure_after(figures, " rss:") * KIB;
	usage->huge_pages += figure_after(figures, " rss_huge:") * KIB;
	usage->shmem += shmem * KIB;
	usage->file += subtract_capped(cache, shmem) * KIB;
}

static bool read_cgroup_counter(struct oom_draft *draft, const char *message)
{
	static const char *const headings[CGROUP_COUNTERS] = {"memory: usage ", "memory+swap: usage ",
							      "kmem: usage "};

	for (size_t i = 0; i < CGROUP_COUNTERS; i++) {
		if (!starts_with(message, headings[i]))
			continue;
		draft->counters[i].used = figure_after(message, "usage") * KIB;
		draft->counters[i].limit =
			strstr(message, "failcnt") ? figure_after(message, "limit") * KIB : 0;
		return true;
	}
	return false;
}

bool oom_read_figures(struct oom_draft *draft, const char *message)
{
	struct task_row row;

	if (scan_literal(&message, "Memory cgroup stats for ")) {
		read_cgroup_heading(draft, message);
	} else if (message[0] == '[' && strstr(message, " tgid total_vm")) {
		draft->task_columns = count_columns(text_after(message, "]"));
		draft->table_unit = strstr(message, " pgtables_bytes") ? TABLES_IN_BYTES
				    : strstr(message, " nr_ptes")      ? TABLES_IN_PAGES
								       : TABLES_LEFT_OUT;
	} else if (parse_task(message, draft->task_columns, &row)) {
		add_task(draft, &row);
	} else if (is_statistic(message)) {
		add_text(draft->statistics, "\n%s", message);
	} else if (strstr(message, " mems_allowed=")) {
		/* With no memory policy the request's mask is "(null)" or the cpuset's own, by kernel. */
		draft->bound_by_policy = draft->nodemask[0] &&
					 strcmp(draft->nodemask, text_after(message, " mems_allowed=")) != 0;
	} else {
		return read_cgroup_counter(draft, message) || read_machine_totals(draft, message) ||
		       read_machine_counters(draft, message);
	}
	return true;
}

/* The report counts in pages and never says how large they are. The victim's size is given both ways. */
static uint64_t page_bytes(const struct oom_draft *draft)
{
	for (size_t i = 0; i < OOM_BIGGEST_TASKS; i++)
		for (uint64_t size = 16 * KIB; size <= 64 * KIB; size *= 4)
			if (draft->task_virtual[i] && draft->tasks[i].pid == draft->report.victim.pid &&
			    draft->report.extras.virtual / size == draft->task_virtual[i])
				return size;
	return 4 * KIB;
}

static void finish_machine(const struct oom_draft *draft, uint64_t page, struct oom_report *report)
{
	const uint64_t *pages = draft->pages;
	uint64_t ram = subtract_capped(pages[PAGES_RAM], pages[PAGES_RESERVED]) * page;

	/* Shared memory is on the anonymous lists. What is locked is on neither, and is mostly anonymous. */
	report->usage = (struct cgroup_usage){
		.known = pages[PAGES_ANON] && pages[PAGES_KERNEL] && pages[PAGES_FREE],
		.anon = subtract_capped(pages[PAGES_ANON] + pages[PAGES_UNEVICTABLE], pages[PAGES_SHMEM]) *
			page,
		.file = pages[PAGES_FILE] * page,
		.shmem = pages[PAGES_SHMEM] * page,
		.kernel = pages[PAGES_KERNEL] * page,
		.page_tables = pages[PAGES_TABLES] * page,
		.huge_pages = draft->transparent_huge_bytes,
	};
	struct oom_report_extras *extras = &report->extras;
	uint64_t accounted = report->usage.anon + report->usage.file + report->usage.shmem +
			     report->usage.kernel + extras->huge_pages;

	extras->free = pages[PAGES_FREE] * page;
	extras->ram = pages[PAGES_RESERVED] ? ram : 0;
	if (report->constraint != OOM_GLOBAL)
		return;
	extras->much_free = ram ? percent(extras->free, ram) >= MUCH_FREE_PERCENT
				: report->usage.known && extras->free > accounted;
	/* Where only some nodes or zones ran out, the machine's total is not the limit. */
	if (!extras->ram || extras->much_free)
		return;
	report->limit = ram + draft->swap_bytes;
	if (report->usage.known)
		extras->unaccounted = subtract_capped(ram, accounted + extras->free);
}

static bool is_full(const struct counter_reading *counter)
{
	return counter->limit && percent(counter->used, counter->limit) >= FULL_PERCENT;
}

static enum cgroup_counter full_counter(const struct counter_reading *counters)
{
	enum cgroup_counter fullest = COUNTER_MEMORY;

	for (enum cgroup_counter i = fullest + 1; i < CGROUP_COUNTERS; i++)
		if (is_full(&counters[i]) &&
		    (!is_full(&counters[fullest]) ||
		     percent(counters[i].used, counters[i].limit) >
			     percent(counters[fullest].used, counters[fullest].limit) + 1))
			fullest = i;
	return fullest;
}

static void finish_cgroup(const struct oom_draft *draft, struct oom_report *report)
{
	enum cgroup_counter full = full_counter(draft->counters);

	report->extras.counter = full;
	report->extras.used = draft->counters[full].used;
	report->limit = draft->counters[full].limit;
	if (full == COUNTER_MEMORY_AND_SWAP && draft->counters[COUNTER_MEMORY].used)
		report->extras.swapped =
			subtract_capped(report->extras.used, draft->counters[COUNTER_MEMORY].used);

	struct cgroup_usage *usage = &report->usage;
	bool summed = !cgroup_parse_usage(draft->statistics, usage);

	if (summed)
		*usage = draft->old_usage;
	usage->kernel = usage->kernel ?: draft->counters[COUNTER_KERNEL_MEMORY].used;
	/* The lines of some sub-groups were left out or cut. */
	if (summed && usage->anon + usage->file + usage->shmem + usage->kernel <
			      draft->counters[COUNTER_MEMORY].used / 2)
		usage->known = false;
}

bool oom_is_of_cgroup(const struct oom_draft *draft)
{
	if (draft->report.has_constraint)
		return draft->report.constraint == OOM_CGROUP;
	return draft->counters[COUNTER_MEMORY].used || draft->counters[COUNTER_MEMORY].limit ||
	       draft->report.limit_cgroup[0];
}

/* What the line of the kill did not say of the victim, its row may. */
static void finish_tasks(const struct oom_draft *draft, uint64_t page, struct oom_report *report)
{
	struct oom_report_extras *extras = &report->extras;

	for (size_t i = 0; i < OOM_BIGGEST_TASKS; i++) {
		struct oom_task *task = &extras->biggest[i];

		*task = draft->tasks[i];
		task->resident *= page;
		task->swapped *= page;
		task->page_tables *= draft->table_unit == TABLES_IN_PAGES ? page : 1;
		if (task->pid == report->victim.pid && !extras->page_tables)
			extras->page_tables = task->page_tables;
	}
	for (size_t i = 0; i < draft->noted_count; i++) {
		if (draft->noted[i].pid != report->victim.pid)
			continue;
		extras->victim_score_adj = extras->victim_score_adj ?: draft->noted[i].score_adj;
		extras->victim_swapped = draft->noted[i].swapped * page;
	}
}

void oom_finish(struct oom_draft *draft)
{
	struct oom_report *report = &draft->finished;
	uint64_t page = page_bytes(draft);

	*report = draft->report;
	report->latest_ns = draft->latest_ns;
	finish_tasks(draft, page, report);
	if (oom_is_of_cgroup(draft)) {
		report->has_constraint = report->constraint_stated = true;
		report->constraint = OOM_CGROUP;
		finish_cgroup(draft, report);
		return;
	}
	if (draft->bound_by_policy && !report->constraint_stated) {
		report->has_constraint = true;
		report->constraint = OOM_MEMPOLICY;
	}
	finish_machine(draft, page, report);
}
