#include "user/host/heap_words.h"

#include <fcntl.h>
#include <unistd.h>

#include "user/worker/rooted.h"
#include "user/worker/worker.h"

/* How far the edge may have moved since the fault was seen. */
#define SEARCHED_PAGES 2048
#define LONGEST_HOLE 16

static void close_files(struct process_files *files)
{
	close_descriptor(&files->memory);
	close_descriptor(&files->pagemap);
}

static struct process_files open_files(uint32_t proc_id)
{
	char memory[40], pagemap[40];

	set_text(memory, "/proc/%u/mem", proc_id);
	set_text(pagemap, "/proc/%u/pagemap", proc_id);
	return (struct process_files){open_trusted(memory, O_RDONLY), open_trusted(pagemap, O_RDONLY)};
}

struct search {
	uint32_t proc_id;
	struct word_wish wish;
	bool is_main_heap;
	uint64_t found;
};

static int search_task(void *data, int lent)
{
	struct search *search = data;
	const struct word_wish *wish = &search->wish;
	cleanup(close_files) struct process_files files = open_files(search->proc_id);
	uint64_t entries[SEARCHED_PAGES], start = wish->touched & ~(PAGE_BYTES - 1);

	if (wish->only_in_malloc && !search->is_main_heap && !is_in_arena(&files, start))
		return -1;

	size_t count = read_page_entries(&files, start, entries,
					 smaller((wish->end - start) / PAGE_BYTES, SEARCHED_PAGES));
	size_t edge = 0, end = 0;

	/* A short run of unused pages is what a slow size class has yet to fill, and would get too many
	 * samples. */
	while (end < count && end - edge < LONGEST_HOLE) {
		for (edge = end; edge < count && entries[edge] & (PAGE_PRESENT | PAGE_SWAPPED);)
			edge++;
		for (end = edge; end < count && !(entries[end] & (PAGE_PRESENT | PAGE_SWAPPED));)
			end++;
	}
	if (end > edge)
		search->found =
			(start + edge * PAGE_BYTES + wish->lead % ((end - edge) * PAGE_BYTES)) & ~7ULL;
	return -1;
}

static int run(const struct process *process, errand_task *task, void *data, size_t size)
{
	return worker_run(
		&(struct errand){.task = task,
				 .data = data,
				 .size = size,
				 .suspect = &(struct suspect){process->uid, PLACE_PROCESS, process->proc_id},
				 .subject = "the heap of a process"});
}

uint64_t heap_find_fresh_word(const struct process *process, const struct word_wish *wish, bool is_main_heap)
{
	struct search search = {process->proc_id, *wish, is_main_heap, 0};

	return run(process, search_task, &search, sizeof(search)) ? 0 : search.found;
}

struct readings {
	uint32_t proc_id;
	bool is_wide;
	size_t count;
	struct word_reading words[];
};

static void read_word(const struct process_files *files, bool is_wide, struct word_reading *word)
{
	uint64_t page;

	if (!read_page_entries(files, word->address, &page, 1) || page & PAGE_SWAPPED)
		return;
	if (!(page & PAGE_PRESENT)) {
		word->place = WORD_RELEASED;
	} else if (pread(files->memory, &word->value, sizeof(word->value), (off_t)word->address) ==
		   sizeof(word->value)) {
		word->place = WORD_RESIDENT;
		word->is_in_malloc = is_wide && (word->is_main_heap || is_in_arena(files, word->address));
		if (word->is_in_malloc && word->wants_chunk)
			word->chunk = find_chunk(files, word->address);
		word->is_freed = word->is_in_malloc && is_in_free_chunk(files, word->address, word->chunk);
	}
}

static int read_task(void *data, int lent)
{
	struct readings *readings = data;
	cleanup(close_files) struct process_files files = open_files(readings->proc_id);

	for (size_t i = 0; i < readings->count; i++)
		read_word(&files, readings->is_wide, &readings->words[i]);
	return -1;
}

void heap_read_words(const struct process *process, struct word_reading *words, size_t count)
{
	size_t size = sizeof(struct readings) + count * sizeof(*words);
	auto_free struct readings *readings = must_calloc(1, size);

	*readings = (struct readings){process->proc_id, process->identity.bits == 64, count};
	memcpy(readings->words, words, count * sizeof(*words));
	if (count && !run(process, read_task, readings, size))
		memcpy(words, readings->words, count * sizeof(*words));
}
