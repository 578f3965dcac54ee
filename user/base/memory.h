/* Ownership: cleanup attributes, and allocation that ends the program rather than fail. */
#pragma once

#include <stdio.h>

#include "user/base/error.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* The string at that place in the list, or NULL past its end. */
#define NAME_AMONG(index, ...)                                                                               \
	({                                                                                                   \
		static const char *const listed[] = {__VA_ARGS__};                                           \
		(index) < ARRAY_SIZE(listed) ? listed[index] : NULL;                                         \
	})

#define cleanup(function) __attribute__((__cleanup__(function)))
#define auto_free cleanup(free_pointer)
#define auto_close cleanup(close_descriptor)
#define auto_fclose cleanup(close_stream)

void free_pointer(void *pointer_to_pointer);
void close_descriptor(int *fd);
void close_stream(FILE **stream);

/* Moves a descriptor out of an auto_close variable. */
static inline int take_descriptor(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

__attribute__((noreturn)) void out_of_memory(void);
__attribute__((returns_nonnull)) void *must_calloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *must_resize(void *array, size_t count, size_t size);

/* NULL stays NULL. */
char *must_strdup(const char *text);

/* The same through text_clean(), into at most 1,023 bytes. */
char *text_clean_copy(const char *untrusted);

/* Makes room for element number `count` in an array that doubles as it grows. */
__attribute__((returns_nonnull)) void *must_grow(void *array, size_t count, size_t size);
