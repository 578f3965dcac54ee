/* CPython: which build it is, and the name and line of a place in a code object. */
#include "user/model/kernel/python.h"
#include "user/symbols/runtime/language.h"

/* From 3.13 on, _PyRuntime begins with a table of offsets. This marks the place of one in that table. */
#define IN_TABLE 0x80000000U
#define TABLE_BYTES 2048
#define TABLE_COOKIE "xdebugpy"
#define TABLE_FREE_THREADED 16

#define NO_LINE (-128)

static const struct python_layout layouts[] = {
#include "user/symbols/runtime/python_layouts.inc"
};

static bool exports(const struct inspection *inspection, const char *name)
{
	return inspect_symbol(inspection, EXPORTED_SYMBOLS, name).st_value;
}

/* 0 if it is older than 3.9. Before 3.11 only the functions that each version added tell. */
static unsigned minor_version(const struct inspection *inspection)
{
	uint64_t address = inspect_symbol(inspection, EXPORTED_SYMBOLS, "Py_Version").st_value;
	uint32_t version;

	if (address && inspect_file(inspection, address, &version, sizeof(version)))
		return version >> 24 == 3 ? version >> 16 & 0xff : 0;
	return exports(inspection, "PyGC_IsEnabled")	       ? 10
	       : exports(inspection, "PyThreadState_GetFrame") ? 9
							       : 0;
}

/* False for a build whose objects are laid out otherwise. */
static bool follow_table(const struct inspection *inspection, struct python_layout *layout)
{
	uint64_t table[TABLE_BYTES / 8];

	if (!inspect_file(inspection, layout->runtime_address, table, sizeof(table)) ||
	    memcmp(table, TABLE_COOKIE, 8) != 0 || table[TABLE_FREE_THREADED / 8])
		return false;
	for (char *at = (char *)&layout->minor; at < (char *)(layout + 1); at += sizeof(uint32_t)) {
		uint32_t *offset = (uint32_t *)at;

		if (*offset & IN_TABLE)
			*offset = table[*offset % TABLE_BYTES / 8];
	}
	return true;
}

static enum recognition inspect(const struct inspection *inspection, struct runtime_build *build)
{
	GElf_Sym loop = inspect_symbol(inspection, EXPORTED_SYMBOLS, "_PyEval_EvalFrameDefault");
	struct python_layout layout = {0};

	if (!loop.st_value && !exports(inspection, "PyEval_EvalFrameEx"))
		return RUNTIME_ABSENT;

	unsigned minor = minor_version(inspection);

	if (minor)
		set_text(build->version, "Python 3.%u", minor);
	else
		set_text(build->version, "Python before 3.9");
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].minor == minor)
			layout = layouts[i];
	layout.runtime_address = inspect_symbol(inspection, EXPORTED_SYMBOLS, "_PyRuntime").st_value;
	layout.loop_address = loop.st_value;
	layout.loop_size = loop.st_size;
	if (!layout.minor || !layout.runtime_address)
		return RUNTIME_UNKNOWN_VERSION;
	if (minor >= 13 && !follow_table(inspection, &layout)) {
		add_text(build->version, " without the GIL");
		return RUNTIME_UNKNOWN_VERSION;
	}
	memcpy(build->layout.words, &layout, sizeof(layout));
	return RUNTIME_KNOWN;
}

/* Each decoder returns the line of the instruction at `offset`, or 0. In 3.9, pairs of steps. */
static int64_t line_by_steps(const struct routine_part *table, int64_t line, uint64_t offset)
{
	uint64_t reached = 0;

	for (size_t i = 0; i + 1 < table->size && (reached += table->bytes[i]) <= offset; i += 2)
		line += (int8_t)table->bytes[i + 1];
	return line;
}

/* In 3.10, pairs of a length and a step. */
static int64_t line_by_lengths(const struct routine_part *table, int64_t line, uint64_t offset)
{
	uint64_t reached = 0;

	for (size_t i = 0; i + 1 < table->size; i += 2) {
		int step = (int)(int8_t)table->bytes[i + 1];

		line += step == NO_LINE ? 0 : step;
		reached += table->bytes[i];
		if (reached > offset)
			return step == NO_LINE ? 0 : line;
	}
	return 0;
}

/* Six bits a byte, with the sign in the lowest. */
static int64_t signed_number(const struct routine_part *table, size_t at)
{
	int64_t value = 0;

	for (int shift = 0; at < table->size && shift <= 30; shift += 6) {
		value |= (int64_t)(table->bytes[at] & 63) << shift;
		if (!(table->bytes[at++] & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11, entries that begin with a byte whose top bit is set. */
static int64_t line_by_locations(const struct routine_part *table, int64_t line, uint64_t offset)
{
	enum {
		SAME_LINE = 10,
		LONG_STEP = 13,
		NO_LOCATION = 15
	};
	uint64_t reached = 0;

	for (size_t i = 0; i < table->size; i++) {
		int first = table->bytes[i], kind = first >> 3 & 15;

		if (!(first & 0x80))
			continue;
		if (kind >= SAME_LINE && kind != NO_LOCATION)
			line += kind < LONG_STEP ? kind - SAME_LINE : signed_number(table, i + 1);
		reached += 2 * (uint64_t)((first & 7) + 1);
		if (reached > offset)
			return kind == NO_LOCATION ? 0 : line;
	}
	return 0;
}

static void name(const struct routine_part *routine, const struct routine_part *source, uint64_t position,
		 struct routine_name *out)
{
	const struct routine_part *table = &routine[PYTHON_LINES];
	unsigned minor = table->trait >> PYTHON_MINOR_SHIFT;
	int64_t line = table->trait & ((1 << PYTHON_MINOR_SHIFT) - 1);

	text_of_part(out->function, sizeof(out->function), &routine[PYTHON_NAME]);
	text_of_part(out->file, sizeof(out->file), &routine[PYTHON_FILE]);
	/* A frame that has not begun to run stands just before its first instruction. */
	if (table->bytes && position <= INT64_MAX)
		line = (minor == 9    ? line_by_steps
			: minor == 10 ? line_by_lengths
				      : line_by_locations)(table, line, position);
	out->line = line > 0 && line <= INT32_MAX ? line : 0;
}

const struct language python_language = {inspect, name, NULL, NULL};
