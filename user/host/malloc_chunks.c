#include "user/host/malloc_chunks.h"

#include <unistd.h>

#define ARENA_BYTES (64 * MIB)
#define PREVIOUS_IN_USE 1
#define CHUNK_FLAGS 7ULL
#define IS_MAPPED 2
#define SMALLEST_CHUNK 32
#define LARGEST_FAST_CHUNK 128

/* Data seldom passes for so many headers in a row. */
#define CHECKED_HEADERS 3
#define MOST_CANDIDATES 16

/* The end of a free block is looked for this far. malloc maps a larger block by itself, at first. */
#define SEARCHED_FOR_CHUNK_END 33

size_t read_page_entries(const struct process_files *files, uint64_t address, uint64_t *entries, size_t count)
{
	ssize_t size = pread(files->pagemap, entries, count * sizeof(*entries),
			     (off_t)(address / PAGE_BYTES * sizeof(*entries)));

	return size > 0 ? size / sizeof(*entries) : 0;
}

/* They must lie in one page. */
static bool read_resident(const struct process_files *files, uint64_t address, uint64_t *words, size_t count)
{
	uint64_t page = 0;

	return read_page_entries(files, address, &page, 1) && page & PAGE_PRESENT &&
	       pread(files->memory, words, count * sizeof(*words), (off_t)address) ==
		       (ssize_t)(count * sizeof(*words));
}

/* A thread's arena begins with its owner, the one before it, its size and how much of it is writable. */
bool is_in_arena(const struct process_files *files, uint64_t address)
{
	uint64_t start = address & ~(ARENA_BYTES - 1), header[4];

	return read_resident(files, start, header, ARRAY_SIZE(header)) && header[0] % ARENA_BYTES &&
	       header[0] % ARENA_BYTES < PAGE_BYTES && header[1] % ARENA_BYTES == 0 && header[2] &&
	       (header[2] | header[3]) % PAGE_BYTES == 0 && header[2] <= header[3] &&
	       header[3] <= ARENA_BYTES;
}

/* A free chunk has its size at both ends, and the next in its list points back to it. */
static bool is_free_chunk(const struct process_files *files, uint64_t chunk, uint64_t size)
{
	uint64_t own_size, next, back;

	return read_resident(files, chunk + 8, &own_size, 1) && (own_size & ~CHUNK_FLAGS) == size &&
	       read_resident(files, chunk + 16, &next, 1) && next % 8 == 0 &&
	       read_resident(files, next + 24, &back, 1) && back == chunk;
}

static bool is_in_binned_chunk(const struct process_files *files, uint64_t address)
{
	uint64_t words[SMALL_PAGE_BYTES / sizeof(uint64_t)], page = address & ~(SMALL_PAGE_BYTES - 1);
	unsigned candidates = 8;

	for (int i = 0; i < SEARCHED_FOR_CHUNK_END; i++, page += SMALL_PAGE_BYTES) {
		if (!read_resident(files, page, words, ARRAY_SIZE(words)))
			continue;
		for (size_t at = 0; at < ARRAY_SIZE(words); at += 2) {
			uint64_t end = page + at * sizeof(uint64_t), size = words[at];

			if (end + sizeof(uint64_t) <= address || size % 16 || size < SMALLEST_CHUNK ||
			    size > ARENA_BYTES || end - size > address || words[at + 1] & PREVIOUS_IN_USE ||
			    words[at + 1] < SMALLEST_CHUNK)
				continue;
			if (is_free_chunk(files, end - size, size))
				return true;
			if (!--candidates)
				return false;
		}
	}
	return false;
}

static uint64_t size_in(uint64_t header)
{
	uint64_t size = header & ~CHUNK_FLAGS;

	return !(header & IS_MAPPED) && size % 16 == 0 && size >= SMALLEST_CHUNK && size <= ARENA_BYTES ? size
													: 0;
}

/* The last chunk of a heap has no header after it. */
static bool leads_to_headers(const struct process_files *files, uint64_t header, uint64_t size)
{
	uint64_t next;

	for (int i = 0; i < CHECKED_HEADERS; i++) {
		header += size;
		if (!read_resident(files, header, &next, 1))
			return i > 0;
		size = size_in(next);
		if (!size)
			return false;
	}
	return true;
}

/* The farthest is taken, since a block that was never filled still has the headers of those that it replaced.
 */
struct chunk find_chunk(const struct process_files *files, uint64_t address)
{
	uint64_t words[SMALL_PAGE_BYTES / sizeof(uint64_t)], last_page = address & ~(SMALL_PAGE_BYTES - 1);
	unsigned candidates = MOST_CANDIDATES;

	for (uint64_t page = last_page - SMALL_PAGE_BYTES; page <= last_page; page += SMALL_PAGE_BYTES) {
		bool is_there = read_resident(files, page, words, ARRAY_SIZE(words));

		for (size_t at = 1; is_there && candidates && at < ARRAY_SIZE(words); at += 2) {
			struct chunk chunk = {page + at * sizeof(uint64_t), size_in(words[at])};

			if (address - chunk.header >= chunk.size)
				continue;
			if (leads_to_headers(files, chunk.header, chunk.size))
				return chunk;
			candidates--;
		}
	}
	return (struct chunk){0};
}

/* A small free chunk stays marked as in use. From glibc 2.32, its masked link to the next shows it. */
static bool is_in_fast_bin(const struct process_files *files, struct chunk chunk)
{
	uint64_t first = chunk.header + sizeof(uint64_t), link, header;

	if (!chunk.header || chunk.size > LARGEST_FAST_CHUNK || !read_resident(files, first, &link, 1))
		return false;
	link ^= first >> 12;
	return link % 16 == 0 && read_resident(files, link + sizeof(uint64_t), &header, 1) &&
	       size_in(header) == chunk.size;
}

bool is_in_free_chunk(const struct process_files *files, uint64_t address, struct chunk chunk)
{
	return is_in_fast_bin(files, chunk) || is_in_binned_chunk(files, address);
}
