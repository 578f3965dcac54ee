#include "tests/replay/wire_json.h"

#include <bpf/btf.h>
#include <ctype.h>
#include <err.h>
#include <string.h>

#include "user/base/text.h"
#include "user/base/units.h"

static const struct btf *types(void)
{
	static struct btf *parsed;

	parsed = parsed ?: btf__parse(WIRE_TYPES, NULL);
	if (!parsed)
		err(1, "cannot read %s", WIRE_TYPES);
	return parsed;
}

static const struct btf_type *resolved(uint32_t id)
{
	return btf__type_by_id(types(), btf__resolve_type(types(), id));
}

static const struct btf_type *named(const char *name, uint32_t kind)
{
	int id = btf__find_by_name_kind(types(), name, kind);

	if (id < 0)
		errx(1, "tests/replay/types.bpf.c lacks %s", name);
	return resolved(id);
}

static const char *name_at(uint32_t offset)
{
	return btf__name_by_offset(types(), offset);
}

static bool is_text(const struct btf_type *type)
{
	return btf_is_array(type) && strcmp(name_at(resolved(btf_array(type)->type)->name_off), "char") == 0;
}

/* The members of a struct that has no name are its owner's. */
static void add_member(json_object *whole, const char *name, json_object *part)
{
	if (name[0]) {
		json_object_object_add(whole, name, part);
		return;
	}
	json_object_object_foreach(part, key, value)
		json_object_object_add(whole, key, json_object_get(value));
	json_object_put(part);
}

/* Returns NULL for a value that is all zero. */
static json_object *encode(const struct btf_type *type, const char *data)
{
	uint64_t number = 0;
	bool any = false;

	if (is_text(type))
		return *data ? json_object_new_string_len(data, strnlen(data, btf_array(type)->nelems))
			     : NULL;
	if (!btf_is_array(type) && !btf_is_struct(type)) {
		memcpy(&number, data, type->size);
		return number ? json_object_new_uint64(number) : NULL;
	}

	json_object *whole = btf_is_array(type) ? json_object_new_array() : json_object_new_object();

	for (uint32_t i = 0; btf_is_array(type) && i < btf_array(type)->nelems; i++) {
		uint32_t element = btf_array(type)->type;
		json_object *part = encode(resolved(element), data + i * btf__resolve_size(types(), element));

		any |= part && json_object_array_put_idx(whole, i, part) == 0;
	}
	for (int i = 0; btf_is_struct(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const struct wire_path *path = (const void *)data;
		/* A path has a NUL after each name, and past its length whatever the ring held. */
		json_object *part =
			strcmp(name_at(type->name_off), "wire_path") == 0 && is_text(resolved(member->type))
				? json_object_new_string_len(path->names,
							     smaller(path->length, sizeof(path->names)))
				: encode(resolved(member->type), data + member->offset / 8);

		any |= part != NULL;
		if (part)
			add_member(whole, name_at(member->name_off), part);
	}
	if (!any)
		json_object_put(whole);
	return any ? whole : NULL;
}

static void decode(const struct btf_type *type, json_object *value, char *data);

/* Returns how many of the object's members it has taken. */
static int decode_members(const struct btf_type *type, json_object *object, char *data)
{
	int taken = 0;

	for (const struct btf_member *member = btf_members(type); member < btf_members(type) + btf_vlen(type);
	     member++) {
		json_object *part = json_object_object_get(object, name_at(member->name_off));

		taken += member->name_off
				 ? part != NULL
				 : decode_members(resolved(member->type), object, data + member->offset / 8);
		decode(resolved(member->type), part, data + member->offset / 8);
	}
	return taken;
}

static void decode(const struct btf_type *type, json_object *value, char *data)
{
	if (!value)
		return;
	if (is_text(type)) {
		memcpy(data, json_object_get_string(value),
		       smaller(json_object_get_string_len(value), btf_array(type)->nelems));
	} else if (btf_is_array(type)) {
		uint32_t element = btf_array(type)->type;

		for (uint32_t i = 0; i < btf_array(type)->nelems; i++)
			decode(resolved(element), json_object_array_get_idx(value, i),
			       data + i * btf__resolve_size(types(), element));
	} else if (btf_is_struct(type)) {
		if (decode_members(type, value, data) != json_object_object_length(value))
			errx(1, "%s has lost a field of %s; rename it in the tapes, or record them again",
			     name_at(type->name_off), json_object_to_json_string(value));
	} else {
		memcpy(data, &(uint64_t){json_object_get_uint64(value)}, type->size);
	}
}

json_object *struct_to_json(const char *type, const void *data)
{
	return encode(named(type, BTF_KIND_STRUCT), data) ?: json_object_new_object();
}

void struct_from_json(const char *type, json_object *object, void *data)
{
	decode(named(type, BTF_KIND_STRUCT), object, data);
}

const char *record_type(unsigned kind)
{
	static char names[WIRE_KINDS][40];

	if (names[kind][0])
		return names[kind];
	set_text(names[kind], "%s", name_at(btf_enum(named("wire_kind", BTF_KIND_ENUM))[kind].name_off));
	for (char *letter = names[kind]; *letter; letter++)
		*letter = (char)tolower(*letter);
	return names[kind];
}
