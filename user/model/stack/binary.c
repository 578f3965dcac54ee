#include "user/model/stack/binary.h"

#include "user/model/stack/known_files.h"

struct binary *binary_intern(struct binaries *table, const struct binary_id *id, const char *path)
{
	struct binary *binary;

	HASH_FIND(hh, table->mapped, id, sizeof(*id), binary);
	if (binary)
		return binary_ref(binary);
	binary = must_calloc(1, sizeof(*binary));
	binary->id = *id;
	binary->path = must_strdup(path);
	binary->is_internal = is_system_file(path) || is_runtime_file(path);
	binary->fd = -1;
	binary->references = 1;
	binary->table = table;
	return binary;
}

struct binary *binary_ref(struct binary *binary)
{
	if (binary)
		binary->references++;
	return binary;
}

void binary_unref(struct binary *binary)
{
	if (!binary || --binary->references)
		return;
	binary->table->close(binary);
	free(binary->path);
	free(binary->device_path);
	free(binary);
}

void binary_add_user(struct binary *binary, uint32_t user)
{
	if (!binary->has_users || !user)
		binary->blamed_user = user;
	binary->has_users = true;
	if (user && user != binary->reader)
		binary->reader = binary->reader ? ANY_USER : user;
}

void binary_map(struct binary *binary)
{
	binary_ref(binary);
	if (!binary->mapped++)
		HASH_ADD(hh, binary->table->mapped, id, sizeof(binary->id), binary);
}

void binary_unmap(struct binary *binary)
{
	/* Once it is closed its inode number can be reused, so it must not be found again. */
	if (!--binary->mapped) {
		HASH_DEL(binary->table->mapped, binary);
		binary->table->close(binary);
	}
	binary_unref(binary);
}
