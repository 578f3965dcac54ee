#include "user/symbols/go/program.h"

#include <unistd.h>

#define MOST_SECTIONS 256
#define MOST_DATA_BYTES (64 * MIB)
#define MOST_RELOCATIONS (1 << 22)

static bool find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (unsigned i = 0; i < MOST_SECTIONS && (section = elf_nextscn(elf, section)); i++) {
		const char *name =
			gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;

		if (name && strcmp(name, wanted) == 0)
			return header->sh_type != SHT_NOBITS;
	}
	return false;
}

static struct go_image image_of(Elf *elf, int fd)
{
	struct go_image image = {.fd = fd, .word_size = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8};
	size_t count = 0;
	GElf_Phdr segment;

	for (int i = 0; i < PN_XNUM && count < GO_MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			image.segments[count++] =
				(struct go_segment){segment.p_vaddr, segment.p_offset, segment.p_filesz};
	return image;
}

/* In a position-independent program, some linkers leave the pointers for the loader to fill in. */
static bool relocate(Elf *elf, int fd, uint64_t address, uint8_t *data, size_t size)
{
	Elf64_Rela batch[256];
	GElf_Shdr section;

	if (gelf_getclass(elf) != ELFCLASS64 ||
	    (!find_section(elf, ".rela.dyn", &section) && !find_section(elf, ".rela", &section)))
		return false;

	uint64_t total = smaller(section.sh_size / sizeof(*batch), MOST_RELOCATIONS);

	for (uint64_t done = 0; done < total; done += ARRAY_SIZE(batch)) {
		size_t count = smaller(total - done, ARRAY_SIZE(batch)), bytes = count * sizeof(*batch);

		if (pread(fd, batch, bytes, (off_t)(section.sh_offset + done * sizeof(*batch))) !=
		    (ssize_t)bytes)
			return false;
		for (const Elf64_Rela *entry = batch; entry < batch + count; entry++) {
			uint64_t at = entry->r_offset - address;

			if ((entry->r_info == R_X86_64_RELATIVE || entry->r_info == R_AARCH64_RELATIVE) &&
			    at < size && size - at >= sizeof(entry->r_addend))
				memcpy(data + at, &entry->r_addend, sizeof(entry->r_addend));
		}
	}
	return true;
}

/* By way of the runtime's variables, as the table loses its own section when a C linker makes a PIE. */
enum go_release go_program_find_table(Elf *elf, int fd, struct go_table *table)
{
	GElf_Shdr section;

	if (!find_section(elf, ".go.module", &section) && !find_section(elf, ".noptrdata", &section))
		return GO_NONE;

	struct go_image image = image_of(elf, fd);
	size_t size = smaller(section.sh_size, MOST_DATA_BYTES);
	auto_free uint8_t *data = malloc(size + 1);

	if (!data || pread(fd, data, size, (off_t)section.sh_offset) != (ssize_t)size)
		return GO_NONE;
	if (go_table_find(table, &image, data, size))
		return GO_KNOWN;
	return relocate(elf, fd, section.sh_addr, data, size) && go_table_find(table, &image, data, size)
		       ? GO_KNOWN
		       : GO_UNKNOWN;
}
