/*
 * The page faults of Intel's xe and i915. A fault is one record of several lines, which a log can keep
 * together or apart. The lines that end its job may name the program.
 */

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/gpu_line.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

/* xe pads it to 16 digits. i915 writes "0x0000ffff_fffff000", or pads it to 8 or not at all. */
static void parse_address_field(const char *text, struct gpu_event *part)
{
	const char *cursor = text_after(text, "Faulted Address: 0x");
	uint64_t low;

	if (cursor) {
		part->has_address = strspn(cursor, HEX_DIGITS) == 16 && scan_hex(&cursor, &part->address);
		return;
	}
	cursor = text_after(text, "Addr: 0x") ?: text_after(text, "page fault @ 0x");
	part->has_address = scan_hex(&cursor, &part->address);
	if (part->has_address && scan_literal(&cursor, "_")) {
		part->has_address = strspn(cursor, HEX_DIGITS) == 8 && scan_hex(&cursor, &low);
		part->address = part->has_address ? part->address << 32 | low : 0;
	}
}

static void parse_engine(const char *text, struct gpu_event *part)
{
	const char *name = text_after(text, "class=") ?: text_after(strstr(text, "page fault @"), ", ");
	uint64_t number;

	if (name)
		set_text(part->engine, "%.*s", (int)strspn(name, LOWER_CASE), name);
	else if (decimal_after(text, "EngineClass:", &number) && number <= UINT8_MAX)
		set_text(part->engine, "%s",
			 NAME_AMONG(number, "rcs", "vcs", "vecs", "bcs", "other", "ccs") ?: "");
}

static void parse_access(const char *text, struct gpu_event *part)
{
	const char *access = text_after(text, "Access type: ");
	uint64_t number;

	if (decimal_after(text, "FaultType:", &number) && number <= UINT8_MAX)
		set_text(part->fault_type, "%s",
			 NAME_AMONG(number, "NOT_VALID", "NOT_ALLOWED", "NOT_ALLOWED") ?: "");
	if (decimal_after(text, "AccessType:", &number) && number <= UINT8_MAX)
		set_text(part->access_type, "%s", NAME_AMONG(number, "READ", "WRITE", "ATOMIC") ?: "");
	else if (access)
		set_text(part->access_type, "%s",
			 starts_with(access, "Write")  ? "WRITE"
			 : starts_with(access, "Read") ? "READ"
						       : "");
	if (is_like(text, "*Address space*[ :]GGTT*", "*Address spaceGGTT*"))
		set_text(part->detail, INTEL_GLOBAL_TABLE);
	else if (is_like(text, "*Unsuccessful -ENOMEM*", "*Unsuccessful -12", "*(-ENOMEM)*Unsuccessful*"))
		set_text(part->detail, INTEL_NO_MEMORY);
}

/* "... in python3 [4242]", or "in no process [-1]". */
static bool parse_owner(const char *text, struct gpu_event *part)
{
	const char *name = text_after(text, " in "), *end = text_last(name, " ["),
		   *cursor = text_after(end, "[");
	uint64_t pid;

	if (!scan_decimal(&cursor, &pid) || *cursor != ']' || pid > INT32_MAX)
		return false;
	part->host_pid = pid;
	part->names_channel = true;
	text_clean(part->name, sizeof(part->name), name, end - name);
	return true;
}

static bool is_field(const char *text)
{
	return is_like(text, "Faulted Address: 0x*", "FaultType: *", "AccessType: *", "EngineClass: *",
		       "Addr: 0x*", "Address space*", "Access type: *");
}

/* The first line and the fields that are read, as they would be joined if the log had kept them apart. */
static void set_raw(const char *message, struct gpu_event *part)
{
	char line[sizeof(part->raw)];

	part->raw[0] = '\0';
	for (const char *at = message; *at; at += strspn(at, " \t\n")) {
		size_t length = strcspn(at, "\n"), kept = length;

		while (kept && at[kept - 1] == ' ')
			kept--;
		text_clean(line, sizeof(line), at, kept);
		if (at == message || is_field(line))
			add_text(part->raw, "%s%s", at == message ? "" : " ", line);
		at += length;
	}
}

enum gpu_part intel_line_parse(const char *message, struct gpu_event *part)
{
	const char *text = message;
	bool has_card = (scan_literal(&text, "xe ") || scan_literal(&text, "i915 ")) &&
			scan_pci(&text, true, part->pci) && scan_literal(&text, ":");

	if (!has_card && !is_field(message))
		return GPU_PART_NONE;
	part->source = GPU_INTEL;
	part->is_fragment = !has_card;
	set_raw(message, part);
	if (strstr(text, "Timedout job: "))
		return parse_owner(text, part) ? GPU_PART_MORE : GPU_PART_NONE;
	if (strstr(text, "page fault @"))
		(void)parse_owner(text, part);
	else if (has_card && !is_like(text, "*Faulted Address*", "*Unexpected fault*",
				      "*Fault response: Unsuccessful*", "*Engine memory [cC][aA][tT] error*"))
		/* Perhaps the start of a record whose fields are on the next lines. */
		return is_like(text, "*GT[0-9]:", "*]]", "*[[]drm]") ? GPU_PART_MORE : GPU_PART_NONE;
	parse_address_field(text, part);
	parse_engine(text, part);
	parse_access(text, part);
	return has_card || starts_with(text, "Faulted") ? GPU_PART_FIRST : GPU_PART_MORE;
}
