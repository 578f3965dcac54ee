/* What a saved log held, added up by kind, process and GPU. */
#pragma once

#include "user/model/finding/finding.h"

#define TALLY_ROWS_CAP 2048

struct tally_key {
	enum kind kind;
	enum cause cause;
	unsigned xid;
	char name[NAME_SIZE];
	char pci[PCI_SIZE];
	char host[HOST_SIZE];
};

struct tally_row {
	struct tally_key key;
	uint64_t findings;
	uint64_t count; /* with their repeats */
	UT_hash_handle hh;
};

struct log_tally {
	struct tally_row *rows;
	uint64_t findings;
	uint64_t findings_left_out; /* of the rows, past their cap */
	uint64_t files;
	uint64_t lines;
	uint64_t long_lines;
	uint64_t quoted_events; /* in lines that a program wrote, and not the kernel */
	bool has_hosts;
};

/* Returns how many findings its row has now; 1 past the cap. */
uint64_t tally_add(struct log_tally *tally, const struct finding *finding);

/* The most frequent first. */
void tally_sort(struct log_tally *tally);

void tally_release(struct log_tally *tally);
