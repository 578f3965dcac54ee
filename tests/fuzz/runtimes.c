/* libFuzzer's way into all that reads a traced program's memory. Two bytes pick the reader and the runtime.
 */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/jvm_heap.h"
#include "tests/unit/v8_heap.h"
#include "user/diagnose/runtime/runtime.h"
#include "user/symbols/runtime/language.h"
#include "user/words/stacks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
	const uint8_t *data;
	size_t size;
};

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void require_clean(const char *text)
{
	static char clean[1 << 16];

	text_clean(clean, sizeof(clean), text, SIZE_MAX);
	require(strcmp(clean, text) == 0);
}

/* Returns how many bytes there were. */
static size_t take(struct input *input, void *object, size_t wanted)
{
	size_t length = smaller(wanted, input->size);

	memcpy(object, input->data, length);
	input->data += length;
	input->size -= length;
	return length;
}

static void read_output(enum runtime runtime, struct input input)
{
	static const int statuses[] = {SIGABRT, 1 << 8, 2 << 8};
	static struct output_event output;

	output.head_size = take(&(struct input){input.data, input.size}, output.head, sizeof(output.head));
	output.tail_size = take(&input, output.tail, sizeof(output.tail));
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++) {
		struct last_words words = {0};

		output.status = statuses[i];
		require(read_last_words(&output, runtime, true, &words) == !!words.text[0]);
		require_clean(words.text);
		require_clean(backtrace_line(words.stack, SIZE_MAX, false).text);
		stack_unref(words.stack);
	}
}

/* A position, and then each part after a byte of size and two of trait. */
static void name_frame(const struct language *language, struct input input)
{
	struct routine_part parts[2 * ROUTINE_PARTS] = {0};
	static struct routine_name name;
	uint64_t position = 0;

	take(&input, &position, sizeof(position));
	for (size_t i = 0; i < ARRAY_SIZE(parts) && input.size > 3; i++) {
		uint8_t size;
		uint16_t trait;

		take(&input, &size, sizeof(size));
		take(&input, &trait, sizeof(trait));
		size = smaller(size, input.size);

		void *bytes = must_resize(NULL, size ?: 1, 1);

		parts[i] = (struct routine_part){
			.bytes = bytes, .size = take(&input, bytes, size), .trait = trait};
	}
	name = (struct routine_name){0};
	language->name(parts, parts + ROUTINE_PARTS, position, &name);
	require_clean(name.function);
	require_clean(name.file);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		free((void *)parts[i].bytes);
}

/* The input is both the layout and, from address 0, the process's memory. */
static void read_figures(const struct language *language, struct input input)
{
	auto_close int memory = memfd_create("memory", 0);
	struct runtime_layout layout = {0};
	struct runtime_reading reading = {0};

	require(pwrite(memory, input.data, input.size, 0) == (ssize_t)input.size);
	take(&input, layout.words, sizeof(layout.words));
	for (int i = 0; i < 2; i++)
		language->read(&(struct inspection){NULL, -1, memory, .base = 0}, &layout, &reading);
}

/* Chance finds no way into a heap, so the input spoils a good one: each three bytes are a place and a value.
 */
static void walk_jvm_heap(struct input input)
{
	struct made_up_jvm jvm = make_up_jvm(2);
	uint8_t patch[3];

	while (take(&input, patch, sizeof(patch)) == sizeof(patch)) {
		size_t place = patch[0] | patch[1] << 8;

		if (place >= 0xc000)
			((uint8_t *)&jvm.layout)[place % sizeof(jvm.layout)] = patch[2];
		else
			jvm.memory[place] = patch[2];
	}

	struct census census = census_of(&jvm);

	for (size_t i = 0; i < CENSUS_TYPES; i++)
		require_clean(census.types[i].name);
	free(jvm.memory);
}

/* Likewise, with the first byte of a place choosing among the layout, the roots and the start of a page. */
static void walk_v8_heap(struct input input)
{
	struct made_up_v8 *v8 = make_up_v8(2);
	uint8_t patch[3];

	while (take(&input, patch, sizeof(patch)) == sizeof(patch)) {
		size_t place = patch[0] / 4 << 8 | patch[1];

		if (patch[0] % 4 == 0)
			((uint8_t *)&v8->layout)[place % sizeof(v8->layout)] = patch[2];
		else if (patch[0] % 4 == 1)
			((uint8_t *)v8->roots)[place % sizeof(v8->roots)] = patch[2];
		else
			((uint8_t *)v8->pages)[place] = patch[2];
	}

	struct census census = last_census_of(v8);

	for (size_t i = 0; i < CENSUS_TYPES; i++)
		require_clean(census.types[i].name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};
	uint8_t choice[2] = {0};

	take(&input, choice, sizeof(choice));

	enum runtime runtime = choice[1] % RUNTIME_COUNT;
	const struct language *language = language_of(runtime);

	if (choice[0] == 'H' && runtime == RUNTIME_JVM)
		walk_jvm_heap(input);
	else if (choice[0] == 'H' && runtime == RUNTIME_V8)
		walk_v8_heap(input);
	else if (choice[0] % 3 == 0)
		read_output(runtime, input);
	else if (choice[0] % 3 == 1 && language)
		name_frame(language, input);
	else if (language && language->read)
		read_figures(language, input);
	return 0;
}
