#include "user/host/program_size.h"

#include <gelf.h>

#include "user/worker/rooted.h"
#include "user/worker/worker.h"

struct question {
	char path[PATH_MAX];
	struct file_identity file;
	uint32_t proc_id;
	uint32_t user;
	struct program_size size;
};

/* overlayfs may use an inode number's high bits. */
static int open_program(const struct question *question, uint32_t proc_id)
{
	struct stat status;
	auto_close int fd = find_in_root(proc_id, question->path, question->user, &status);

	return fd >= 0 && (uint32_t)status.st_ino == (uint32_t)question->file.inode &&
			       (uint64_t)status.st_size == question->file.size
		       ? reopen_to_read(fd)
		       : -1;
}

static int measure_task(void *data, int lent)
{
	struct question *question = data;
	struct program_size *size = &question->size;
	auto_close int fd = question->proc_id ? open_program(question, question->proc_id) : -1;
	GElf_Phdr segment;

	if (fd < 0)
		fd = open_program(question, 0);
	(void)elf_version(EV_CURRENT);

	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);

	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		size->bytes = add_capped(size->bytes, segment.p_memsz);
		size->writable = add_capped(size->writable, segment.p_flags & PF_W ? segment.p_memsz : 0);
	}
	(void)elf_end(elf);
	return -1;
}

struct program_size program_size_of(const char *path, const struct file_identity *file,
				    const struct process *process)
{
	struct question question = {.file = *file, .proc_id = process->proc_id, .user = process->uid};

	set_text(question.path, "%s", path);

	int error = worker_run(&(struct errand){
		.task = measure_task,
		.data = &question,
		.size = sizeof(question),
		.suspect = &(struct suspect){process->uid, PLACE_DEVICE, file->device},
		.subject = path,
	});

	return error ? (struct program_size){0} : question.size;
}
