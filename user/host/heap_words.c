#include "user/host/heap_words.h"

#include <fcntl.h>
#include <unistd.h>

#include "user/worker/rooted.h"
#include "user/worker/worker.h"

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)

/* How far the edge may have moved since the fault was seen. */
#define SEARCHED_PAGES 2048
#define LONGEST_HOLE 16

/* Of glibc's malloc, in a 64-bit process. */
#define ARENA_BYTES (64 * MIB)
#define PREVIOUS_IN_USE 1
#define CHUNK_FLAGS 7ULL
#define SMALLEST_CHUNK 32

/* The end of a free block is looked for this far. malloc maps a larger block by itself, at first. */
#define SEARCHED_FOR_CHUNK_END 33

struct process_files {
	int memory;
	int pagemap;
};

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

/* Returns how many entries it got. */
static size_t read_pages(int pagemap, uint64_t address, uint64_t *entries, size_t count)
{
	ssize_t size = pread(pagemap, entries, count * sizeof(*entries),
			     (off_t)(address / PAGE_BYTES * sizeof(*entries)));

	return size > 0 ? size / sizeof(*entries) : 0;
}

/* They must lie in one page. */
static bool read_resident(int memory, int pagemap, uint64_t address, uint64_t *words, size_t count)
{
	uint64_t page = 0;

	return read_pages(pagemap, address, &page, 1) && page & PAGE_PRESENT &&
	       pread(memory, words, count * sizeof(*words), (off_t)address) ==
		       (ssize_t)(count * sizeof(*words));
}

/* A thread's arena begins with its owner, the one before it, its size and how much of it is writable. */
static bool is_in_arena(const struct process_files *files, uint64_t address)
{
	uint64_t start = address & ~(ARENA_BYTES - 1), header[4];

	return read_resident(files->memory, files->pagemap, start, header, ARRAY_SIZE(header)) &&
	       header[0] % ARENA_BYTES && header[0] % ARENA_BYTES < PAGE_BYTES &&
	       header[1] % ARENA_BYTES == 0 && header[2] && (header[2] | header[3]) % PAGE_BYTES == 0 &&
	       header[2] <= header[3] && header[3] <= ARENA_BYTES;
}

/* A free chunk has its size at both ends, and the next in its list points back to it. */
static bool is_free_chunk(int memory, int pagemap, uint64_t chunk, uint64_t size)
{
	uint64_t own_size, next, back;

	return read_resident(memory, pagemap, chunk + 8, &own_size, 1) && (own_size & ~CHUNK_FLAGS) == size &&
	       read_resident(memory, pagemap, chunk + 16, &next, 1) && next % 8 == 0 &&
	       read_resident(memory, pagemap, next + 24, &back, 1) && back == chunk;
}

bool is_in_free_chunk(int memory, int pagemap, uint64_t address)
{
	uint64_t words[PAGE_BYTES / sizeof(uint64_t)], page = address & ~(PAGE_BYTES - 1);
	unsigned candidates = 8;

	for (int i = 0; i < SEARCHED_FOR_CHUNK_END; i++, page += PAGE_BYTES) {
		if (!read_resident(memory, pagemap, page, words, ARRAY_SIZE(words)))
			continue;
		for (size_t at = 0; at < ARRAY_SIZE(words); at += 2) {
			uint64_t end = page + at * sizeof(uint64_t), size = words[at];

			if (end + sizeof(uint64_t) <= address || size % 16 || size < SMALLEST_CHUNK ||
			    size > ARENA_BYTES || end - size > address || words[at + 1] & PREVIOUS_IN_USE ||
			    words[at + 1] < SMALLEST_CHUNK)
				continue;
			if (is_free_chunk(memory, pagemap, end - size, size))
				return true;
			if (!--candidates)
				return false;
		}
	}
	return false;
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

	size_t count = read_pages(files.pagemap, start, entries,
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

	if (!read_pages(files->pagemap, word->address, &page, 1) || page & PAGE_SWAPPED)
		return;
	if (!(page & PAGE_PRESENT)) {
		word->place = WORD_RELEASED;
	} else if (pread(files->memory, &word->value, sizeof(word->value), (off_t)word->address) ==
		   sizeof(word->value)) {
		word->place = WORD_RESIDENT;
		word->is_in_malloc = is_wide && (word->is_main_heap || is_in_arena(files, word->address));
		word->is_freed =
			word->is_in_malloc && is_in_free_chunk(files->memory, files->pagemap, word->address);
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
