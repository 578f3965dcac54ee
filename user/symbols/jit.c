#include "user/symbols/jit.h"

#include <sys/stat.h>
#include <unistd.h>

#include "user/base/text.h"
#include "user/base/units.h"

/* Node's map grows without end. Its tail is the part that is still true. */
#define MOST_MAP_BYTES (64 * MIB)
#define CHUNK_SIZE 65536

struct wanted {
	uint64_t address;
	struct frame_name *name;
};

struct search {
	struct wanted *wanted; /* in order of address */
	size_t count;
};

static bool is_unnamed(const struct frame_name *name)
{
	return !name->module && !name->function;
}

bool jit_has_unnamed_frames(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->name_count; i++)
		if (is_unnamed(&stack->names[i]))
			return true;
	return false;
}

static int by_address(const void *left, const void *right)
{
	const struct wanted *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

/* "START SIZE name", in hexadecimal. A later line overrules an earlier one, as addresses are reused. */
static void read_line(const struct search *search, const char *line)
{
	char *size_at, *name;
	uint64_t start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name, 16);
	size_t low = 0, high = search->count;

	if (size_at == line || name == size_at || *name != ' ' || !name[1])
		return;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (search->wanted[middle].address < start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < search->count && search->wanted[low].address - start < size; low++) {
		struct frame_name *frame = search->wanted[low].name;

		free(frame->function);
		frame->function = text_clean_copy(name + 1);
		frame->jit = true;
	}
}

/* A line longer than a chunk, and a last one that is still being written, are passed over. */
static void read_map(int fd, const struct search *search)
{
	auto_free char *chunk = must_resize(NULL, CHUNK_SIZE, 1);
	struct stat status;

	if (fstat(fd, &status))
		return;

	uint64_t size = status.st_size, at = subtract_capped(size, MOST_MAP_BYTES);
	bool inside_line = at;

	for (ssize_t length; at < size && (length = pread(fd, chunk, CHUNK_SIZE, (off_t)at)) > 0;) {
		char *line = chunk;

		for (char *end; (end = memchr(line, '\n', chunk + length - line)); line = end + 1) {
			*end = '\0';
			if (!inside_line)
				read_line(search, line);
			inside_line = false;
		}
		inside_line = line == chunk;
		at += inside_line ? length : line - chunk;
	}
}

/* Frame pointers that never lead back to known code may have been no frame pointers at all. */
static void drop_doubtful_frames(struct stack *stack)
{
	while (stack->name_count > 1 && is_unnamed(&stack->names[stack->name_count - 1]) &&
	       !stack->names[stack->name_count - 2].module)
		stack->depth = stack->names[--stack->name_count].frame;
}

void jit_name_frames(int perf_map, struct stack **stacks, size_t count)
{
	struct search search = {0};

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; stacks[i] && j < stacks[i]->name_count; j++) {
			struct frame_name *name = &stacks[i]->names[j];
			const struct frame *frame = &stacks[i]->frames[name->frame];

			if (!is_unnamed(name))
				continue;
			search.wanted = must_grow(search.wanted, search.count, sizeof(*search.wanted));
			search.wanted[search.count++] =
				(struct wanted){frame->address - !frame->interrupted, name};
		}
	}
	if (perf_map >= 0 && search.count) {
		qsort(search.wanted, search.count, sizeof(*search.wanted), by_address);
		read_map(perf_map, &search);
	}
	free(search.wanted);
	for (size_t i = 0; i < count; i++)
		if (stacks[i])
			drop_doubtful_frames(stacks[i]);
}
