/* What a chart and a map of a finding are drawn from: `history` and `layout` in docs/json.md. */
#pragma once

#include "user/model/finding/finding.h"
#include "user/model/space/history.h"

#define RANGES_CAP 512
#define NEAR_CAP 16

struct timeline {
	enum measure measure;
	uint64_t limit; /* 0 for none */
	bool estimated;
	size_t count; /* 0 if nothing is known */
	struct sample sample[SAMPLES_CAP]; /* the last is at the finding's time */
};

/* One range of addresses, or several neighbours that are drawn as one. */
struct range {
	uint64_t start;
	uint64_t end;
	uint64_t bytes;
	uint64_t largest_gap;
	const char *name; /* untrusted and borrowed, of up to WIRE_FILE_NAME_SIZE bytes; may be NULL */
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
	struct range near[NEAR_CAP];
	size_t near_count;
	struct sites sites; /* for a finding that has none of its own */
};

struct pictures {
	bool rationed; /* both were left out, to keep up */
	struct timeline timeline;
	struct layout layout;
};
