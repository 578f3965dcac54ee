/*
 * An executable file that some traced process has mapped, shared by all that map it.
 *
 * Its file is held open only while it is mapped somewhere, so memtrace never keeps a filesystem
 * busy that the traced programs have let go. Frames may refer to it for longer.
 */
#pragma once

#include "user/base/containers.h"

/* A uid that owns nothing, and so may read only what everyone may. */
#define ANY_USER UINT32_MAX

struct binary_id {
	uint64_t device; /* the kernel's encoding: major << 20 | minor */
	uint64_t inode;
	uint64_t size; /* 0 when it came from /proc, which does not say */
};

struct binary {
	struct binary_id id;
	char *path; /* as the process sees it; untrusted bytes */
	char *device_path; /* from the root of its filesystem, or NULL */
	const void *image; /* the vDSO, which has no file */
	size_t image_size;
	int fd; /* O_PATH, or -1 */
	uint32_t proc_id; /* of the latest process to map it, whose root may hold its debug file */
	uint32_t blamed_user; /* answers for the time that it takes to read; root, once root has mapped it */
	uint32_t reader; /* whose rights decide which debug files may be shown */
	bool has_users;
	bool is_internal; /* the system's or a runtime's */
	bool is_gone; /* the latest search found no such file, and nothing kept it from looking */
	unsigned failures; /* how often reading it has crashed or stalled of late */
	uint64_t failed_ns;
	struct elf_file *elf; /* what symbols/ has read of it */
	unsigned references;
	unsigned mapped;
	struct binaries *table;
	UT_hash_handle hh;
};

struct binaries {
	struct binary *mapped;
	/* Called when a binary is no longer mapped, to drop `fd` and `elf`. */
	void (*close)(struct binary *binary);
};

/* Returns a reference. */
struct binary *binary_intern(struct binaries *table, const struct binary_id *id, const char *path);
struct binary *binary_ref(struct binary *binary);
void binary_unref(struct binary *binary);

/* Its reader is the least privileged of all who have mapped it. */
void binary_add_user(struct binary *binary, uint32_t user);

/* A reference that also counts as a mapping. */
void binary_map(struct binary *binary);
void binary_unmap(struct binary *binary);
