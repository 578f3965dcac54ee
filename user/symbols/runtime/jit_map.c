#include "user/symbols/runtime/jit_map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/base/units.h"

/* Node's map grows without end. Its tail is the part that is still true. */
#define MOST_MAP_BYTES (64 * MIB)
#define CHUNK_SIZE 65536

/* "START SIZE name", in hexadecimal. A later line overrules an earlier one, as addresses are reused. */
static void read_line(const char *line, struct jit_name *names, size_t count)
{
	char *size_at, *name;
	uint64_t start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name, 16);
	size_t low = 0, high = count;

	if (size_at == line || name == size_at || *name != ' ' || !name[1])
		return;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (names[middle].address < start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && names[low].address - start < size; low++)
		text_clean(names[low].function, sizeof(names[low].function), name + 1,
			   sizeof(names[low].function));
}

/* A line longer than a chunk, and a last one that is still being written, are passed over. */
void jit_map_read(int fd, struct jit_name *names, size_t count)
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
				read_line(line, names, count);
			inside_line = false;
		}
		inside_line = line == chunk;
		at += inside_line ? length : line - chunk;
	}
}
