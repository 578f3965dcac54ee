#include "user/model/gpu/blocks.h"

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it takes an entry that left a table to be still in it */

/* A size comes from the process, which can change it once the driver has agreed to it. */
#define LARGEST_BLOCK (16384 * GIB)

#define for_each_share(each, blocks)                                                                         \
	for (size_t i = 0; i < (blocks)->share_count && ((each) = &(blocks)->shares[i]); i++)

static bool handles_equal(struct gpu_handle a, struct gpu_handle b)
{
	return a.client == b.client && a.object == b.object;
}

static struct gpu_share *find_share(const struct gpu_blocks *blocks, struct gpu_handle parent,
				    const char *uuid)
{
	struct gpu_share *share;

	for_each_share(share, blocks) if (parent.client ? handles_equal(share->parent, parent)
							: strcmp(share->uuid, uuid) == 0) return share;
	return NULL;
}

/* By its parent if there is one, and otherwise by its card. NULL past the cap. */
static struct gpu_share *need_share(struct gpu_blocks *blocks, struct gpu_handle parent, const char *uuid)
{
	struct gpu_share *found = find_share(blocks, parent, uuid), *share;

	if (found)
		return found;
	for_each_share(share, blocks) if (!share->parent.client && !share->bytes && !share->unseen) found =
		share;
	if (!found && blocks->share_count == GPU_SHARES_CAP)
		return NULL;
	if (!found) {
		blocks->shares = must_grow(blocks->shares, blocks->share_count, sizeof(*found));
		found = &blocks->shares[blocks->share_count++];
	}
	*found = (struct gpu_share){.parent = parent};
	set_text(found->uuid, "%s", uuid);
	return found;
}

static struct gpu_block *find_block(const struct gpu_blocks *blocks, struct gpu_handle handle)
{
	struct gpu_block *block;

	HASH_FIND(by_handle, blocks->with_handles, &handle, sizeof(handle), block);
	return block;
}

static void count(struct gpu_blocks *blocks, struct gpu_share *share, int64_t bytes, uint64_t time_ns)
{
	struct gpu_share *first = find_share(blocks, (struct gpu_handle){0}, share->uuid);

	share->bytes += bytes;
	blocks->changed_ns = time_ns;
	if (time_ns <= first->measured_ns)
		first->unseen = first->has_earlier ? first->earlier_unseen : first->unseen - bytes;
}

/* `share` is NULL for pinned memory. */
static struct gpu_block *new_block(struct gpu_blocks *blocks, struct gpu_share *share, uint64_t bytes,
				   struct origin *origin)
{
	if (HASH_COUNT(blocks->all) == GPU_BLOCKS_CAP || bytes > LARGEST_BLOCK)
		return NULL;

	struct gpu_block *block = must_calloc(1, sizeof(*block));

	*block = (struct gpu_block){.serial = ++blocks->serials ?: ++blocks->serials,
				    .share = share ? (int)(share - blocks->shares) : GPU_PINNED,
				    .bytes = bytes,
				    .made_by = origin_ref(origin)};
	HASH_ADD(hh, blocks->all, serial, sizeof(block->serial), block);
	if (share)
		count(blocks, share, (int64_t)bytes, origin->time_ns);
	return block;
}

static void end_if_unused(struct gpu_blocks *blocks, struct gpu_block *block, uint64_t time_ns)
{
	if (block->handle.client || block->mapped)
		return;
	if (block->share != GPU_PINNED)
		count(blocks, &blocks->shares[block->share], -(int64_t)block->bytes, time_ns);
	HASH_DEL(blocks->all, block);
	origin_unref(block->made_by);
	free(block);
}

static void release_block(struct gpu_blocks *blocks, struct gpu_block *block, uint64_t time_ns)
{
	HASH_DELETE(by_handle, blocks->with_handles, block);
	block->handle = (struct gpu_handle){0};
	end_if_unused(blocks, block, time_ns);
}

void gpu_blocks_add(struct gpu_blocks *blocks, const struct gpu_call *call, struct origin *origin)
{
	bool on_card = call->call == CALL_GPU_ALLOCATE;
	struct gpu_block *block = find_block(blocks, call->handle);

	if (!call->handle.client || (on_card && !call->bytes))
		return;
	/* A handle is free for reuse only after a release, so that was missed. */
	if (block)
		release_block(blocks, block, origin->time_ns);

	struct gpu_share *share =
		on_card ? need_share(blocks, (struct gpu_handle){call->handle.client, call->parent}, "")
			: NULL;

	blocks->has_allocated |= on_card;
	block = share || !on_card ? new_block(blocks, share, call->bytes, origin) : NULL;
	if (!block)
		return;
	block->handle = call->handle;
	HASH_ADD(by_handle, blocks->with_handles, handle, sizeof(block->handle), block);
}

void gpu_blocks_release(struct gpu_blocks *blocks, struct gpu_handle handle, uint64_t time_ns)
{
	struct gpu_block *block = find_block(blocks, handle), *next;
	struct gpu_share *parent = handle.client ? find_share(blocks, handle, "") : NULL, *share;
	bool is_client = handle.client && handle.object == handle.client;

	if (block)
		release_block(blocks, block, time_ns);
	if (!parent && !is_client)
		return;
	HASH_ITER(by_handle, blocks->with_handles, block, next) {
		if (is_client ? block->handle.client == handle.client
			      : block->share == parent - blocks->shares)
			release_block(blocks, block, time_ns);
	}
	for_each_share(share,
		       blocks) if (share == parent || (is_client && share->parent.client == handle.client))
		share->parent = (struct gpu_handle){0};
}

const struct gpu_block *gpu_blocks_map(struct gpu_blocks *blocks, const struct gpu_call *call, bool adopts,
				       struct origin *origin)
{
	struct gpu_block *block = find_block(blocks, call->handle);
	struct gpu_share *share =
		!block && adopts ? need_share(blocks, (struct gpu_handle){0}, call->uuid) : NULL;

	if (share)
		block = new_block(blocks, share, call->bytes, origin);
	if (!block)
		return NULL;
	block->mapped += call->bytes;
	/* Later mappings may be for a peer. */
	if (block->share != GPU_PINNED && !blocks->shares[block->share].uuid[0])
		set_text(blocks->shares[block->share].uuid, "%s", call->uuid);
	return block;
}

void gpu_blocks_unmap(struct gpu_blocks *blocks, uint32_t serial, uint64_t bytes, uint64_t time_ns)
{
	struct gpu_block *block;

	HASH_FIND(hh, blocks->all, &serial, sizeof(serial), block);
	if (!block)
		return;
	block->mapped = subtract_capped(block->mapped, bytes);
	end_if_unused(blocks, block, time_ns);
}

const char *gpu_blocks_card_of(const struct gpu_blocks *blocks, struct gpu_handle parent)
{
	const struct gpu_share *share = parent.client ? find_share(blocks, parent, "") : NULL;

	return share ? share->uuid : "";
}

static uint64_t add_up(const struct gpu_blocks *blocks, const char *uuid, bool with_unseen)
{
	const struct gpu_share *share;
	int64_t bytes = 0;

	for_each_share(share, blocks) if (!uuid || strcmp(share->uuid, uuid) == 0) bytes +=
		(int64_t)share->bytes + (with_unseen ? share->unseen : 0);
	return bytes > 0 ? bytes : 0;
}

uint64_t gpu_blocks_held(const struct gpu_blocks *blocks, const char *uuid)
{
	return add_up(blocks, uuid, true);
}

uint64_t gpu_blocks_seen(const struct gpu_blocks *blocks, const char *uuid)
{
	return add_up(blocks, uuid, false);
}

size_t gpu_blocks_cards(const struct gpu_blocks *blocks, const char *uuids[GPU_SHARES_CAP])
{
	const struct gpu_share *share;
	size_t found = 0;

	for_each_share(share, blocks)
	{
		if (share != find_share(blocks, (struct gpu_handle){0}, share->uuid) ||
		    !gpu_blocks_held(blocks, share->uuid))
			continue;
		uuids[found++] = share->uuid;
	}
	return found;
}

void gpu_blocks_measure(struct gpu_blocks *blocks, const struct gpu_card *card, uint64_t bytes, bool is_whole)
{
	struct gpu_handle none = {0};
	struct gpu_share *first =
		bytes ? need_share(blocks, none, card->uuid) : find_share(blocks, none, card->uuid);
	struct gpu_share *share;

	if (!first)
		return;
	first->has_earlier = first->measured_ns || is_whole;
	first->earlier_unseen = first->unseen;
	if (first->has_earlier && blocks->changed_ns >= card->memory.asked_ns)
		return;
	for_each_share(share, blocks) if (strcmp(share->uuid, card->uuid) == 0) share->unseen = 0;
	first->measured_ns = card->memory.answered_ns;
	/* It may be missing from the list only because that was cut short. */
	if (bytes)
		first->unseen =
			(int64_t)smaller(bytes, LARGEST_BLOCK) - (int64_t)gpu_blocks_seen(blocks, card->uuid);
}

void gpu_blocks_clear(struct gpu_blocks *blocks)
{
	HASH_CLEAR(by_handle, blocks->with_handles);
	for (const struct gpu_block *block = blocks->all; block; block = block->hh.next)
		origin_unref(block->made_by);
	HASH_FREE_ALL(blocks->all);
	free(blocks->shares);
	*blocks = (struct gpu_blocks){0};
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
