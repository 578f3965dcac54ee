/* Fits any number of ranges into a map of bounded size. */
#pragma once

#include "user/model/finding/pictures.h"

/*
 * Merges neighbours in place until at most `cap` (2 or more) are left, and returns how many. They must be
 * sorted and disjoint. The borders that stay are the biggest gaps and the edges of the biggest holdings.
 */
size_t ranges_merge(struct range *ranges, size_t count, size_t cap);

/* Adds up bytes by site, to find who holds most of a range. */
struct shares {
	uint64_t bytes[1 + MAX_SITES];
};

static inline void shares_add(struct shares *shares, int site, uint64_t bytes)
{
	shares->bytes[1 + site] += bytes;
}

int shares_biggest(const struct shares *shares);
