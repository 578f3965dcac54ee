/*
 * The memory that a process has had from NVIDIA's driver, mapped or not. A block is one allocation, on a card
 * or pinned in the host's RAM. It lasts until its handle is released and the last of it is unmapped, in
 * either order: cudaFree unmaps first, and a user of cuMemCreate may release first.
 */
#pragma once

#include "user/model/gpu/cards.h"
#include "user/model/stack/origin.h"

#define GPU_BLOCKS_CAP 65536
#define GPU_SHARES_CAP 64
#define GPU_PINNED (-1)

/* What it holds on one card. Only a mapping says which card the parent of an allocation stands for. */
struct gpu_share {
	struct gpu_handle parent; /* all zero if there is none, or no longer */
	char uuid[UUID_SIZE]; /* empty until it is known */
	uint64_t bytes; /* of its blocks */
	int64_t unseen; /* how much more NVML counted: its context, and what is older than the trace */
	/* Calls are heard of late, so it shows only afterwards whether one came while NVML was counting. */
	uint64_t measured_ns;
	int64_t earlier_unseen;
	bool has_earlier;
};

struct gpu_block {
	struct gpu_handle handle; /* all zero once it is released */
	uint32_t serial;
	int share; /* its place among them, or GPU_PINNED */
	uint64_t bytes;
	uint64_t mapped;
	struct origin *made_by;
	UT_hash_handle hh, by_handle;
};

struct gpu_blocks {
	struct gpu_block *all; /* by serial */
	struct gpu_block *with_handles;
	struct gpu_share *shares;
	size_t share_count;
	uint32_t serials;
	uint64_t changed_ns;
	bool has_allocated; /* on a card */
};

/* For CALL_GPU_ALLOCATE and CALL_GPU_PIN. */
void gpu_blocks_add(struct gpu_blocks *blocks, const struct gpu_call *call, struct origin *origin);

/* The handle may be a block's, a parent's or a client's, and then takes all below it along. */
void gpu_blocks_release(struct gpu_blocks *blocks, struct gpu_handle handle, uint64_t time_ns);

/*
 * Returns the block that is mapped, or NULL if that is none of its own, as when another process shares it.
 * With `adopts`, such a mapping counts as a block.
 */
const struct gpu_block *gpu_blocks_map(struct gpu_blocks *blocks, const struct gpu_call *call, bool adopts,
				       struct origin *origin);
void gpu_blocks_unmap(struct gpu_blocks *blocks, uint32_t serial, uint64_t bytes, uint64_t time_ns);

/* The UUID of the card that it stands for, or "". */
const char *gpu_blocks_card_of(const struct gpu_blocks *blocks, struct gpu_handle parent);

/* These take the UUID of a card, or NULL for all. The second has only what was seen to be allocated. */
uint64_t gpu_blocks_held(const struct gpu_blocks *blocks, const char *uuid);
uint64_t gpu_blocks_seen(const struct gpu_blocks *blocks, const char *uuid);

/* Returns on how many cards it holds memory, and leaves their UUIDs. */
size_t gpu_blocks_cards(const struct gpu_blocks *blocks, const char *uuids[GPU_SHARES_CAP]);

/* Takes NVML's figure for that card. `is_whole` says that the process was traced from its start. */
void gpu_blocks_measure(struct gpu_blocks *blocks, const struct gpu_card *card, uint64_t bytes,
			bool is_whole);

void gpu_blocks_clear(struct gpu_blocks *blocks);
