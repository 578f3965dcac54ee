#include "user/symbols/go/table.h"

#include "user/symbols/elf/file_cache.h"

#define MOST_RUNS (1 << 18)
#define MOST_FRAME_BYTES GIB

/* Words of runtime.moduledata. It starts with the header's address, then a slice for each part. */
#define MODULE_PARTS 5
#define MODULE_MAX_PC 21
#define MODULE_TEXT 22
#define MODULE_FIRST_FUNCDATA 38
#define MODULE_WORDS 48

/* Words of the header, after its first 8 bytes. */
#define HEADER_FUNCTION_COUNT 0
#define HEADER_PARTS 3
#define HEADER_WORDS (HEADER_PARTS + MODULE_PARTS)
#define MOST_HEADER_BYTES 256
#define MOST_HEADERS 64

/* Bytes into a function's record. Its fixed part ends with the flags, a gap and the count of funcdata. */
#define RECORD_NAME 4
#define RECORD_FRAME_SIZES 16
#define RECORD_FILES 20
#define RECORD_LINES 24
#define RECORD_PCDATA_COUNT 28
#define RECORD_UNIT 32
#define FLAG_TOP_FRAME 1
#define FLAG_SP_WRITE 2
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3

#define TREES_CHECKED 16
#define FUNCTIONS_TRIED 1024

/* The runtime comes first in a program, and has about 2,000. */
#define FUNCTIONS_SEARCHED 8192

#define NONE UINT32_MAX

struct go_format {
	uint32_t magic;
	unsigned record_size;
	unsigned inlined_size;
	unsigned inlined_name; /* and after it the place of the call */
};

static const struct go_format formats[] = {
	{0xfffffff0, 40, 20, 12}, /* 1.18 and 1.19 */
	{0xfffffff1, 44, 16, 4},
};

static size_t read_part(int fd, struct go_region region, uint64_t at, void *bytes, size_t size)
{
	return at < region.size
		       ? file_cache_read(fd, region.offset + at, bytes, smaller(size, region.size - at))
		       : 0;
}

/* NONE if it is not there, which the table also uses to say so. */
static uint32_t read_u32(const struct go_table *table, struct go_region region, uint64_t at)
{
	uint32_t value;

	return read_part(table->fd, region, at, &value, sizeof(value)) == sizeof(value) ? value : NONE;
}

static void read_text(const struct go_table *table, struct go_region region, uint64_t at, char *text,
		      size_t size)
{
	text[read_part(table->fd, region, at, text, size - 1)] = '\0';
}

static uint32_t field(const struct go_table *table, const struct go_function *function, uint64_t at)
{
	return read_u32(table, table->functions, function->record + at);
}

struct stream {
	const struct go_table *table;
	uint64_t next;
	size_t used, count;
	uint8_t bytes[64];
};

static bool read_varint(struct stream *stream, uint32_t *value)
{
	*value = 0;
	for (unsigned shift = 0; shift < 32; shift += 7) {
		if (stream->used == stream->count) {
			stream->count = read_part(stream->table->fd, stream->table->values, stream->next,
						  stream->bytes, sizeof(stream->bytes));
			stream->next += stream->count;
			stream->used = 0;
		}
		if (!stream->count)
			return false;

		uint8_t byte = stream->bytes[stream->used++];

		*value |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* Values by address are kept as runs: a signed change of the value, then how much code that holds for. */
static uint32_t value_at(const struct go_table *table, uint32_t runs, uint64_t distance)
{
	struct stream stream = {.table = table, .next = runs};
	uint32_t value = NONE, change, length;
	uint64_t covered = 0;

	for (unsigned i = 0; runs && i < MOST_RUNS; i++) {
		if (!read_varint(&stream, &change) || (!change && i) || !read_varint(&stream, &length))
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		covered += (uint64_t)length * table->quantum;
		if (distance < covered)
			return value;
	}
	return NONE;
}

/* The index has a pair for each function, in order: where its code starts, and where its record does. */
static uint32_t start_of(const struct go_table *table, uint64_t number)
{
	return read_u32(table, table->functions, 8 * number);
}

static struct go_function function_numbered(const struct go_table *table, uint64_t number)
{
	return (struct go_function){.entry = table->text + start_of(table, number),
				    .record = read_u32(table, table->functions, 8 * number + 4)};
}

static uint32_t frame_size_at(const struct go_table *table, const struct go_function *function,
			      uint64_t distance)
{
	return value_at(table, field(table, function, RECORD_FRAME_SIZES), distance);
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint64_t sought = address - table->text;
	uint32_t low = 0, high = table->function_count;

	if (!table->format || sought < start_of(table, low) || sought >= start_of(table, high))
		return false;
	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		*(start_of(table, middle) <= sought ? &low : &high) = middle;
	}
	*function = function_numbered(table, low);

	uint8_t flags = field(table, function, table->format->record_size - 4) >> 8;

	function->name = field(table, function, RECORD_NAME);
	function->is_outermost = flags & FLAG_TOP_FRAME;
	function->moves_sp = flags & FLAG_SP_WRITE;
	/* The index has no ends, and C can lie between two entries. The runs stop where the function does. */
	function->frame_size = frame_size_at(table, function, address - function->entry);
	return function->frame_size <= MOST_FRAME_BYTES;
}

void go_function_name(const struct go_table *table, const struct go_function *function, char *name,
		      size_t size)
{
	read_text(table, table->names, function->name, name, size);
}

bool go_function_named(const struct go_table *table, const char *name, uint64_t *entry, uint64_t *size)
{
	for (uint32_t i = 0; table->format && i < smaller(table->function_count, FUNCTIONS_SEARCHED); i++) {
		struct go_function function = function_numbered(table, i);
		char found[64];

		read_text(table, table->names, field(table, &function, RECORD_NAME), found, sizeof(found));
		if (strcmp(found, name) != 0)
			continue;
		*entry = function.entry;
		*size = start_of(table, i + 1) - start_of(table, i);
		return true;
	}
	return false;
}

/* Within `inline_trees`. NONE if nothing was inlined into the function. */
static uint32_t inline_tree(const struct go_table *table, const struct go_function *function)
{
	uint64_t fixed = table->format->record_size, pcdata = field(table, function, RECORD_PCDATA_COUNT);

	if (pcdata <= PCDATA_INLINE_INDEX || field(table, function, fixed - 4) >> 24 <= FUNCDATA_INLINE_TREE)
		return NONE;
	return field(table, function, fixed + 4 * (pcdata + FUNCDATA_INLINE_TREE));
}

static uint32_t inline_index(const struct go_table *table, const struct go_function *function,
			     uint64_t distance)
{
	return value_at(table, field(table, function, table->format->record_size + 4 * PCDATA_INLINE_INDEX),
			distance);
}

struct inlined_call {
	uint32_t name;
	uint32_t distance; /* of an instruction that has the call's own line */
};

static bool read_inlined(const struct go_table *table, const struct go_function *function, uint32_t tree,
			 uint64_t index, struct inlined_call *call)
{
	uint64_t at = tree + index * table->format->inlined_size + table->format->inlined_name;
	char before;

	return read_part(table->fd, table->inline_trees, at, call, sizeof(*call)) == sizeof(*call) &&
	       call->name < table->names.size &&
	       (!call->name || (read_part(table->fd, table->names, call->name - 1, &before, 1) && !before)) &&
	       frame_size_at(table, function, call->distance) != NONE;
}

static void describe(const struct go_table *table, const struct go_function *function, uint32_t name,
		     uint64_t distance, struct go_place *place)
{
	uint64_t file = value_at(table, field(table, function, RECORD_FILES), distance);
	uint32_t line = value_at(table, field(table, function, RECORD_LINES), distance);

	read_text(table, table->names, name, place->function, sizeof(place->function));
	read_text(table, table->files,
		  read_u32(table, table->units, 4 * (field(table, function, RECORD_UNIT) + file)),
		  place->file, sizeof(place->file));
	place->line = line <= INT32_MAX && place->file[0] ? line : 0;
}

size_t go_places_at(const struct go_table *table, uint64_t address, struct go_place *places, size_t room)
{
	struct go_function function;

	if (!go_function_at(table, address, &function))
		return 0;

	uint32_t tree = inline_tree(table, &function);
	uint64_t distance = address - function.entry;
	size_t count = 0;

	for (unsigned depth = 0; depth < GO_MOST_INLINED; depth++) {
		uint32_t index = tree == NONE ? NONE : inline_index(table, &function, distance);
		struct inlined_call call;

		if (index == NONE) {
			describe(table, &function, function.name, distance, &places[count]);
			return count + 1;
		}
		if (!read_inlined(table, &function, tree, index, &call))
			break;
		if (count + 1 < room)
			describe(table, &function, call.name, distance, &places[count++]);
		distance = call.distance;
	}
	/* The line here is that of some other function. */
	*places = (struct go_place){0};
	go_function_name(table, &function, places->function, sizeof(places->function));
	return 1;
}

size_t go_inlined_callers(const struct go_table *table, uint64_t address, uint64_t callers[GO_MOST_INLINED])
{
	struct go_function function;
	uint32_t tree = go_function_at(table, address, &function) ? inline_tree(table, &function) : NONE;
	size_t count = 0;

	while (tree != NONE && count < GO_MOST_INLINED) {
		uint32_t index = inline_index(table, &function, address - function.entry);
		struct inlined_call call;

		if (index == NONE || !read_inlined(table, &function, tree, index, &call))
			break;
		address = callers[count++] = function.entry + call.distance;
	}
	return count;
}

/* From that address to the end of its segment. */
static struct go_region region_at(const struct go_image *image, uint64_t address)
{
	for (const struct go_segment *segment = image->segments; segment < image->segments + GO_MAX_SEGMENTS;
	     segment++) {
		uint64_t skipped = address - segment->address;

		if (skipped < segment->size)
			return (struct go_region){segment->offset + skipped, segment->size - skipped};
	}
	return (struct go_region){0};
}

static uint64_t word_of(const struct go_image *image, const uint8_t *words, size_t number)
{
	uint64_t word = 0;

	memcpy(&word, words + number * image->word_size, image->word_size);
	return word;
}

/* The first call in a tree is made by the function itself, so its place is in no inlined code. */
static bool has_sound_inline_trees(const struct go_table *table)
{
	unsigned checked = 0;

	for (uint32_t i = 0; i < smaller(table->function_count, FUNCTIONS_TRIED) && checked < TREES_CHECKED;
	     i++) {
		struct go_function function = function_numbered(table, i);
		uint32_t tree = inline_tree(table, &function);
		struct inlined_call call;

		if (tree == NONE)
			continue;
		if (!read_inlined(table, &function, tree, 0, &call) ||
		    inline_index(table, &function, call.distance) != NONE)
			return false;
		/* The first name is as good as any, but so would zeroes be. */
		checked += call.name != 0;
	}
	return checked;
}

/* The word that leads to them moves from release to release, with no change of the magic. */
static void find_inline_trees(struct go_table *table, const struct go_image *image, const uint8_t *module)
{
	for (size_t i = MODULE_FIRST_FUNCDATA; i < MODULE_WORDS; i++) {
		table->inline_trees = region_at(image, word_of(image, module, i));
		if (has_sound_inline_trees(table))
			return;
	}
	table->inline_trees = (struct go_region){0};
}

static bool read_module(struct go_table *table, const struct go_image *image, const uint8_t *module)
{
	struct go_region *parts[MODULE_PARTS] = {&table->names, &table->units, &table->files, &table->values,
						 &table->functions};
	uint64_t address = word_of(image, module, 0);
	struct {
		uint32_t magic;
		uint8_t gap[2], quantum, word_size;
		uint8_t words[HEADER_WORDS * sizeof(uint64_t)];
	} header;

	if (read_part(image->fd, region_at(image, address), 0, &header, sizeof(header)) != sizeof(header) ||
	    header.word_size != image->word_size || !header.quantum)
		return false;
	*table = (struct go_table){.fd = image->fd,
				   .quantum = header.quantum,
				   .text = word_of(image, module, MODULE_TEXT),
				   .function_count = word_of(image, header.words, HEADER_FUNCTION_COUNT)};
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].magic == header.magic)
			table->format = &formats[i];
	for (size_t i = 0; i < MODULE_PARTS; i++) {
		uint64_t start = word_of(image, module, 1 + 3 * i),
			 length = word_of(image, module, 2 + 3 * i);

		if (start != address + word_of(image, header.words, HEADER_PARTS + i))
			return false;
		*parts[i] = region_at(image, start);
		parts[i]->size = smaller(parts[i]->size, parts[i] == &table->units ? 4 * length : length);
	}
	/* They differ where the linker has split the code, and distances then need another table. */
	return table->format && table->function_count &&
	       table->text + start_of(table, table->function_count) == word_of(image, module, MODULE_MAX_PC);
}

/* The names follow the header, and a slice that the linker made has no spare room. */
static bool resembles_module(const struct go_image *image, const uint8_t *words)
{
	uint64_t header_size = word_of(image, words, 1) - word_of(image, words, 0);

	if (!header_size || header_size > MOST_HEADER_BYTES)
		return false;
	for (size_t i = 0; i < MODULE_PARTS; i++)
		if (!word_of(image, words, 2 + 3 * i) ||
		    word_of(image, words, 2 + 3 * i) != word_of(image, words, 3 + 3 * i))
			return false;
	return true;
}

bool go_table_find(struct go_table *table, const struct go_image *image, const uint8_t *data, size_t size)
{
	size_t module_size = (size_t)MODULE_WORDS * image->word_size;
	unsigned tried = 0;

	for (size_t at = 0; at + module_size <= size && tried < MOST_HEADERS; at += image->word_size) {
		if (!resembles_module(image, data + at))
			continue;
		if (read_module(table, image, data + at)) {
			find_inline_trees(table, image, data + at);
			return true;
		}
		tried++;
	}
	*table = (struct go_table){0};
	return false;
}
