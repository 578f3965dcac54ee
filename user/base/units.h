/* Sizes, counts and times, as people read and type them. */
#pragma once

#include <stdint.h>

#include "user/base/text.h"

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)

/* Returned by value, so that several fit in one printf. */
struct figure {
	char text[40];
};

printf_like(1, 2) struct figure figure_format(const char *format, ...);
struct figure bytes_figure(uint64_t bytes);
struct figure count_figure(uint64_t count);
struct figure duration_figure(uint64_t nanoseconds);
struct figure address_figure(uint64_t address);

#define BYTES(bytes) (bytes_figure(bytes).text) /* 3.97 GiB */
#define COUNT(count) (count_figure(count).text) /* 65,530 */
#define DURATION(nanoseconds) (duration_figure(nanoseconds).text) /* 0.1 ms */
#define ADDRESS(address) (address_figure(address).text) /* 0x7f00 */

/* "30", "1.5s", "500ms", "5m", "1h" or "2d". Anything else, and zero, is refused. */
bool parse_duration(const char *text, uint64_t *nanoseconds);

/* "0x7f00", and nothing after it. */
bool parse_address(const char *text, uint64_t *address);

/* Decimal digits only. */
bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number);

static inline uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t subtract_capped(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline unsigned percent(uint64_t part, uint64_t whole)
{
	return whole ? (unsigned)smaller((unsigned __int128)part * 100 / whole, 9999) : 0;
}

static inline uint64_t per_second(uint64_t count, uint64_t nanoseconds)
{
	return nanoseconds ? (uint64_t)((unsigned __int128)count * SECOND / nanoseconds) : 0;
}

/* Folds one more value into a hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0xff51afd7ed558ccdULL;
	return hash ^ hash >> 29;
}
