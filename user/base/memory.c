#include "user/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void free_pointer(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

void close_descriptor(int *fd)
{
	if (*fd >= 0)
		(void)close(*fd);
	*fd = -1;
}

void close_stream(FILE **stream)
{
	if (*stream)
		(void)fclose(*stream);
	*stream = NULL;
}

void out_of_memory(void)
{
	complain("ran out of memory itself; raise its limit, or use --detail light");
	exit(failure_status);
}

static void *must_have(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *must_calloc(size_t count, size_t size)
{
	return must_have(calloc(count ?: 1, size));
}

void *must_resize(void *array, size_t count, size_t size)
{
	return must_have(reallocarray(array, count ?: 1, size));
}

char *must_strdup(const char *text)
{
	return text ? must_have(strdup(text)) : NULL;
}

void *must_grow(void *array, size_t count, size_t size)
{
	/* The capacity is implied: the array is full exactly when count is a power of two. */
	return count & (count - 1) ? array : must_resize(array, count ? 2 * count : 1, size);
}

char *text_clean_copy(const char *untrusted)
{
	char clean[1024];

	if (!untrusted)
		return NULL;
	text_clean(clean, sizeof(clean), untrusted, sizeof(clean));
	return must_strdup(clean);
}
