#include "user/model/stack/routine.h"

#define BYTES_OF_ONE_PROCESS (16 * MIB)
#define BYTES_OF_ALL (64 * MIB)

static size_t all_bytes;

static size_t cost(const struct routine *routine)
{
	size_t bytes = sizeof(*routine);

	for (size_t i = 0; i < ROUTINE_PARTS; i++)
		bytes += routine->parts[i].size;
	return bytes;
}

static bool take_room(struct routines *routines, size_t bytes)
{
	if (routines->bytes + bytes > BYTES_OF_ONE_PROCESS || all_bytes + bytes > BYTES_OF_ALL)
		return false;
	routines->bytes += bytes;
	all_bytes += bytes;
	return true;
}

void routines_add(struct routines *routines, const struct part_figures *piece, const void *bytes,
		  uint64_t time_ns)
{
	uint64_t key = piece->routine;
	struct routine *routine;

	if (piece->part >= ROUTINE_PARTS || piece->part_size > MOST_PART_BYTES)
		return;
	HASH_FIND(hh, routines->table, &key, sizeof(key), routine);
	if (!routine) {
		if (!take_room(routines, sizeof(*routine)))
			return;
		routine = must_calloc(1, sizeof(*routine));
		routine->key = key;
		routine->references = 1;
		HASH_ADD(hh, routines->table, key, sizeof(key), routine);
	}
	routine->sent_ns = time_ns;

	__auto_type part = &routine->parts[piece->part];

	if (!part->bytes && take_room(routines, piece->part_size)) {
		part->bytes = must_calloc(piece->part_size + 1, 1);
		part->size = piece->part_size;
		part->trait = piece->trait;
	}
	/* Two threads can send the same part side by side. */
	if (!part->bytes || part->size != piece->part_size || piece->offset != part->received ||
	    piece->size > part->size - part->received)
		return;
	memcpy(part->bytes + part->received, bytes, piece->size);
	part->received += piece->size;
}

struct routine *routines_find(const struct routines *routines, uint64_t key)
{
	struct routine *routine;

	HASH_FIND(hh, routines->table, &key, sizeof(key), routine);
	return routine_ref(routine);
}

static void drop(struct routines *routines, struct routine *routine)
{
	routines->bytes -= cost(routine);
	/* NOLINTNEXTLINE(clang-analyzer-*): it lets the first entry have one before it */
	HASH_DEL(routines->table, routine);
	routine_unref(routine);
}

void routines_trim(struct routines *routines, uint64_t now_ns)
{
	struct routine *routine, *next;

	HASH_ITER(hh, routines->table, routine, next) {
		if (routine->references == 1 && routine->sent_ns + 2 * ROUTINE_LIFETIME_NS < now_ns)
			drop(routines, routine);
	}
}

void routines_release(struct routines *routines)
{
	struct routine *routine, *next;

	HASH_ITER(hh, routines->table, routine, next)
		drop(routines, routine);
}

struct routine_part routine_part(const struct routine *routine, size_t index)
{
	if (!routine || routine->parts[index].received != routine->parts[index].size)
		return (struct routine_part){0};
	return (struct routine_part){routine->parts[index].bytes, routine->parts[index].size,
				     routine->parts[index].trait};
}

struct routine *routine_ref(struct routine *routine)
{
	if (routine)
		routine->references++;
	return routine;
}

void routine_unref(struct routine *routine)
{
	if (!routine || --routine->references)
		return;
	all_bytes -= cost(routine);
	for (size_t i = 0; i < ROUTINE_PARTS; i++)
		free(routine->parts[i].bytes);
	for (size_t i = 0; i < routine->named_count; i++) {
		free(routine->named[i].function);
		free(routine->named[i].file);
	}
	free(routine->named);
	free(routine);
}

const char *runtime_name(unsigned runtime)
{
	return NAME_AMONG(runtime, NULL, "python", "jvm", "v8", "go");
}
