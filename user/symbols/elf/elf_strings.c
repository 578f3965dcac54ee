#include "user/symbols/elf/elf_strings.h"

#include "user/base/base.h"

static bool holds_dwarf_strings(const char *section)
{
	return strstr(section, "debug_info") || strstr(section, "debug_line_str") ||
	       (strstr(section, "debug_str") && !strstr(section, "debug_str_offsets"));
}

void end_dwarf_strings(Elf *elf)
{
	size_t names = 0;
	GElf_Shdr header;

	(void)elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		Elf_Data *data = holds_dwarf_strings(elf_strptr(elf, names, header.sh_name) ?: "")
					 ? elf_getdata(section, NULL)
					 : NULL;

		if (data && data->d_buf && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
}

/* The least that the dynamic segments claim, as libdw may have believed any of them. */
static size_t dynamic_strings_size(Elf *elf)
{
	size_t least = SIZE_MAX;
	GElf_Phdr segment;
	GElf_Dyn entry;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		Elf_Data *entries = segment.p_type == PT_DYNAMIC
					    ? elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
								   segment.p_filesz, ELF_T_DYN)
					    : NULL;

		for (int j = 0; gelf_getdyn(entries, j, &entry); j++)
			if (entry.d_tag == DT_STRSZ)
				least = smaller(least, entry.d_un.d_val);
	}
	return least == SIZE_MAX ? 0 : least;
}

/* Without a usable section, libdw takes the table from the dynamic segment. */
static size_t table_size(Elf *elf, uintptr_t table)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const Elf_Data *data = header.sh_type == SHT_STRTAB ? elf_getdata(section, NULL) : NULL;

		if (data && (uintptr_t)data->d_buf == table)
			return data->d_size;
	}
	return dynamic_strings_size(elf);
}

bool symbol_name_ends(Elf *elf, const GElf_Sym *symbol, const char *name)
{
	return memchr(name, '\0',
		      subtract_capped(table_size(elf, (uintptr_t)name - symbol->st_name), symbol->st_name));
}
