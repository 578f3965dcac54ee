#include "user/symbols/elf/elf_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/host/binary_file.h"
#include "user/worker/worker.h"

#define FAILURES_COUNT_FOR (300 * SECOND)

static struct elf_file *open_files;
static uint64_t openings;

struct opening {
	struct elf_reader *reader;
	struct elf_outline outline;
};

struct suspect elf_file_suspect(const struct binary *binary, enum place_kind kind)
{
	return (struct suspect){binary->blamed_user, kind, binary->id.device};
}

void elf_file_failed(struct binary *binary, enum failures least)
{
	binary->failures = larger(binary->failures + 1, (unsigned)least);
	binary->failed_ns = monotonic_ns();
}

static int open_task(void *data, int lent)
{
	struct opening *opening = data;

	opening->reader = elf_reader_open(lent, &opening->outline);
	return -1;
}

static int close_task(void *data, int lent)
{
	elf_reader_close(((struct opening *)data)->reader);
	return -1;
}

static int file_from_image(const struct binary *binary)
{
	auto_close int fd = memfd_create("vdso", MFD_CLOEXEC);

	return write(fd, binary->image, binary->image_size) == (ssize_t)binary->image_size
		       ? take_descriptor(&fd)
		       : -1;
}

static void open_reader(struct elf_file *file)
{
	struct binary *binary = file->binary;
	auto_close int image = binary->image ? file_from_image(binary) : -1;
	struct suspect suspect = elf_file_suspect(binary, PLACE_DEVICE);
	struct opening opening = {0};

	if (binary->failures >= FAILURES_FOR_NOTHING ||
	    (image < 0 && (binary->image || !binary_find(binary))))
		return;

	int error = worker_run(&(struct errand){.task = open_task,
						.data = &opening,
						.size = sizeof(opening),
						.lend = binary->image ? &image : &binary->fd,
						.suspect = &suspect,
						.subject = binary->path});

	if (error && error != -EAGAIN)
		elf_file_failed(binary, FAILURES_FOR_NOTHING);
	if (error)
		return;
	file->reader = opening.reader;
	file->outline = opening.outline;
	file->generation = worker_generation();
}

static void drop(struct binary *binary)
{
	struct elf_file *file = binary->elf;
	struct suspect suspect = elf_file_suspect(binary, PLACE_DEVICE);

	if (file->reader)
		(void)worker_run(&(struct errand){.task = close_task,
						  .data = &(struct opening){.reader = file->reader},
						  .size = sizeof(struct opening),
						  .generation = file->generation,
						  .suspect = &suspect,
						  .even_if_avoided = true,
						  .subject = binary->path});
	DL_DELETE(open_files, file);
	free(file);
	binary->elf = NULL;
}

struct elf_file *elf_file_of(struct binary *binary)
{
	struct elf_file *file = binary->elf;

	if (file &&
	    (file->user != binary->reader || (file->reader && file->generation != worker_generation())))
		drop(binary);
	if (!binary->elf) {
		if (monotonic_ns() > binary->failed_ns + FAILURES_COUNT_FOR)
			binary->failures = 0;
		file = binary->elf = must_calloc(1, sizeof(*file));
		file->binary = binary;
		file->serial = ++openings;
		file->user = binary->reader;
		open_reader(file);
		DL_APPEND(open_files, file);
	}
	return binary->elf->reader ? binary->elf : NULL;
}

void elf_file_close(struct binary *binary)
{
	if (binary->elf)
		drop(binary);
	if (!binary->mapped)
		binary_forget_file(binary);
}

void elf_file_close_all(void)
{
	struct elf_file *file, *next;

	DL_FOREACH_SAFE(open_files, file, next)
		elf_file_close(file->binary);
}

bool elf_outline_bias(const struct elf_outline *outline, const struct code_range *range, uint64_t *bias)
{
	uint64_t mapped_end = range->file_offset + (range->end - range->start);

	for (const struct code_segment *code = outline->code; code < outline->code + MAX_CODE_SEGMENTS;
	     code++) {
		if (!code->size || code->offset >= mapped_end ||
		    code->offset + code->size <= range->file_offset)
			continue;
		*bias = range->start - range->file_offset + code->offset - code->address;
		return true;
	}
	return false;
}
