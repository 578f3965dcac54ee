/* amdgpu's page faults: a header, perhaps the process, the address, and then the status register. */

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/gpu_line.h"

#define GPU_PAGE_SHIFT 12

/* VM_L2_PROTECTION_FAULT_STATUS, from gfx9 on. An entry that is not valid sets the other three too. */
#define STATUS_NOT_VALID 0x10
#define STATUS_NOT_ALLOWED 0xe0
#define STATUS_WRITE 0x40000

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

static void set_status(struct gpu_event *part, uint64_t status, bool write)
{
	if (status & STATUS_NOT_VALID)
		set_text(part->fault_type, "NOT_VALID");
	else if (status & STATUS_NOT_ALLOWED)
		set_text(part->fault_type, "NOT_ALLOWED");
	set_text(part->access_type, "%s", write ? "WRITE" : "READ");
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
	set_status(part, 0, starts_with(cursor, "write"));
	return GPU_PART_LAST;
}

enum gpu_part amdgpu_line_parse(const char *message, struct gpu_event *part)
{
	const char *text = message + strlen("amdgpu "), *digits;
	uint64_t status;

	part->source = GPU_AMD;
	if (!scan_pci(&text, true, part->pci) || !scan_literal(&text, ":"))
		return GPU_PART_NONE;
	scan_spaces(&text);
	(void)scan_literal(&text, "amdgpu:");
	scan_spaces(&text);
	if ((text[0] == '[' && strstr(text, "page fault (")) || starts_with(text, "GPU fault detected")) {
		if (text[0] == '[')
			copy_until(part->engine, sizeof(part->engine), text + 1, "]");
		(void)parse_process(text, part);
		return GPU_PART_FIRST;
	}
	if (starts_with(text, "VM fault ("))
		return parse_old_fault(text, part);
	if (starts_with(text, "in page starting at ") || starts_with(text, "at address ") ||
	    starts_with(text, "at page 0x")) {
		digits = text_after(text, "0x");
		part->has_address =
			digits && strspn(digits, HEX_DIGITS) == 16 && scan_hex(&digits, &part->address);
		return GPU_PART_MORE;
	}
	digits = text_after(text, "VM_L2_PROTECTION_FAULT_STATUS:0x");
	if (digits && strspn(digits, HEX_DIGITS) == 8 && scan_hex(&digits, &status)) {
		/* The register holds only the first fault of a burst, and reads 0 for the rest. */
		if (status)
			set_status(part, status, status & STATUS_WRITE);
		return GPU_PART_LAST;
	}
	return parse_process(text, part) ? GPU_PART_MORE : GPU_PART_NONE;
}
