/* The GPUs of one machine: what each is called, how full it is, and which programs have faulted on it. */
#pragma once

#include "user/model/gpu/event.h"

#define GPU_CARDS_CAP 64
#define GPU_FAULTERS_CAP 8
#define GPU_TENANTS_CAP 48

struct gpu_faulter {
	char program[NAME_SIZE]; /* the name of its executable; empty if unknown */
	char name[NAME_SIZE]; /* a thread's */
	uint32_t host_pid;
	uint32_t parent_host_pid;
	uint64_t time_ns;
};

/* What NVML said of a card's memory. */
struct card_memory {
	uint64_t size; /* 0 if it has said nothing */
	uint64_t unlisted; /* in use, but by none of the tenants */
	uint64_t untraced; /* of the tenants that are not traced */
	uint64_t asked_ns;
	uint64_t answered_ns;
	size_t tenant_count;
	struct gpu_tenant {
		uint32_t host_pid;
		uint64_t bytes;
	} tenants[GPU_TENANTS_CAP]; /* the biggest */
};

struct gpu_card {
	char pci[PCI_SIZE]; /* as Xid lines have it, without the function */
	char uuid[UUID_SIZE];
	int minor; /* of /dev/nvidiaN; -1 if unknown */
	struct card_memory memory;
	struct gpu_faulter *faulters;
	size_t faulter_count;
};

struct gpu_cards {
	struct gpu_card *card;
	size_t count;
};

/* NULL for a card that is not known. */
struct gpu_card *gpu_cards_find(const struct gpu_cards *cards, const char *pci);
struct gpu_card *gpu_cards_find_uuid(const struct gpu_cards *cards, const char *uuid);

/* Adds it if it is new. NULL without an address, or past the cap. */
struct gpu_card *gpu_cards_need(struct gpu_cards *cards, const char *pci);

/* Takes over what a survey found. Returns the card, or NULL past the cap. */
struct gpu_card *gpu_cards_update(struct gpu_cards *cards, const struct gpu_card *found);

/* Notes a fault that no bug is known to explain. */
void gpu_card_note_fault(struct gpu_card *card, const struct gpu_faulter *faulter);

/* How many unrelated programs have faulted on it within a day, and on no other card. */
unsigned gpu_card_unrelated_faulters(const struct gpu_cards *cards, const struct gpu_card *card,
				     uint64_t time_ns);

void gpu_cards_release(struct gpu_cards *cards);

/* Steps over "0000:01:00", and ".0" too if `with_function`, and copies it. */
bool scan_pci(const char **cursor, bool with_function, char pci[PCI_SIZE]);
