#include "user/symbols/elf/known_names.h"

#include "user/base/text.h"
#include "user/base/units.h"

#define KNOWN_ADDRESSES_CAP 16384

static struct known_address *table;

/* An inode can be used again, so a file without a build id is itself only while it stays open. */
static struct known_key key_of(const struct elf_file *file, uint64_t offset)
{
	uint64_t content = file->outline.build_id_size ? 0 : file->serial;

	for (size_t i = 0; i < file->outline.build_id_size && i < MAX_BUILD_ID_BYTES; i++)
		content = hash_mix(content, file->outline.build_id[i] + 1);
	return (struct known_key){file->binary->id, content, file->user, offset};
}

const struct known_address *known_names_find(const struct elf_file *file, uint64_t offset)
{
	struct known_key key = key_of(file, offset);
	struct known_address *known;

	HASH_FIND(hh, table, &key, sizeof(key), known);
	return known;
}

static char *copy_name(const char *text)
{
	return text[0] ? text_clean_copy(text) : NULL;
}

const struct known_address *known_names_add(const struct elf_file *file, const struct lookup *lookup)
{
	struct known_address *known = must_calloc(1, sizeof(*known));

	if (HASH_COUNT(table) >= KNOWN_ADDRESSES_CAP)
		known_names_forget();
	known->key = key_of(file, lookup->offset);
	known->count = smaller(lookup->count, (size_t)MAX_INLINE_DEPTH);
	known->names = must_calloc(known->count, sizeof(*known->names));
	for (size_t i = 0; i < known->count; i++)
		known->names[i] = (struct frame_name){
			.function = copy_name(lookup->names[i].function),
			.file = copy_name(lookup->names[i].file),
			.line = lookup->names[i].line,
			.inlined = i + 1 < known->count,
		};
	HASH_ADD(hh, table, key, sizeof(known->key), known);
	return known;
}

void known_names_forget(void)
{
	for (struct known_address *known = table; known; known = known->hh.next)
		frame_names_free(known->names, known->count);
	HASH_FREE_ALL(table);
}
