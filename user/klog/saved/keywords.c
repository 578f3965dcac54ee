/* A word of eight bytes has five runs of four, so a look at every fifth run of the text cannot miss it. */
#include "user/klog/saved/keywords.h"

#include <stdbool.h>
#include <string.h>

#define RUN 4
#define STRIDE (KEYWORD_LEAST_LENGTH - RUN + 1)

static uint32_t hash_run(const char *at)
{
	uint32_t run;

	memcpy(&run, at, sizeof(run));
	return run * 0x9e3779b1U >> (32 - KEYWORD_HASH_BITS);
}

void keywords_init(struct keywords *keywords, const char *const *words)
{
	*keywords = (struct keywords){.words = words};
	for (; *words; words++)
		for (int offset = 0; offset < STRIDE; offset++)
			keywords->may_match[hash_run(*words + offset)] |= 1 << offset;
}

static bool has_word_around(const struct keywords *keywords, const char *start, const char *at,
			    const char *end)
{
	unsigned offsets = keywords->may_match[hash_run(at)];

	for (int offset = 0; offset < STRIDE && offset <= at - start; offset++) {
		const char *from = at - offset;

		if (!(offsets >> offset & 1) || end - from < KEYWORD_LEAST_LENGTH)
			continue;
		for (const char *const *word = keywords->words; *word; word++)
			if (memcmp(from, *word, KEYWORD_LEAST_LENGTH) == 0 &&
			    (size_t)(end - from) >= strlen(*word) && memcmp(from, *word, strlen(*word)) == 0)
				return true;
	}
	return false;
}

const char *keywords_find(const struct keywords *keywords, const char *start, const char *end)
{
	for (ptrdiff_t at = 0; at + RUN <= end - start; at += STRIDE)
		if (keywords->may_match[hash_run(start + at)] &&
		    has_word_around(keywords, start, start + at, end))
			return start + at;
	return NULL;
}
