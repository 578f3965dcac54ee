/* uthash's tables and lists, with memtrace's answer to a failed allocation. */
#pragma once

#include "user/base/base.h"

#define uthash_fatal(message) out_of_memory()

#include <uthash.h>
#include <utlist.h>

/* Frees a table whose entries own nothing. */
#define HASH_FREE_ALL(table)                                                                                 \
	do {                                                                                                 \
		__typeof__(table) entry = (table);                                                           \
		HASH_CLEAR(hh, table);                                                                       \
		while (entry) {                                                                              \
			void *freed = entry;                                                                 \
			entry = entry->hh.next;                                                              \
			free(freed);                                                                         \
		}                                                                                            \
	} while (0)
