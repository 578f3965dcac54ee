/* Finds any of a few words in a large text. One memmem for each word would take several times as long. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each word must be at least this long. */
#define KEYWORD_LEAST_LENGTH 8

#define KEYWORD_HASH_BITS 14

struct keywords {
	const char *const *words;
	uint8_t may_match[1 << KEYWORD_HASH_BITS];
};

/* `words` ends with NULL, and is kept. */
void keywords_init(struct keywords *keywords, const char *const *words);

/* A place inside the first word between `start` and `end`, or NULL. */
const char *keywords_find(const struct keywords *keywords, const char *start, const char *end);
