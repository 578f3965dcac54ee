/* The name and line of a place in a Java method. */
#include "user/symbols/runtime/jvm/jvm.h"

#define END_OF_LINES 0
#define LONG_STEP 0xff
#define MOST_UNITS 1024

struct stream {
	const struct routine_part *table;
	size_t at;
};

struct line_start {
	int64_t index; /* of a bytecode */
	int64_t line;
};

static unsigned next_byte(struct stream *stream)
{
	return stream->at < stream->table->size ? stream->table->bytes[stream->at++] : END_OF_LINES;
}

/* The sign is in the lowest bit. */
static int64_t next_signed(struct stream *stream)
{
	uint32_t value = 0;

	for (unsigned i = 0; i < JVM_NUMBER_BYTES; i++) {
		unsigned byte = next_byte(stream);

		value += (byte - stream->table->trait) << 6 * i;
		if (byte < JVM_NUMBER_GOES_ON)
			break;
	}
	return value & 1 ? ~(int64_t)(value >> 1) : value >> 1;
}

/* The table has steps of the index and of the line. False at its end. */
static bool next_start(struct stream *stream, struct line_start *start)
{
	unsigned step = next_byte(stream);

	start->index += step == LONG_STEP ? next_signed(stream) : step >> 3;
	start->line += step == LONG_STEP ? next_signed(stream) : step & 7;
	return step != END_OF_LINES;
}

static unsigned checked_line(int64_t line)
{
	return line > 0 && line <= UINT16_MAX ? line : 0;
}

/* The starts are in no order. The nearest before the index counts. */
static unsigned line_of(const struct routine_part *table, int64_t index)
{
	struct stream stream = {table, 0};
	struct line_start start = {0}, best = {0};

	while (next_start(&stream, &start)) {
		if (start.index == index)
			return checked_line(start.line);
		if (start.index < index && start.index >= best.index)
			best = start;
	}
	return checked_line(best.line);
}

/* Where a frame's place is unknown, only a method of one line has a line. */
static unsigned only_line(const struct routine_part *table)
{
	struct stream stream = {table, 0};
	struct line_start start = {0};
	int64_t first = next_start(&stream, &start) ? start.line : 0;

	while (next_start(&stream, &start))
		if (start.line != first)
			return 0;
	return checked_line(first);
}

/* Modified UTF-8 encodes UTF-16, half by half. Returns how many units there are now. */
static size_t add_units(uint16_t units[MOST_UNITS], size_t count, const struct routine_part *text)
{
	for (size_t i = 0; text->bytes && i < text->size && count < MOST_UNITS; i++) {
		unsigned byte = text->bytes[i];

		if (byte >> 6 == 2 && count)
			units[count - 1] = units[count - 1] << 6 | (byte & 0x3f);
		else
			units[count++] = byte < 0x80 ? byte : byte < 0xe0 ? byte & 0x1f : byte & 0xf;
	}
	return count;
}

static void text_of_units(char *out, size_t size, const uint16_t *units, size_t count)
{
	text_of_part(
		out, size,
		&(struct routine_part){(const unsigned char *)units, count * sizeof(*units), sizeof(*units)});
}

void jvm_name(const struct routine_part *routine, const struct routine_part *source, uint64_t position,
	      struct routine_name *out)
{
	uint16_t units[MOST_UNITS];
	size_t count = add_units(units, 0, &routine[JVM_CLASS]);

	if (count && count < MOST_UNITS && routine[JVM_METHOD].bytes) {
		for (size_t i = 0; i < count; i++)
			units[i] = units[i] == '/' ? '.' : units[i];
		units[count++] = '.';
		text_of_units(out->function, sizeof(out->function), units,
			      add_units(units, count, &routine[JVM_METHOD]));
	}
	text_of_units(out->file, sizeof(out->file), units, add_units(units, 0, &routine[JVM_FILE]));
	if (routine[JVM_LINES].bytes)
		out->line = position <= UINT16_MAX ? line_of(&routine[JVM_LINES], (int64_t)position)
						   : only_line(&routine[JVM_LINES]);
}

/* NULL for any other letter. */
static const char *primitive_name(char letter)
{
	static const char *const names[] = {"Zboolean", "Bbyte", "Cchar",  "Sshort",
					    "Iint",	"Jlong", "Ffloat", "Ddouble"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i][0] == letter)
			return names[i] + 1;
	return NULL;
}

void jvm_type_name(const char *internal, char *out, size_t size)
{
	size_t dimensions = strspn(internal, "[");
	const char *element = internal + dimensions;
	size_t length = strlen(element);

	if (dimensions && length == 1) {
		element = primitive_name(*element) ?: "";
		length = strlen(element);
	} else if (dimensions) {
		length = *element == 'L' && element[length - 1] == ';' ? length - 2 : 0;
		element += length > 0;
	}

	/* A lambda's class has its address behind its name. */
	const char *address = strstr(element, "+0x");
	uint16_t units[MOST_UNITS];
	char whole[MOST_UNITS];

	length = address ? smaller(length, (size_t)(address - element)) : length;

	size_t count = add_units(units, 0, &(struct routine_part){(const unsigned char *)element, length, 0});

	for (size_t i = 0; i < count; i++)
		units[i] = units[i] == '/' ? '.' : units[i];
	text_of_units(whole, sizeof(whole), units, count);
	while (count && dimensions--)
		add_text(whole, "[]");

	/* Of one that is too long, the package says least. */
	const char *shown = whole;

	while (strlen(shown) >= size && strchr(shown, '.'))
		shown = strchr(shown, '.') + 1;
	text_clean(out, size, shown, sizeof(whole));
}
