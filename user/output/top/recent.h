/* The latest findings and complaints, which top lists below its table. */
#pragma once

#include "user/output/output.h"

#define RECENT_CAP 16

struct recent_item {
	char id[FINDING_ID_SIZE]; /* empty for a complaint */
	enum severity severity;
	uint64_t count;
	char *report; /* whole lines, the first of which is the answer */
};

struct recent {
	struct recent_item items[RECENT_CAP]; /* newest first */
	size_t count;
	uint64_t changes;
};

/* A format that writes nothing, and fills `recent`. Its `end` is for the caller to set. */
struct output recent_output(struct sink *sink, struct recent *recent);

void recent_add_complaint(struct recent *recent, const char *complaint);
void recent_headline(const struct recent_item *item, char *line, size_t size);
void recent_release(struct recent *recent);
