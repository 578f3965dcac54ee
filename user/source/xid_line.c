#include "user/source/xid_line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "user/base/text.h"

#define XID_PREFIX "NVRM: Xid ("
#define NAME_MAX_BYTES 15

/* Steps over `literal` if it comes next. */
static bool skip(const char **cursor, const char *literal)
{
	if (!starts_with(*cursor, literal))
		return false;
	*cursor += strlen(literal);
	return true;
}

static const char *after(const char *text, const char *marker)
{
	const char *found = text ? strstr(text, marker) : NULL;

	return found ? found + strlen(marker) : NULL;
}

static void copy_word(char *out, size_t size, const char *word)
{
	if (word)
		text_clean(out, size, word, strcspn(word, " ,."));
}

/* "... MMU Fault: ENGINE GRAPHICS GPCCLIENT_T1_3 faulted @ 0x17_00592000. Fault is of type FAULT_PDE
 * ACCESS_TYPE_READ" */
static void parse_mmu_fault(const char *text, struct xid_event *event)
{
	const char *fault = event->xid == 31 ? strstr(text, "MMU Fault: ") : NULL;
	const char *address = after(fault, "faulted @ 0x");

	if (!fault)
		return;
	copy_word(event->engine, sizeof(event->engine), after(fault, "ENGINE "));
	copy_word(event->fault_type, sizeof(event->fault_type), after(fault, "is of type "));
	copy_word(event->access_type, sizeof(event->access_type), strstr(fault, "ACCESS_TYPE_"));
	if (!address || !isxdigit((unsigned char)*address))
		return;

	char *low;
	uint64_t high = strtoull(address, &low, 16);

	/* A line that was cut inside the low half would give another address. */
	event->has_address = *low == '_' && strspn(low + 1, "0123456789abcdefABCDEF") == 8;
	if (event->has_address)
		event->address = high << 32 | strtoull(low + 1, NULL, 16);
}

/* The name is a thread's own choice and is not quoted. It ends at the last ", " that leaves it short enough.
 */
static const char *parse_name(const char *name, struct xid_event *event)
{
	const char *end = strstr(name, ", ");

	if (!end)
		return name;
	for (const char *comma = end; comma && comma - name <= NAME_MAX_BYTES;
	     comma = strstr(comma + 1, ", "))
		if (starts_with(comma, ", Ch ") || starts_with(comma, ", channel "))
			end = comma;
	if (!starts_with(name, "<unknown>"))
		text_clean(event->name, sizeof(event->name), name, end - name);
	return end + strlen(", ");
}

static const char *parse_owner(const char *text, struct xid_event *event)
{
	if (!skip(&text, "pid="))
		return text;
	if (isdigit((unsigned char)*text))
		event->host_pid = strtoul(text, NULL, 10);
	text += strcspn(text, ",");
	text += strspn(text, ", ");
	return skip(&text, "name=") ? parse_name(text, event) : text;
}

bool xid_parse_line(const char *line, struct xid_event *event)
{
	/* Not anchored: the driver can add to a line that was left unfinished. */
	const char *start = strstr(line, XID_PREFIX), *cursor = after(start, XID_PREFIX);
	const char *number = after(cursor, "): ");
	char *end;

	if (!number || !isdigit((unsigned char)*number))
		return false;
	*event = (struct xid_event){.xid = strtoul(number, &end, 10)};
	(void)skip(&cursor, "PCI:");

	size_t pci_length = strspn(cursor, "0123456789abcdefABCDEF:");

	if (*end != ',' || pci_length < strlen("0000:00:00") || pci_length >= sizeof(event->pci))
		return false;
	memcpy(event->pci, cursor, pci_length);
	text_clean(event->raw, sizeof(event->raw), start, sizeof(event->raw));
	parse_mmu_fault(parse_owner(end + strspn(end, ", "), event), event);
	return true;
}

void xid_from_wire(const struct wire_xid *record, struct xid_event *event)
{
	*event = (struct xid_event){.time_ns = record->header.time_ns, .xid = record->xid};
	set_text(event->pci, "%04x:%02x:%02x", record->domain, record->bus, record->slot);
	text_clean(event->raw, sizeof(event->raw), record->text, sizeof(record->text));
	parse_mmu_fault(event->raw, event);
}
