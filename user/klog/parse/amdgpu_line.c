/* amdgpu's page faults: a header, perhaps the process, the address, and then the status register. */

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/gpu_line.h"

#define GPU_PAGE_SHIFT 12

/* The permissions that failed. An entry that is not valid fails the others too. */
#define NOT_VALID 0x1
#define NOT_ALLOWED 0xe

/* Where VM_L2_PROTECTION_FAULT_STATUS has its fields: from gfx9 on, and where it has grown to 64 bits. */
static const struct status_layout {
	unsigned permissions, write, vmid;
} narrow = {4, 18, 20}, wide = {5, 20, 22};

/* "NAME pid 12 thread NAME pid 13". Either name may be empty, or hold spaces. */
static bool parse_process(const char *text, struct gpu_event *part)
{
	const char *name = text_after(text, "for process ") ?: text_after(text, "in process ");
	uint64_t pid, tid;

	name = name ?: starts_with(text, "Process ") ? text + strlen("Process ") : NULL;
	for (const char *end = name; end && (end = strstr(end, " pid ")); end++) {
		const char *cursor = end + strlen(" pid "), *thread_end;

		if (!scan_decimal(&cursor, &pid) || pid > INT32_MAX || !scan_literal(&cursor, " thread "))
			continue;
		part->host_pid = pid;
		part->names_channel = true;
		text_clean(part->name, sizeof(part->name), name, end - name);
		thread_end = text_last(cursor, " pid ");
		if (decimal_after(thread_end, " pid ", &tid) && tid <= INT32_MAX) {
			part->host_tid = tid;
			text_clean(part->thread, sizeof(part->thread), cursor, thread_end - cursor);
		}
		break;
	}
	return name;
}

static void set_permissions(struct gpu_event *part, uint64_t failed)
{
	if (failed & (NOT_VALID | NOT_ALLOWED))
		set_text(part->fault_type, "%s", failed & NOT_VALID ? "NOT_VALID" : "NOT_ALLOWED");
}

static void set_access(struct gpu_event *part, bool write)
{
	set_text(part->access_type, "%s", write ? "WRITE" : "READ");
}

static void set_status(struct gpu_event *part, uint64_t status, const struct status_layout *layout)
{
	set_permissions(part, status >> layout->permissions);
	set_access(part, status >> layout->write & 1);
}

/* A register called _LO32 can have either layout. The header's vmid shows which, and else the lines that
 * decode it do. */
void amdgpu_merge_access(struct gpu_event *event, const struct gpu_event *part)
{
	bool is_narrow = (part->amd_status >> narrow.vmid & 0xf) == event->amd_vmid,
	     is_wide = (part->amd_status >> wide.vmid & 0xf) == event->amd_vmid;

	event->amd_status = event->amd_status ?: part->amd_status;
	if (part->amd_status && event->amd_vmid && is_narrow != is_wide)
		set_status(event, part->amd_status, is_narrow ? &narrow : &wide);
	/* A register that reads 0 is decoded all the same. */
	if (part->is_fragment && !event->amd_status)
		return;
	if (part->fault_type[0])
		set_text(event->fault_type, "%s", part->fault_type);
	if (part->access_type[0])
		set_text(event->access_type, "%s", part->access_type);
}

static enum gpu_part parse_status(const char *text, struct gpu_event *part)
{
	const char *digits = text_after(text, "VM_L2_PROTECTION_FAULT_STATUS");
	bool is_half = scan_literal(&digits, "_LO32");
	uint64_t number;

	if (scan_literal(&digits, ":0x") && strspn(digits, HEX_DIGITS) == 8 && scan_hex(&digits, &number)) {
		/* The register holds only the first fault of a burst, and reads 0 for the rest. */
		if (is_half)
			part->amd_status = number;
		else if (number)
			set_status(part, number, &narrow);
		return is_half && number ? GPU_PART_MORE : GPU_PART_LAST;
	}
	part->is_fragment = true;
	if (scan_literal(&text, "PERMISSION_FAULTS: 0x") && scan_hex(&text, &number)) {
		set_permissions(part, number);
		return GPU_PART_MORE;
	}
	if (scan_literal(&text, "RW: 0x") && scan_hex(&text, &number)) {
		set_access(part, number);
		return GPU_PART_LAST;
	}
	return GPU_PART_NONE;
}

/* Up to gfx8: "VM fault (0x14, vmid 8, pasid 32783) at page 5276672, write from 'TC6' ..." */
static enum gpu_part parse_old_fault(const char *text, struct gpu_event *part)
{
	const char *cursor = text_after(text, " at page ");
	uint64_t page;

	part->has_address = scan_decimal(&cursor, &page) && scan_literal(&cursor, ", ");
	if (!part->has_address)
		return GPU_PART_NONE;
	part->address = page << GPU_PAGE_SHIFT;
	set_access(part, starts_with(cursor, "write"));
	return GPU_PART_LAST;
}

enum gpu_part amdgpu_line_parse(const char *message, struct gpu_event *part)
{
	const char *text = message + strlen("amdgpu "), *digits;
	uint64_t vmid;

	part->source = GPU_AMD;
	if (!scan_pci(&text, true, part->pci) || !scan_literal(&text, ":"))
		return GPU_PART_NONE;
	scan_spaces(&text);
	(void)scan_literal(&text, "amdgpu:");
	scan_spaces(&text);
	if ((text[0] == '[' && strstr(text, "page fault (")) || starts_with(text, "GPU fault detected")) {
		if (text[0] == '[')
			copy_until(part->engine, sizeof(part->engine), text + 1, "]");
		if (decimal_after(text, "vmid:", &vmid))
			part->amd_vmid = vmid;
		(void)parse_process(text, part);
		return GPU_PART_FIRST;
	}
	if (starts_with(text, "VM fault ("))
		return parse_old_fault(text, part);
	if (starts_with(text, "in page starting at ") || starts_with(text, "at address ") ||
	    starts_with(text, "at page 0x")) {
		digits = text_after(text, "0x");

		size_t width = digits ? strspn(digits, HEX_DIGITS) : 0;

		/* One that is not padded may have been cut, unless the line goes on. */
		part->has_address = width && (width == 16 || starts_with(digits + width, " from")) &&
				    scan_hex(&digits, &part->address);
		return GPU_PART_MORE;
	}
	return parse_process(text, part) ? GPU_PART_MORE : parse_status(text, part);
}
