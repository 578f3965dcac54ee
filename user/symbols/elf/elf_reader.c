#include "user/symbols/elf/elf_reader.h"

#include <elfutils/libdwelf.h>

#include "user/symbols/elf/elf_strings.h"
#include "user/symbols/elf/file_cache.h"
#include "user/symbols/go/program.h"
#include "user/worker/rooted.h"

/* libdw places a module by its first segment's address, rounded down to that segment's alignment. */
static bool measure(struct elf_reader *reader, struct elf_outline *outline)
{
	size_t count, code_count = 0;

	if (elf_kind(reader->elf) != ELF_K_ELF || elf_getphdrnum(reader->elf, &count))
		return false;
	for (size_t i = 0; i < smaller(count, (size_t)PN_XNUM); i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(reader->elf, (int)i, &segment) || segment.p_type != PT_LOAD)
			continue;
		if (!reader->high)
			reader->low = segment.p_vaddr & -segment.p_align;
		reader->high = larger(reader->high, segment.p_vaddr + segment.p_memsz);
		if (segment.p_flags & PF_X && code_count < MAX_CODE_SEGMENTS)
			outline->code[code_count++] =
				(struct code_segment){segment.p_offset, segment.p_filesz, segment.p_vaddr};
	}
	return reader->high > reader->low;
}

/* Whether it needs no loader, and starts as musl does: by clearing rbp in a way of its own, and passing rsp
 * on. */
static bool has_musl_inside(const struct elf_reader *reader, const struct elf_outline *outline)
{
	static const uint8_t musls_start[] = {0x48, 0x31, 0xed, 0x48, 0x89, 0xe7};
	uint8_t start[sizeof(musls_start)] = {0};
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (!gelf_getehdr(reader->elf, &header))
		return false;
	for (int i = 0; i < PN_XNUM && gelf_getphdr(reader->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return false;
	for (const struct code_segment *code = outline->code; code < outline->code + MAX_CODE_SEGMENTS;
	     code++)
		if (header.e_entry - code->address < code->size)
			(void)file_cache_read(reader->fd, code->offset + header.e_entry - code->address,
					      start, sizeof(start));
	return memcmp(start, musls_start, sizeof(start)) == 0;
}

static void open_names(struct elf_reader *reader, struct elf_outline *outline)
{
	const unsigned char *build_id;
	GElf_Addr address;

	reader->names = elf_reader_session();
	reader->module = elf_reader_report(reader, reader->names, 0);
	(void)dwfl_report_end(reader->names, NULL, NULL);
	(void)dwfl_module_getelf(reader->module, &address);

	int size = dwfl_module_build_id(reader->module, &build_id, &address);

	if (size > 0 && size <= MAX_BUILD_ID_BYTES) {
		memcpy(outline->build_id, build_id, size);
		outline->build_id_size = size;
	}
}

struct elf_reader *elf_reader_open(int path_fd, struct elf_outline *outline)
{
	struct elf_reader *reader = must_calloc(1, sizeof(*reader));

	*outline = (struct elf_outline){0};
	reader->shared_fd = -1;
	reader->fd = reopen_to_read(path_fd);
	(void)elf_version(EV_CURRENT);
	/* Read, not mapped: its owner could truncate it, and a mapping would then kill the worker. */
	reader->elf = reader->fd < 0 ? NULL : elf_begin(reader->fd, ELF_C_READ, NULL);
	if (reader->elf && measure(reader, outline)) {
		open_names(reader, outline);
		outline->has_musl_inside = has_musl_inside(reader, outline);

		enum go_release release = go_program_find_table(reader->elf, reader->fd, &reader->go_table);

		outline->has_go = release != GO_NONE;
		outline->has_unknown_go = release == GO_UNKNOWN;
	}
	if (reader->module)
		return reader;
	elf_reader_close(reader);
	return NULL;
}

void elf_reader_close(struct elf_reader *reader)
{
	dwfl_end(reader->names);
	(void)dwarf_end(reader->shared);
	(void)elf_end(reader->shared_elf);
	(void)elf_end(reader->elf);
	close_descriptor(&reader->shared_fd);
	file_cache_forget(reader->fd);
	close_descriptor(&reader->fd);
	free(reader->symbols);
	free(reader->debug_path);
	free(reader);
}

void elf_reader_prepare_dwarf(struct elf_reader *reader)
{
	if (reader->dwarf_prepared)
		return;
	reader->dwarf_prepared = true;

	struct debug_file_id id = {0};
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(reader->module, &bias);

	if (!dwarf)
		return;
	end_dwarf_strings(dwarf_getelf(dwarf));
	id.build_id_size = (int)dwelf_dwarf_gnu_debugaltlink(dwarf, &id.link, (const void **)&id.build_id);
	if (id.build_id_size <= 0)
		return;
	reader->shared_fd =
		debug_file_open_shared(reader->search, &id, reader->debug_path ?: reader->search->path);
	reader->shared_elf = elf_begin(reader->shared_fd, ELF_C_READ, NULL);
	reader->shared = reader->shared_elf ? dwarf_begin_elf(reader->shared_elf, DWARF_C_READ, NULL) : NULL;
	if (reader->shared)
		end_dwarf_strings(reader->shared_elf);
	dwarf_setalt(dwarf, reader->shared);
}

static int find_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	const struct elf_reader *reader = *user_data;

	/* Another reference to the same descriptor, so that sessions share what has been read. */
	*elf = elf_begin(-1, ELF_C_READ, reader->elf);
	return -1;
}

static int find_debug_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
			   const char *file_name, const char *debuglink, GElf_Word crc,
			   char **debug_file_name)
{
	struct elf_reader *reader = *user_data;
	struct debug_file_id id = {.link = debuglink, .crc = crc};
	char path[PATH_MAX];
	GElf_Addr address;

	/* Only the session for names looks. libdw also asks for dwz's file here, by a link without a
	 * checksum. */
	if (module != reader->module || !reader->search || reader->sought_debug_file || (debuglink && !crc))
		return -1;
	reader->sought_debug_file = true;
	id.build_id_size = dwfl_module_build_id(module, &id.build_id, &address);

	int fd = debug_file_open(reader->search, &id, reader->fd);

	if (fd >= 0) {
		path_of_descriptor(fd, path);
		reader->debug_path = must_strdup(path);
	}
	return fd;
}

Dwfl *elf_reader_session(void)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = find_debug_file};

	return dwfl_begin(&callbacks) ?: (out_of_memory(), NULL);
}

Dwfl_Module *elf_reader_report(struct elf_reader *reader, Dwfl *session, uint64_t bias)
{
	Dwfl_Module *module = dwfl_report_module(session, "", reader->low + bias, reader->high + bias);
	void **user_data;

	if (module && dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
		*user_data = reader;
	return module;
}
