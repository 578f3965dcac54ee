/*
 * stalling_fs MOUNT_POINT FILE [REQUEST]: a FUSE filesystem that shows FILE under every name.
 * It takes root's requests of that kind (lookup, getattr, read or flush) and never answers them.
 */
#include <linux/fuse.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "scenario.h"

#define FILE_NODE 2

static int device, file;
static char buffer[1 << 18];

static void answer(const struct fuse_in_header *request, int error, void *body, size_t size)
{
	struct fuse_out_header header = {sizeof(header) + size, -error, request->unique};

	REQUIRE(writev(device, (struct iovec[]){{&header, sizeof(header)}, {body, size}}, 2) > 0 ||
		errno == ENOENT);
}

#define ANSWER(type, ...) answer(request, 0, &(struct type){__VA_ARGS__}, sizeof(struct type))

static struct fuse_attr attributes(uint64_t node)
{
	return (struct fuse_attr){.ino = node,
				  .size = lseek(file, 0, SEEK_END),
				  .nlink = 1,
				  .mode = (node == FILE_NODE ? S_IFREG : S_IFDIR) | 0755};
}

static void serve(const struct fuse_in_header *request)
{
	static char data[sizeof(buffer)];
	const struct fuse_read_in *wanted = (const void *)(request + 1);

	switch (request->opcode) {
	case FUSE_INIT:
		return ANSWER(fuse_init_out, .major = FUSE_KERNEL_VERSION, .minor = 31, .max_write = PAGE);
	case FUSE_LOOKUP:
		return ANSWER(fuse_entry_out, .nodeid = FILE_NODE, .attr = attributes(FILE_NODE));
	case FUSE_GETATTR:
		return ANSWER(fuse_attr_out, .attr = attributes(request->nodeid));
	case FUSE_OPEN:
		return ANSWER(fuse_open_out, 0);
	case FUSE_READ:
		return answer(request, 0, data, pread(file, data, wanted->size, (off_t)wanted->offset));
	case FUSE_FLUSH:
	case FUSE_RELEASE:
		return answer(request, 0, NULL, 0);
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
		return;
	default:
		return answer(request, ENOSYS, NULL, 0);
	}
}

int main(int argc, char **argv)
{
	static const char *const names[] = {[FUSE_LOOKUP] = "lookup",
					    [FUSE_GETATTR] = "getattr",
					    [FUSE_READ] = "read",
					    [FUSE_FLUSH] = "flush"};
	const struct fuse_in_header *request = (const void *)buffer;
	char options[96];

	REQUIRE(argc >= 3 && (file = open(argv[2], O_RDONLY)) >= 0 &&
		(device = open("/dev/fuse", O_RDWR)) >= 0);
	(void)snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
		       device);
	REQUIRE(mount("stalling", argv[1], "fuse", 0, options) == 0);
	while (read(device, buffer, sizeof(buffer)) > 0) {
		const char *name = request->opcode <= FUSE_FLUSH ? names[request->opcode] : NULL;

		if (!argv[3] || request->uid || !name || strcmp(name, argv[3]) != 0)
			serve(request);
	}
	return 0;
}
