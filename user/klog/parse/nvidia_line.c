/* NVIDIA's "NVRM:" and NVSwitch's "SXid" lines, in the wordings of drivers 418 to 595. */

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/gpu_line.h"

#define NAME_MAX_BYTES 15

/* "MMU Fault: ENGINE GRAPHICS GPCCLIENT_T1_3 faulted @ 0x17_00592000. Fault is of type FAULT_PDE
 * ACCESS_TYPE_READ" */
static void parse_mmu_fault(const char *text, struct gpu_event *event)
{
	const char *fault = strstr(text, "MMU Fault: "), *cursor = text_after(fault, "faulted @ 0x");
	uint64_t high, low;

	if (!fault)
		return;
	copy_until(event->engine, sizeof(event->engine), text_after(fault, "ENGINE "), " ,.");
	copy_until(event->fault_type, sizeof(event->fault_type), text_after(fault, "is of type "), " ,.");
	copy_until(event->access_type, sizeof(event->access_type), strstr(fault, "ACCESS_TYPE_"), " ,.\"'`");
	/* A line that was cut inside the low half would give another address. */
	event->has_address = scan_hex(&cursor, &high) && scan_literal(&cursor, "_") &&
			     strspn(cursor, HEX_DIGITS) == 8 && scan_hex(&cursor, &low);
	if (event->has_address)
		event->address = high << 32 | low;
}

static void parse_text(const char *text, struct gpu_event *event)
{
	uint64_t previous;

	/* "CE User Channel" is a unit of the card. */
	event->names_channel = starts_with(text, "Ch ") || strcasestr(text, "ChID") ||
			       (strcasestr(text, "channel") && !strstr(text, "User Channel"));
	if (strstr(text, " Nonfatal "))
		event->grade = GPU_NONFATAL;
	if (decimal_after(text, "caused by previous Xid", &previous))
		event->previous_xid = previous;
	if (event->xid == XID_MMU_FAULT)
		parse_mmu_fault(text, event);
	else if (event->xid == XID_EXCEPTION)
		copy_until(event->detail, sizeof(event->detail),
			   text_after(strstr(text, "Warp Exception"), "): "), "\"");
	else if (event->xid == XID_RECOVERY_ACTION)
		copy_until(event->detail, sizeof(event->detail), text_after(strstr(text, " to 0x"), "("),
			   ")");
}

/* The name is a thread's own choice and is not quoted. It ends at the last ", " that leaves it short enough.
 */
static const char *parse_name(const char *name, struct gpu_event *event)
{
	const char *end = strstr(name, ", ");

	if (!end)
		return name;
	for (const char *comma = end; comma && comma - name <= NAME_MAX_BYTES;
	     comma = strstr(comma + 1, ", "))
		if (starts_with(comma, ", Ch ") || starts_with(comma, ", channel ") ||
		    starts_with(comma, ", Graphics "))
			end = comma;
	if (!starts_with(name, "<unknown>"))
		text_clean(event->name, sizeof(event->name), name, end - name);
	return end + strlen(", ");
}

static const char *parse_owner(const char *text, struct gpu_event *event)
{
	uint64_t pid;

	if (!scan_literal(&text, "pid="))
		return text;
	/* Without the comma, the line may have been cut inside the number. */
	if (scan_decimal(&text, &pid) && *text == ',' && pid <= INT32_MAX)
		event->host_pid = pid;
	text += strcspn(text, ",");
	text += strspn(text, ", ");
	return scan_literal(&text, "name=") ? parse_name(text, event) : text;
}

/* "(PCI:0000:01:00 GPU-I:05): 94, ". People who post a log often blank the address. */
static const char *parse_number_of(const char *cursor, struct gpu_event *event)
{
	uint64_t number;

	if (!scan_literal(&cursor, "("))
		return NULL;
	(void)scan_literal(&cursor, "PCI:");
	(void)scan_pci(&cursor, event->source == GPU_SXID, event->pci);
	cursor += strcspn(cursor, ")");
	if (!scan_literal(&cursor, "): ") || !scan_decimal(&cursor, &number) || *cursor != ',' ||
	    number > INT32_MAX)
		return NULL;
	event->xid = number;
	return cursor + strspn(cursor, ", ");
}

enum gpu_part xid_part_of(const struct gpu_event *event)
{
	if (!gpu_event_takes_lines(event))
		return GPU_PART_FIRST;
	return event->names_channel ? GPU_PART_LAST : GPU_PART_MORE;
}

static enum gpu_part parse_xid(const char *cursor, struct gpu_event *event)
{
	event->source = GPU_XID;
	cursor = parse_number_of(cursor, event);
	if (!cursor)
		return GPU_PART_NONE;
	parse_text(parse_owner(cursor, event), event);
	return xid_part_of(event);
}

enum gpu_part nvidia_line_parse(const char *message, struct gpu_event *part)
{
	const char *cursor = message + strlen("NVRM: ");

	if (scan_literal(&cursor, "Xid "))
		return parse_xid(cursor, part);
	part->source = GPU_OFF_THE_BUS;
	if (starts_with(cursor, "fallen off the bus"))
		return GPU_PART_LAST;

	/* At start-up it takes three lines to say so, of which only the first has the address. */
	bool at_start_up = scan_literal(&cursor, "The NVIDIA ");

	(void)(scan_literal(&cursor, "GPU at ") || scan_literal(&cursor, "GPU "));
	(void)scan_literal(&cursor, "PCI:");
	if (!scan_pci(&cursor, false, part->pci))
		return GPU_PART_NONE;
	if (strstr(cursor, "fallen off the bus"))
		return GPU_PART_LAST;
	if (at_start_up)
		return GPU_PART_FIRST;
	if (!scan_literal(&cursor, ": ") || !starts_with(cursor, "GPU-"))
		return GPU_PART_NONE;

	size_t length = strlen("GPU-") + strspn(cursor + strlen("GPU-"), HEX_DIGITS "-");

	text_clean(part->detail, sizeof(part->detail), cursor, length);
	return length == strlen("GPU-00000000-0000-0000-0000-000000000000") ? GPU_PART_NAME : GPU_PART_NONE;
}

enum gpu_part nvswitch_line_parse(const char *message, struct gpu_event *part)
{
	part->source = GPU_SXID;

	const char *text = parse_number_of(message + strlen("SXid "), part);

	if (!text)
		return GPU_PART_NONE;
	if (starts_with(text, "Severity ") || starts_with(text, "Data {")) {
		part->is_fragment = true;
		part->reports = 0;
		part->grade = starts_with(text, "Severity 0 ") ? GPU_NONFATAL : GPU_UNGRADED;
		return GPU_PART_MORE;
	}
	if (scan_literal(&text, "Non-fatal, ") || scan_literal(&text, "Correctable, "))
		part->grade = GPU_NONFATAL;
	else if (scan_literal(&text, "Fatal, "))
		part->grade = GPU_FATAL;
	copy_until(part->detail, sizeof(part->detail), text, "\"");
	return GPU_PART_FIRST;
}

void xid_parse(const struct xid_event *xid, struct gpu_event *event)
{
	*event = (struct gpu_event){
		.place.time_ns = xid->header.time_ns, .source = GPU_XID, .xid = xid->xid, .reports = 1};
	set_text(event->pci, "%s", xid->pci);
	set_text(event->raw, "%s", xid->text);
	parse_text(event->raw, event);
}
