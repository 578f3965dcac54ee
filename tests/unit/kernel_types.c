#include "user/probes/kernel_types.h"

#include <sys/mman.h>

#include "tests/unit/unit.h"
#include "user/base/text.h"

static const struct btf_type *member_type(const struct btf *types, const struct btf_type *owner, int index)
{
	return btf__type_by_id(types, btf_members(owner)[index].type);
}

static void keeps_what_the_probes_name_with_its_layout(void **state)
{
	auto_btf struct btf *kernel = btf__new_empty(), *probes = btf__new_empty();
	auto_close int fd = memfd_create("types", 0);
	int number = btf__add_int(kernel, "long", 8, 0), unused = btf__add_struct(kernel, "mm", 0);
	int pointer = btf__add_ptr(kernel, unused), inner = btf__add_struct(kernel, "counter", 8);
	char path[40];

	assert_int_equal(btf__add_field(kernel, "count", number, 0, 0), 0);

	int array = btf__add_array(kernel, number, btf__add_typedef(kernel, "counter_t", inner), 4);

	assert_true(btf__add_struct(kernel, "mm_struct", 48) > 0);
	assert_int_equal(btf__add_field(kernel, "other", pointer, 0, 0), 0);
	assert_int_equal(btf__add_field(kernel, "rss", array, 128, 0), 0);
	assert_true(btf__add_struct(kernel, "mm_struct_more", 0) > 0);
	assert_true(btf__add_struct(probes, "mm_struct___old", 0) > 0);
	assert_true(btf__add_struct(probes, "absent", 0) > 0);
	assert_int_equal(kernel_types_write_needed(kernel, probes, fd), 0);
	set_text(path, "/proc/self/fd/%d", fd);

	auto_btf struct btf *kept = btf__parse_raw(path);
	const struct btf_type *mm = btf__type_by_id(kept, btf__find_by_name(kept, "mm_struct"));

	assert_false(kernel_has_struct(kept, "mm") || kernel_has_struct(kept, "mm_struct_more"));
	assert_int_equal(btf_member_bit_offset(mm, 1), 128);
	assert_int_equal(btf__resolve_size(kept, btf_members(mm)[1].type), 32);
	assert_true(btf_is_ptr(member_type(kept, mm, 0)));
	assert_int_equal(btf__resolve_type(kept, btf_array(member_type(kept, mm, 1))->type),
			 btf__find_by_name(kept, "counter"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_what_the_probes_name_with_its_layout)};

	return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);
}
