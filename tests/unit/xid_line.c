#include "tests/unit/unit.h"

#include <json-c/json.h>

#include "user/diagnose/gpu.h"
#include "user/source/xid_line.h"

/* Public logs with model-labelled answers, kept outside the project. */
#define CORPUS "../shared/cases/kernel-lines.jsonl"

#define MMU_FAULT(address, type)                                                                             \
	"channel 0x00000004, intr 00000000. MMU Fault: ENGINE GRAPHICS GPC1 GPCCLIENT_T1_2 faulted "         \
	"@ " address ". Fault is of type " type
#define PREFIX "NVRM: Xid (PCI:0000:65:00): "

static enum cause cause_of(const char *line)
{
	struct xid_event event;
	struct finding finding = {0};

	assert_true(xid_parse_line(line, &event));
	diagnose_xid(&event, &finding);
	assert_true(finding_is_possible(finding.kind, finding.cause, finding.severity));
	return finding.cause;
}

TEST(a_name_may_hold_commas_and_spaces)
{
	struct xid_event event;

	assert_true(xid_parse_line(PREFIX "31, pid=77, name=a, b, " MMU_FAULT(
					   "0x7f00_00001000", "FAULT_PTE ACCESS_TYPE_VIRT_READ"),
				   &event));
	assert_string_equal(event.name, "a, b");
	assert_int_equal(event.host_pid, 77);
	assert_int_equal(event.address, 0x7f0000001000);
}

TEST(a_line_cut_anywhere_never_gives_a_wrong_address)
{
	const char *whole = PREFIX
		"31, pid=77, name=app, " MMU_FAULT("0x7f00_12345000", "FAULT_PTE ACCESS_TYPE_VIRT_READ");

	for (size_t length = 0; length <= strlen(whole); length++) {
		char *cut = strndup(whole, length);
		struct xid_event event;

		if (xid_parse_line(cut, &event))
			assert_true(event.xid == 31 &&
				    (!event.has_address || event.address == 0x7f0012345000));
		free(cut);
	}
}

TEST(xids_are_classed)
{
	assert_int_equal(
		cause_of(PREFIX "31, " MMU_FAULT("0x0_00001000", "FAULT_PDE ACCESS_TYPE_VIRT_WRITE")),
		CAUSE_NULL_POINTER);
	assert_int_equal(
		cause_of(PREFIX "31, " MMU_FAULT("0x0_00001000", "FAULT_PDE ACCESS_TYPE_PHYS_WRITE")),
		CAUSE_UNKNOWN);
	assert_int_equal(cause_of(PREFIX "31, " MMU_FAULT("0x7_00000000",
							  "FAULT_RO_VIOLATION ACCESS_TYPE_VIRT_WRITE")),
			 CAUSE_PROTECTION);
	assert_int_equal(cause_of(PREFIX "79, GPU has fallen off the bus."), CAUSE_HARDWARE);
	assert_int_equal(cause_of(PREFIX "45, pid=1, name=a, channel 0x00000004"), CAUSE_FOLLOW_ON);
	assert_int_equal(cause_of(PREFIX "4000, new"), CAUSE_UNKNOWN);
}

static void assert_field(json_object *expected, const char *key, const char *actual)
{
	json_object *value = json_object_object_get(expected, key);

	assert_string_equal(value ? json_object_get_string(value) : "", actual);
}

static void check_public_line(const char *text, json_object *expected)
{
	struct xid_event event;
	const char *start = strstr(text, "NVRM: Xid");
	char *line = strndup(start, strcspn(start, "\n"));

	assert_true(xid_parse_line(line, &event));
	assert_int_equal(event.xid, json_object_get_int(json_object_object_get(expected, "xid")));
	assert_int_equal(event.host_pid, json_object_get_int(json_object_object_get(expected, "pid")));
	assert_field(expected, "pci", event.pci);
	assert_field(expected, "comm", event.name);
	assert_field(expected, "address", event.has_address ? ADDRESS(event.address) : "");
	assert_field(expected, "engine", event.engine);
	assert_field(expected, "fault_type", event.fault_type);
	assert_field(expected, "access_type", event.access_type);
	free(line);
}

TEST(public_xid_lines_give_their_answers)
{
	FILE *corpus = fopen(CORPUS, "r");
	char line[65536];
	int checked = 0;

	if (!corpus) {
		print_message("# skipped because " CORPUS " is not there\n");
		skip();
	}
	while (fgets(line, sizeof(line), corpus)) {
		json_object *entry = json_tokener_parse(line),
			    *expected = json_object_object_get(entry, "expect");

		/* A line without its PCI address was edited by hand, and never comes from a live kernel. */
		if (strcmp(json_object_get_string(json_object_object_get(entry, "kind")), "xid") == 0 &&
		    json_object_object_get(expected, "pci")) {
			check_public_line(json_object_get_string(json_object_object_get(entry, "text")),
					  expected);
			checked++;
		}
		json_object_put(entry);
	}
	assert_int_equal(fclose(corpus), 0);
	assert_true(checked > 30);
}

RUN_TESTS(CASE(a_name_may_hold_commas_and_spaces), CASE(a_line_cut_anywhere_never_gives_a_wrong_address),
	  CASE(xids_are_classed), CASE(public_xid_lines_give_their_answers))
