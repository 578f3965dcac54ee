/* Short names for the parts of a finding, which the page and the folded stacks share. */
#pragma once

#include "user/model/finding/facts.h"
#include "user/words/sheet.h"
#include "user/words/stacks.h"

/* Returned by value, so that several fit in one printf. */
struct label {
	char text[1100];
};

/* For places where a name is repeated or has little room. */
struct label shortened(const char *text);

/* A finding's summary, or how a process without one grew or ended. */
struct label verdict_label(const struct finding *finding);

/* "exited with status 0." */
struct label ending_label(const struct finding *summary);

/* "remember (cache.py:14)". It must have a stack. */
struct backtrace_text keeper_name(const struct site *keeper);

/* "2024-08-05 03:54:13 UTC", a log's own stamp, or "". */
struct label time_label(const struct finding *finding);

/* A key in words, and a value in the unit that its key names. */
struct label field_title(const char *key);
struct label field_value(const struct fact *field);

/* "viewer[155]", or the GPU where there is no process. */
struct label process_label(const struct finding *finding);

/* The function, or else "libdrv.so+0x117d". */
struct label frame_label(const struct stack *stack, size_t index);

static inline size_t culprit_index(const struct stack *stack)
{
	return backtrace_culprit(stack, SIZE_MAX) - stack->names;
}

/* The same, of the first frame outside the system's libraries. */
struct label culprit_label(const struct stack *stack);

/* The stack of the arenas says nothing of who needs them. */
static inline bool site_has_path(const struct site *site)
{
	return site->stack && !site->arenas;
}

/* A site's path has its outermost frame at level 0. One without a path has a single level. */
size_t site_levels(const struct site *site);
struct label site_level_label(const struct site *site, size_t level);

/* The one name that a site goes by. */
struct label site_label(const struct site *site);

/* The same, with its caller or its line where another of the record's sites has that name. */
struct label distinct_site_label(const struct finding *finding, const struct site *site);

/* "3.97 GiB from 254 calls" */
struct label site_amount_label(const struct finding *finding, const struct site *site);
struct figure amount_figure(const struct finding *finding, uint64_t amount);

/* "mapped bytes" */
const char *unit_name(enum resource resource);

/* For incident_pick(): it has sites that hold something. */
bool has_holders(const struct finding *finding, const void *unused);
uint64_t holders_total(const struct finding *finding);

/* The same for its keepers. */
bool has_keepers(const struct finding *finding, const void *unused);
