#include "tests/unit/unit.h"

#include "user/host/proc.h"
#include "user/model/event/identity.h"
#include "user/probes/decode.h"
#include "user/symbols/elf/lookup.h"

static void assert_made(char *made, const char *expected)
{
	assert_string_equal(made, expected);
	free(made);
}

TEST(cpp_and_both_kinds_of_rust_names_are_demangled)
{
	assert_made(demangle("_ZN6render5AtlasIfE4growEv"), "render::Atlas<float>::grow");
	assert_made(demangle("_ZN4leak5cache4fill17h0123456789abcdefE"), "leak::cache::fill");
	assert_made(demangle("_RNvNtCs1234_4leak5cache4fill"), "leak::cache::fill");
}

TEST(versions_and_clone_marks_are_dropped_but_go_names_are_not)
{
	assert_made(demangle("memcpy@@GLIBC_2.14"), "memcpy");
	assert_made(demangle("gc_remap.cold"), "gc_remap");
	assert_made(demangle("fill.constprop.0"), "fill");
	assert_made(demangle("main.coldStart"), "main.coldStart");
	assert_made(demangle("evil\033[2J"), "evil\\x1b[2J");
}

TEST(paths_are_put_back_in_order)
{
	assert_made(join_path(&(struct wire_path){.length = 13, .complete = true, .names = "libc\0lib\0usr"}),
		    "/usr/lib/libc");
	assert_made(join_path(&(struct wire_path){.length = 5, .names = "libc"}), ".../libc");
	assert_made(join_path(&(struct wire_path){.complete = true}), "/");
}

TEST(a_maps_line_gives_its_file_whatever_the_name)
{
	char line[] = "7f00-8f00 r-xp 00002000 fe:01 1234      /opt/my app/lib (1).so (deleted)\n";
	char anonymous[] = "1000-2000 rw-p 00000000 00:00 0 \n", cut[] = "1000-2000 r";
	struct proc_mapping mapping;

	assert_true(proc_parse_mapping(line, &mapping));
	assert_string_equal(mapping.path, "/opt/my app/lib (1).so");
	assert_int_equal(mapping.listed.flags, VM_READ | VM_EXEC | REGION_FILE);
	assert_int_equal(mapping.file_offset, 0x2000);
	assert_int_equal(mapping.id.device, 0xfe << 20 | 1);
	assert_true(proc_parse_mapping(anonymous, &mapping) && !mapping.path[0]);
	assert_false(proc_parse_mapping(cut, &mapping));
}

TEST(a_stat_file_gives_its_fields_whatever_the_name)
{
	struct proc_stat fields;

	assert_true(proc_parse_stat("7 (a) R 1) D 4 5 6 7 -1 9 10 11 12 13 14 15 16", &fields));
	assert_true(fields.state == 'D' && fields.minor_faults == 10 && fields.major_faults == 12 &&
		    fields.kernel_ticks == 15);
	assert_false(proc_parse_stat("7 (a) D 4 5 6", &fields));
}

RUN_TESTS(CASE(cpp_and_both_kinds_of_rust_names_are_demangled),
	  CASE(versions_and_clone_marks_are_dropped_but_go_names_are_not), CASE(paths_are_put_back_in_order),
	  CASE(a_maps_line_gives_its_file_whatever_the_name),
	  CASE(a_stat_file_gives_its_fields_whatever_the_name))
