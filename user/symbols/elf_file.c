#include "user/symbols/elf_file.h"

#include "user/base/units.h"
#include "user/source/binary_file.h"
#include "user/symbols/debug_file.h"

static struct elf_file *open_files;

/* libdw places a module by its first segment's address, rounded down to that segment's alignment. */
static bool measure(struct elf_file *file)
{
	size_t count;

	if (elf_kind(file->elf) != ELF_K_ELF || elf_getphdrnum(file->elf, &count))
		return false;
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, (int)i, &segment) || segment.p_type != PT_LOAD)
			continue;
		if (!file->high)
			file->low = segment.p_vaddr & -segment.p_align;
		file->high = larger(file->high, segment.p_vaddr + segment.p_memsz);
	}
	return file->high > file->low;
}

static void read_elf(struct elf_file *file)
{
	struct binary *binary = file->binary;

	(void)elf_version(EV_CURRENT);
	if (binary->image) {
		file->image = memcpy(must_calloc(1, binary->image_size), binary->image, binary->image_size);
		file->elf = elf_memory(file->image, binary->image_size);
	} else {
		file->fd = binary_open(binary);
		/* Read, not mapped: its owner could truncate it, and a mapping would then kill memtrace. */
		file->elf = file->fd < 0 ? NULL : elf_begin(file->fd, ELF_C_READ, NULL);
	}
	if (file->elf && !measure(file)) {
		(void)elf_end(file->elf);
		file->elf = NULL;
	}
}

struct elf_file *elf_file_of(struct binary *binary)
{
	if (!binary->elf) {
		struct elf_file *file = must_calloc(1, sizeof(*file));

		file->binary = binary;
		file->fd = -1;
		read_elf(file);
		binary->elf = file;
		DL_APPEND(open_files, file);
	}
	return binary->elf->elf ? binary->elf : NULL;
}

void elf_file_close(struct binary *binary)
{
	struct elf_file *file = binary->elf;

	if (file) {
		DL_DELETE(open_files, file);
		for (struct known_address *known = file->known; known; known = known->hh.next)
			frame_names_free(known->names, known->count);
		HASH_FREE_ALL(file->known);
		dwfl_end(file->names);
		(void)elf_end(file->elf);
		close_descriptor(&file->fd);
		free(file->image);
		free(file);
		binary->elf = NULL;
	}
	if (!binary->mapped)
		binary_forget_file(binary);
}

void elf_file_close_all(void)
{
	struct elf_file *file, *next;

	DL_FOREACH_SAFE(open_files, file, next)
		elf_file_close(file->binary);
}

bool elf_file_bias(const struct elf_file *file, const struct code_range *range, uint64_t *bias)
{
	uint64_t mapped_end = range->file_offset + (range->end - range->start);
	size_t count = 0;

	(void)elf_getphdrnum(file->elf, &count);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, (int)i, &segment) || segment.p_type != PT_LOAD ||
		    !(segment.p_flags & PF_X) || segment.p_offset >= mapped_end ||
		    segment.p_offset + segment.p_filesz <= range->file_offset)
			continue;
		*bias = range->start - range->file_offset + segment.p_offset - segment.p_vaddr;
		return true;
	}
	return false;
}

static int find_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	const struct elf_file *file = *user_data;

	/* Another reference to the same descriptor, so that sessions share what has been read. */
	*elf = elf_begin(-1, file->image ? ELF_C_READ_MMAP : ELF_C_READ, file->elf);
	return -1;
}

static int find_debug_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
			   const char *file_name, const char *debuglink, GElf_Word crc,
			   char **debug_file_name)
{
	struct elf_file *file = *user_data;
	struct debug_file_id id = {.link = debuglink, .crc = crc};
	GElf_Addr address;

	/* Only the session for names looks. Its second question is for dwz's shared file, which libdw finds
	 * itself. */
	if (module != file->module || file->sought_debug_file)
		return -1;
	file->sought_debug_file = true;
	id.build_id_size = dwfl_module_build_id(module, &id.build_id, &address);
	return debug_file_open(file->binary, &id);
}

Dwfl *elf_file_session(void)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = find_debug_file};

	return dwfl_begin(&callbacks) ?: (out_of_memory(), NULL);
}

Dwfl_Module *elf_file_report(struct elf_file *file, Dwfl *session, uint64_t bias)
{
	Dwfl_Module *module = dwfl_report_module(session, "", file->low + bias, file->high + bias);
	void **user_data;

	if (module && dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
		*user_data = file;
	return module;
}
