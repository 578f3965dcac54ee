#include "user/symbols/elf/file_cache.h"

#include <unistd.h>

#define BLOCK_BYTES 512
#define BLOCKS 1021

static struct block {
	int fd;
	unsigned size; /* 0 for none */
	uint64_t number;
} blocks[BLOCKS];

static uint8_t contents[BLOCKS][BLOCK_BYTES];

size_t file_cache_read(int fd, uint64_t offset, void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size && offset <= INT64_MAX - size) {
		uint64_t number = (offset + done) / BLOCK_BYTES, skipped = (offset + done) % BLOCK_BYTES;
		size_t place = hash_mix(fd, number) % BLOCKS;
		struct block *block = &blocks[place];

		if (!block->size || block->fd != fd || block->number != number) {
			ssize_t got = pread(fd, contents[place], BLOCK_BYTES, (off_t)(number * BLOCK_BYTES));

			*block = (struct block){fd, got < 0 ? 0 : got, number};
		}
		if (block->size <= skipped)
			break;

		size_t length = smaller(size - done, block->size - skipped);

		memcpy((uint8_t *)bytes + done, contents[place] + skipped, length);
		done += length;
	}
	return done;
}

void file_cache_forget(int fd)
{
	for (struct block *block = blocks; block < blocks + BLOCKS; block++)
		if (block->fd == fd)
			block->size = 0;
}
