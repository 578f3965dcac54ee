/* What a chart and a map of a finding are drawn from: `history` and `layout` in docs/json.md. */
#pragma once

#include "user/model/finding/holders.h"
#include "user/model/space/samples.h"

#define RANGES_CAP 512
#define NEAR_CAP 16

struct timeline {
	enum measure measure;
	uint64_t limit; /* 0 for none */
	bool estimated;
	size_t count; /* 0 if nothing is known */
	struct sample *sample; /* the last is at the finding's time */
};

/* One range of addresses, or several neighbours that are drawn as one. */
struct range {
	uint64_t start;
	uint64_t end;
	uint64_t bytes;
	uint64_t largest_gap;
	const char *name; /* or NULL. Untrusted and borrowed while the layout is drawn, and then clean and its
			     own */
	uint32_t mappings;
	int16_t site;
	uint8_t protection;
	bool has_protection;
	bool continues; /* the kernel's mapping began in the range before it */
	bool reserved; /* on a GPU, with no memory behind it */
	bool released;
};

struct layout {
	bool on_gpu;
	bool partial; /* some ranges are unknown */
	bool has_address;
	uint64_t start;
	uint64_t end;
	uint64_t address; /* what `near` is near to */
	struct range *ranges;
	size_t range_count;
	struct range *near;
	size_t near_count;
	struct sites sites; /* for a finding that has none of its own */
};
