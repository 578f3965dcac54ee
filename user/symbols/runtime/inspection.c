#include "user/symbols/runtime/inspection.h"

#include <unistd.h>

#define MOST_SEGMENTS 64
#define PAGE_SWAPPED (1ULL << 62)

void inspect_symbols(const struct inspection *inspection, enum symbol_table table, symbol_visitor *visit,
		     void *context)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(inspection->elf, section)) && gelf_getshdr(section, &header);) {
		if (header.sh_type != table)
			continue;

		Elf_Data *symbols = elf_getdata(section, NULL);

		for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
			const char *name =
				symbol.st_shndx == SHN_UNDEF
					? NULL
					: elf_strptr(inspection->elf, header.sh_link, symbol.st_name);

			if (name && !visit(name, &symbol, context))
				break;
		}
		return;
	}
}

struct search {
	const char *name;
	GElf_Sym found;
};

static bool compare(const char *name, const GElf_Sym *symbol, void *context)
{
	struct search *search = context;

	if (strcmp(name, search->name) != 0)
		return true;
	search->found = *symbol;
	return false;
}

GElf_Sym inspect_symbol(const struct inspection *inspection, enum symbol_table table, const char *name)
{
	struct search search = {.name = name};

	inspect_symbols(inspection, table, compare, &search);
	return search.found;
}

static bool read_whole(int fd, uint64_t offset, void *out, size_t size)
{
	if (offset <= INT64_MAX && pread(fd, out, size, (off_t)offset) == (ssize_t)size)
		return true;
	memset(out, 0, size);
	return false;
}

bool inspect_file(const struct inspection *inspection, uint64_t address, void *out, size_t size)
{
	GElf_Phdr segment;

	for (int i = 0; i < MOST_SEGMENTS && gelf_getphdr(inspection->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return read_whole(inspection->file, address - segment.p_vaddr + segment.p_offset, out,
					  size);
	memset(out, 0, size);
	return false;
}

bool inspect_memory(const struct inspection *inspection, uint64_t address, void *out, size_t size)
{
	return read_whole(inspection->memory, address, out, size);
}

static bool is_swapped(int pagemap, uint64_t address, size_t size)
{
	uint64_t entries[256], end = (address + size + PAGE_BYTES - 1) / PAGE_BYTES;

	for (uint64_t page = address / PAGE_BYTES; page < end; page += ARRAY_SIZE(entries)) {
		size_t count = smaller(end - page, ARRAY_SIZE(entries));

		(void)read_whole(pagemap, page * sizeof(*entries), entries, count * sizeof(*entries));
		for (size_t i = 0; i < count; i++)
			if (entries[i] & PAGE_SWAPPED)
				return true;
	}
	return false;
}

bool inspect_unswapped(const struct inspection *inspection, uint64_t address, void *out, size_t size)
{
	if (inspection->pagemap <= 0 || !is_swapped(inspection->pagemap, address, size))
		return inspect_memory(inspection, address, out, size);
	memset(out, 0, size);
	return false;
}

uint64_t inspect_word(const struct inspection *inspection, uint64_t address)
{
	uint64_t word;

	(void)inspect_memory(inspection, address, &word, sizeof(word));
	return word;
}

/* iconv would load its converters from files, which the worker may not open and a static build lacks. */
static char *put_utf8(char *out, uint32_t code)
{
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char)(following ? 0xff80 >> following | code >> 6 * following : code);
	while (following--)
		*out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
	return out;
}

void text_of_part(char *out, size_t size, const struct routine_part *part)
{
	size_t width = part->trait, length = 0;
	char utf8[1024] = "", *end = utf8;

	if (part->bytes && (width == 1 || width == 2 || width == 4))
		length = part->size / width;
	for (size_t i = 0; i < length && end + 4 < utf8 + sizeof(utf8); i++) {
		uint32_t code = 0, low = 0;

		memcpy(&code, part->bytes + i * width, width);
		if (width == 2 && code >> 10 == 0x36 && i + 1 < length) {
			memcpy(&low, part->bytes + ++i * width, width);
			code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
		}
		end = put_utf8(end, code & 0x1fffff);
	}
	text_clean(out, size, utf8, sizeof(utf8));
}
