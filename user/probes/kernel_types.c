/*
 * libbpf searches all 130,000 of the kernel's types for each one that the probes use, and for one that is
 * absent every module too. That would be a third of the start-up, so it is given only those that can match.
 */
#include "user/probes/kernel_types.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "user/base/memory.h"

struct subset {
	const struct btf *kernel;
	struct btf *types;
	uint32_t *copy_of; /* by the kernel's id; 0 until it is copied */
	int error;
};

void kernel_types_free(struct btf **types)
{
	btf__free(*types);
}

bool kernel_has_struct(const struct btf *kernel, const char *name)
{
	return btf__find_by_name_kind(kernel, name, BTF_KIND_STRUCT) > 0;
}

/* NULL for a type that CO-RE does not look for by name. */
static const char *name_of(const struct btf *types, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(types, id);
	bool sought = btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type);

	return sought && type->name_off ? btf__name_by_offset(types, type->name_off) : NULL;
}

/* A "___suffix" is no part of a name. */
static int compare_names(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	while (*a && *a == *b && (*a != '_' || strncmp(a, "___", 3) != 0))
		a++, b++;
	return (strncmp(a, "___", 3) == 0 ? 0 : *a) - (strncmp(b, "___", 3) == 0 ? 0 : *b);
}

/* Each addition can move the earlier ones, so this is asked again after it. */
static struct btf_type *copied(const struct subset *subset, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(subset->types, id);
}

/* With all that it holds by value. To CO-RE every pointer is alike, so each becomes a pointer to void. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the kernel nests its structures */
static uint32_t copy_type(struct subset *subset, uint32_t id)
{
	if (!id || subset->copy_of[id])
		return subset->copy_of[id];

	const struct btf_type *type = btf__type_by_id(subset->kernel, id);
	int copy = btf__add_type(subset->types, subset->kernel, type);
	uint32_t part;

	if (copy < 0) {
		subset->error = copy;
		return 0;
	}
	subset->copy_of[id] = copy;
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			part = copy_type(subset, btf_members(type)[i].type);
			btf_members(copied(subset, copy))[i].type = part;
		}
	} else if (btf_is_array(type)) {
		part = copy_type(subset, btf_array(type)->type);
		btf_array(copied(subset, copy))->type = part;
		part = copy_type(subset, btf_array(type)->index_type);
		btf_array(copied(subset, copy))->index_type = part;
	} else if (btf_is_ptr(type) || btf_is_typedef(type) || btf_is_mod(type)) {
		part = btf_is_ptr(type) ? 0 : copy_type(subset, type->type);
		copied(subset, copy)->type = part;
	}
	return copy;
}

int kernel_types_write_needed(const struct btf *kernel, const struct btf *probes, int fd)
{
	auto_free const char **names = must_calloc(btf__type_cnt(probes), sizeof(*names));
	auto_free uint32_t *copy_of = must_calloc(btf__type_cnt(kernel), sizeof(*copy_of));
	auto_btf struct btf *types = btf__new_empty();
	struct subset subset = {kernel, types, copy_of, types ? 0 : -ENOMEM};
	uint32_t count = 0, size = 0;

	for (uint32_t id = 1; id < btf__type_cnt(probes); id++) {
		names[count] = name_of(probes, id);
		count += names[count] != NULL;
	}
	qsort(names, count, sizeof(*names), compare_names);
	for (uint32_t id = 1; id < btf__type_cnt(kernel) && !subset.error; id++) {
		const char *name = name_of(kernel, id);

		if (name && bsearch(&name, names, count, sizeof(*names), compare_names))
			(void)copy_type(&subset, id);
	}
	if (subset.error)
		return subset.error;

	const void *bytes = btf__raw_data(types, &size);

	return bytes && write(fd, bytes, size) == (ssize_t)size ? 0 : -ENOMEM;
}
