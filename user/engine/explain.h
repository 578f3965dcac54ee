/* The loop for saved logs: lines feed the same parsers, diagnosis and outputs as a live trace. */
#pragma once

#include "user/output/output.h"

struct explainer;

/* Called after each block with the bytes read of that file, and with 0 before anything is written. */
typedef void explain_progress(uint64_t bytes_read, void *context);

/* `progress` may be NULL. */
struct explainer *explainer_new(const struct outputs *outputs, explain_progress *progress, void *context);
void explainer_free(struct explainer **explainer);

/* Returns false if it has complained. What could be read still counts. `name` is untrusted. */
bool explainer_read(struct explainer *explainer, int fd, const char *name);

/* Tells what is left, and writes the closing lines. */
void explainer_finish(struct explainer *explainer);
