/* The offsets are those of the open driver's uvm_ioctl.h and nvos.h, compiled for each branch. */
#include "user/probes/nvidia_calls.h"

#include "user/base/file.h"
#include "user/base/scan.h"

#define VERSION(major, minor, patch) ((major)*1000000ULL + (minor)*1000ULL + (patch))
#define OLDEST_KNOWN VERSION(515, 0, 0)
#define FIRST_UNKNOWN VERSION(596, 0, 0)

#define RM_CLASS_SYSTEM_MEMORY 0x3e
#define RM_CLASS_USER_PAGES 0x71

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
		.map_status = wide ? 9260 : 1196,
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

/* Each of these two says what was asked for, and returns the status's offset, or 0 if that is unknown. */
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
	case UVM_REGISTER_CHANNEL:
		call->start = long_at(record, 32);
		call->bytes = long_at(record, 40);
		return 48;
	case UVM_MAP_EXTERNAL_ALLOCATION:
		call->call = CALL_GPU_MAP;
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
		return UVM_MIGRATE_STATUS_AT;
	default:
		call->call = CALL_NONE;
		return 0;
	}
}

static uint32_t read_rm_call(const struct nvidia_layout *layout, const struct wire_gpu_call *record,
			     struct gpu_call *call)
{
	uint32_t size = record->command >> 16 & 0x3fff, class = word_at(record, RM_CLASS_AT);

	*call = (struct gpu_call){.call = CALL_GPU_ALLOCATE};
	if ((uint16_t)record->command == RM_VID_HEAP_CONTROL) {
		call->bytes = long_at(record, 88);
		return size == 184 && word_at(record, RM_HEAP_FUNCTION_AT) == RM_HEAP_ALLOCATE ? 20 : 0;
	}
	if (class == RM_CLASS_SYSTEM_MEMORY || class == RM_CLASS_USER_PAGES)
		return 0;
	call->bytes = class == RM_CLASS_VIDEO_MEMORY ? record->class_bytes : 0;
	return size == 48   ? 40
	       : size == 40 ? layout->middle_alloc_status
	       : size == 32 ? layout->short_alloc_status
			    : 0;
}

bool nvidia_call_decode(const struct nvidia_layout *layout, const struct wire_gpu_call *record,
			struct gpu_call *call)
{
	bool for_rm =
		(uint16_t)record->command == RM_ALLOC || (uint16_t)record->command == RM_VID_HEAP_CONTROL;
	uint32_t status_at = (for_rm ? read_rm_call : read_uvm_call)(layout, record, call);
	uint32_t status = record->has_status ? record->status : status_at ? word_at(record, status_at) : 0;

	call->unconfirmed = !record->has_status && !status_at;
	call->out_of_memory = status == NV_ERR_NO_MEMORY;
	return call->call != CALL_NONE && (!status || call->out_of_memory) && !(for_rm && call->unconfirmed);
}

struct nvidia_layout nvidia_read_layout(void)
{
	char version[32] = "";

	(void)read_small_file("/sys/module/nvidia/version", version, sizeof(version));
	return nvidia_layout_of(version);
}
