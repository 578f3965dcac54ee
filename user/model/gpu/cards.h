/* The GPUs of one machine: what each is called, and which programs have faulted on it. */
#pragma once

#include "user/model/gpu/event.h"

#define GPU_CARDS_CAP 64
#define GPU_FAULTERS_CAP 8
#define UUID_SIZE 48

struct gpu_faulter {
	char program[NAME_SIZE]; /* the name of its executable; empty if unknown */
	char name[NAME_SIZE]; /* a thread's */
	uint32_t host_pid;
	uint32_t parent_host_pid;
	uint64_t time_ns;
};

struct gpu_card {
	char pci[PCI_SIZE]; /* as Xid lines have it, without the function */
	char uuid[UUID_SIZE];
	int minor; /* of /dev/nvidiaN; -1 if unknown */
	struct gpu_faulter *faulters;
	size_t faulter_count;
};

struct gpu_cards {
	struct gpu_card *card;
	size_t count;
};

/* NULL for a card that is not known. */
struct gpu_card *gpu_cards_find(const struct gpu_cards *cards, const char *pci);

/* Adds it if it is new. NULL without an address, or past the cap. */
struct gpu_card *gpu_cards_need(struct gpu_cards *cards, const char *pci);

/* Notes a fault that no bug is known to explain. */
void gpu_card_note_fault(struct gpu_card *card, const struct gpu_faulter *faulter);

/* How many unrelated programs have faulted on it within a day, and on no other card. */
unsigned gpu_card_unrelated_faulters(const struct gpu_cards *cards, const struct gpu_card *card,
				     uint64_t time_ns);

void gpu_cards_release(struct gpu_cards *cards);

/* Steps over "0000:01:00", and ".0" too if `with_function`, and copies it. */
bool scan_pci(const char **cursor, bool with_function, char pci[PCI_SIZE]);
