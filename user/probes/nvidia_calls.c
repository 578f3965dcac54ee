/* The offsets are those of the open driver's uvm_ioctl.h and nvos.h, compiled for each branch. */
#include "user/probes/nvidia_calls.h"

#include "user/base/file.h"
#include "user/base/scan.h"
#include "user/base/text.h"

#define VERSION(major, minor, patch) ((major)*1000000ULL + (minor)*1000ULL + (patch))
#define OLDEST_KNOWN VERSION(515, 0, 0)
#define FIRST_UNKNOWN VERSION(611, 0, 0)

#define NARROW_MAP_STATUS 1196
#define WIDE_MAP_STATUS 9260

#define HEAP_ONLY_ADDRESSES 0x80000
#define HEAP_LOCATION(attributes) ((attributes) >> 25 & 3) /* 0 for the card */

struct nvidia_layout nvidia_layout_of(const char *version)
{
	uint64_t parts[3] = {0};

	for (size_t i = 0; i < 3 && scan_decimal(&version, &parts[i]) && scan_literal(&version, "."); i++)
		continue;

	uint64_t number = VERSION(parts[0], parts[1], parts[2]);

	if (parts[0] > 999 || number < OLDEST_KNOWN || number >= FIRST_UNKNOWN)
		return (struct nvidia_layout){0};

	/* The table of GPUs grew eightfold after the first beta of 550. */
	bool wide = number > VERSION(550, 40, 7);

	return (struct nvidia_layout){
		.map_status = wide ? WIDE_MAP_STATUS : NARROW_MAP_STATUS,
		.pool_status = wide ? 9240 : 1176,
		.free_status = parts[0] >= 590 ? 8 : 16,
		.free_has_length = parts[0] < 590,
		.short_alloc_status = parts[0] >= 535 ? 28 : 24,
		.middle_alloc_status = parts[0] >= 525 ? 36 : 32,
	};
}

static uint32_t word_at(const struct wire_gpu_call *record, uint32_t offset)
{
	for (size_t i = 0; i < WIRE_GPU_FAR_WORDS; i++)
		if (offset == wire_gpu_far_offsets[i])
			return record->far[i];
	return offset < sizeof(record->head) ? record->head[offset / 4] : 0;
}

static uint64_t long_at(const struct wire_gpu_call *record, uint32_t offset)
{
	return (uint64_t)word_at(record, offset + 4) << 32 | word_at(record, offset);
}

static void read_uuid(const struct wire_gpu_call *record, uint32_t offset, struct gpu_call *call)
{
	static const uint8_t cpu[16] = {0xa6, 0x5e, 0x0f, 0x4e, 0xd7, 0xd4, 0x7b, 0xa2,
					0x50, 0x47, 0x41, 0x2c, 0x14, 0x2a, 0x77, 0x73};
	const uint8_t *bytes = (const uint8_t *)record->head + offset;

	if (memcmp(bytes, cpu, sizeof(cpu)) == 0 || !(long_at(record, offset) | long_at(record, offset + 8)))
		return;
	set_text(call->uuid, "GPU");
	for (size_t i = 0; i < sizeof(cpu); i++)
		add_text(call->uuid, "%s%02x", !i || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "", bytes[i]);
}

/* A handle that is read from the wrong place matches no block, so an unknown driver is read like the newest.
 */
static void read_mapping(uint32_t status_at, const struct wire_gpu_call *record, struct gpu_call *call)
{
	uint32_t cards_at = status_at - 20;

	call->call = CALL_GPU_MAP;
	call->handle = (struct gpu_handle){word_at(record, status_at - 8), word_at(record, status_at - 4)};
	/* With its peers in the list, the card that has the memory need not be the first. */
	if (word_at(record, cards_at) == 1)
		read_uuid(record, 24, call);
}

/* Each of these says what was asked for, and returns the status's offset, or 0 if that is unknown. */
static uint32_t read_uvm_call(const struct nvidia_layout *layout, const struct wire_gpu_call *record,
			      struct gpu_call *call)
{
	*call = (struct gpu_call){CALL_GPU_RESERVE, .start = long_at(record, 0), .bytes = long_at(record, 8)};
	switch (record->command) {
	case UVM_CREATE_EXTERNAL_RANGE:
		return 16;
	case UVM_MAP_DYNAMIC_PARALLELISM_REGION:
		return 32;
	case UVM_ALLOC_SEMAPHORE_POOL:
		return layout->pool_status;
	case UVM_REGISTER_GPU:
	case UVM_REGISTER_GPU_VASPACE:
		*call = (struct gpu_call){.call = CALL_GPU_CONTEXT};
		read_uuid(record, 0, call);
		return record->command == UVM_REGISTER_GPU ? 36 : 28;
	case UVM_REGISTER_CHANNEL:
		read_uuid(record, 0, call);
		call->start = long_at(record, 32);
		call->bytes = long_at(record, 40);
		return 48;
	case UVM_MAP_EXTERNAL_ALLOCATION:
		read_mapping(layout->map_status ?: WIDE_MAP_STATUS, record, call);
		return layout->map_status;
	case UVM_UNMAP_EXTERNAL:
		call->call = CALL_GPU_UNMAP;
		return 32;
	case UVM_FREE:
		call->call = CALL_GPU_FREE;
		call->bytes = layout->free_has_length ? call->bytes : 0;
		return layout->free_status;
	case UVM_MIGRATE:
		call->call = CALL_GPU_MIGRATE;
		read_uuid(record, 16, call);
		return UVM_MIGRATE_STATUS_AT;
	default:
		call->call = CALL_NONE;
		return 0;
	}
}

static uint32_t read_heap_call(const struct wire_gpu_call *record, struct gpu_call *call)
{
	call->handle.object = word_at(record, 44);
	if (word_at(record, RM_HEAP_FUNCTION_AT) == RM_HEAP_FREE)
		call->call = CALL_GPU_RELEASE;
	else if (word_at(record, 52) & HEAP_ONLY_ADDRESSES)
		call->call = CALL_NONE;
	else if (HEAP_LOCATION(word_at(record, 56)))
		call->call = CALL_GPU_PIN;
	call->bytes = call->call == CALL_GPU_RELEASE ? 0 : long_at(record, 88);
	return 20;
}

static uint32_t read_rm_call(const struct nvidia_layout *layout, const struct wire_gpu_call *record,
			     struct gpu_call *call)
{
	uint32_t size = record->command >> 16 & 0x3fff, class = word_at(record, RM_CLASS_AT);
	bool on_host = class == RM_CLASS_SYSTEM_MEMORY || class == RM_CLASS_USER_PAGES;
	bool has_size = class == RM_CLASS_SYSTEM_MEMORY || class == RM_CLASS_VIDEO_MEMORY;

	*call = (struct gpu_call){CALL_GPU_ALLOCATE, .handle = {word_at(record, 0), word_at(record, 8)},
				  .parent = word_at(record, 4)};
	switch ((uint16_t)record->command) {
	case RM_VID_HEAP_CONTROL:
		return size == 184 ? read_heap_call(record, call) : 0;
	case RM_FREE:
		call->call = CALL_GPU_RELEASE;
		return size == 16 ? 12 : 0;
	case RM_ALLOC_MEMORY:
		call->call = on_host ? CALL_GPU_PIN : CALL_GPU_ALLOCATE;
		/* It gives the offset of the last byte. */
		call->bytes = on_host || has_size ? long_at(record, 32) + 1 : 0;
		return size == 56 ? 40 : 0;
	default:
		call->call = on_host ? CALL_GPU_PIN : CALL_GPU_ALLOCATE;
		call->bytes = has_size ? record->class_bytes : 0;
		return size == 48   ? 40
		       : size == 40 ? layout->middle_alloc_status
		       : size == 32 ? layout->short_alloc_status
				    : 0;
	}
}

bool nvidia_call_decode(const struct nvidia_layout *layout, const struct wire_gpu_call *record,
			struct gpu_call *call)
{
	bool for_rm = is_rm_command(record->command);
	uint32_t status_at = (for_rm ? read_rm_call : read_uvm_call)(layout, record, call);
	uint32_t status = record->has_status ? record->status : status_at ? word_at(record, status_at) : 0;

	call->unconfirmed = !record->has_status && !status_at;
	call->out_of_memory = status == NV_ERR_NO_MEMORY;
	/* CUDA registers every card that it can see, and an address space only on those that it uses. */
	if (record->command == UVM_REGISTER_GPU)
		return call->out_of_memory;
	return call->call != CALL_NONE && (!status || call->out_of_memory) && !(for_rm && call->unconfirmed);
}

struct nvidia_layout nvidia_read_layout(void)
{
	char version[32] = "";

	(void)read_small_file("/sys/module/nvidia/version", version, sizeof(version));
	return nvidia_layout_of(version);
}
