/* libFuzzer's way into each parser that explain does not reach. PARSER in the environment names one. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/cli/commands/commands.h"
#include "user/cli/dispatch.h"
#include "user/cli/options.h"
#include "user/diagnose/crash/instruction.h"
#include "user/host/binary_file.h"
#include "user/host/cgroup.h"
#include "user/host/containers.h"
#include "user/host/nvidia_driver.h"
#include "user/host/proc.h"
#include "user/klog/live/log_cursor.h"
#include "user/model/event/identity.h"
#include "user/probes/decode.h"
#include "user/symbols/bare/caller.h"
#include "user/symbols/elf/elf_file.h"
#include "user/symbols/elf/file_cache.h"
#include "user/symbols/elf/lookup.h"
#include "user/symbols/go/buckets.h"
#include "user/symbols/go/variables.h"
#include "user/symbols/runtime/perf_map.h"
#include "user/worker/rooted.h"

#define ID "0000000000000000000000000000000000000000000000000000000000000001"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* `input` has a NUL after its `size` bytes, and may be changed. */
typedef void parser(char *input, size_t size);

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

/* Fills `object` from the start of the input, as far as that goes, and moves past it. */
static void take(void *object, size_t wanted, char **input, size_t *size)
{
	size_t length = smaller(wanted, *size);

	memcpy(object, *input, length);
	*input += length;
	*size -= length;
}

static int file_with(const char *input, size_t size)
{
	int fd = memfd_create("input", 0);

	require(pwrite(fd, input, size, 0) == (ssize_t)size);
	return fd;
}

/* A folder in TMPDIR, which is left for whoever set that to remove. */
static const char *scratch(void)
{
	static char folder[PATH_MAX];

	if (!folder[0]) {
		set_text(folder, "%s/parsers.XXXXXX", getenv("TMPDIR") ?: "/tmp");
		require(mkdtemp(folder));
	}
	return folder;
}

static void write_file(char *path, const char *input, size_t size)
{
	for (char *slash = path + strlen(scratch()); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		(void)mkdir(path, 0700);
	}

	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);

	require(write(fd, input, size) == (ssize_t)size);
}

static void text(char *input, size_t size)
{
	size_t room = 1 + size % 61;
	auto_free char *clean = must_calloc(room, 1), *cut = must_calloc(room / 2 + 1, 1);

	text_clean(clean, room, input, size);
	for (const unsigned char *byte = (unsigned char *)clean; *byte; byte++)
		require(*byte >= ' ' && *byte != 0x7f && *byte < 0xf5);
	require_clean(clean);
	text_format(cut, room / 2 + 1, "%s", clean);
	require_clean(cut);
}

static void wire_path(char *input, size_t size)
{
	struct wire_path path = {0};
	char clean[128];

	take(&path, sizeof(path), &input, &size);

	auto_free char *joined = join_path(&path);

	text_clean(clean, sizeof(clean), joined, PATH_SIZE);
	require_clean(clean);
}

static void perf_map(char *input, size_t size)
{
	struct jit_name names[] = {
		{.address = 0}, {.address = 0x1008}, {.address = 0x1008}, {.address = UINT64_MAX}};
	auto_close int fd = file_with(input, size);

	perf_map_read(fd, names, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		require_clean(names[i].function);
	require(strcmp(names[1].function, names[2].function) == 0);
}

static void maps_line(char *input, size_t size)
{
	struct proc_mapping mapping;

	if (proc_parse_mapping(input, &mapping))
		require(mapping.listed.start < mapping.listed.end &&
			ends_with(mapping.path, mapping.listed.name));
}

static void stat_file(char *input, size_t size)
{
	struct proc_stat fields;

	(void)proc_parse_stat(input, &fields);
}

static void mountinfo(char *input, size_t size)
{
	char path[PATH_MAX];

	(void)mount_leads_to(input, 8 << 20 | 1, "/srv a/app", path);
}

static void file_path(char *input, size_t size)
{
	struct stat status;
	auto_close int fd = find_in_root(0, input, ANY_USER, &status);

	require(fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & S_IROTH));
}

static void cgroup_path(char *input, size_t size)
{
	auto_free char *cgroup = text_clean_copy(input);
	struct workload workload = workload_of(cgroup);
	char label[WORKLOAD_LABEL_SIZE];

	workload_label(&workload, label);
	require_clean(label);
	/* They become parts of paths and of glob patterns. */
	require(!workload.container_id[strspn(workload.container_id, "0123456789abcdef")]);
	require(!workload.pod_uid[strspn(workload.pod_uid, "0123456789abcdef-")]);
}

static void memory_stat(char *input, size_t size)
{
	struct cgroup_usage usage;

	(void)cgroup_parse_usage(input, &usage);
}

/* The first byte picks a runtime's file. The kubelet's says all in its name. */
static void container_file(char *input, size_t size)
{
	static const char *const files[] = {
		"/var/lib/docker/containers/" ID "/config.v2.json",
		"/run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
		"/var/lib/containers/storage/overlay-containers/containers.json",
	};
	struct workload workload = {.container_id = ID};
	char path[PATH_MAX], label[WORKLOAD_LABEL_SIZE];
	uint8_t choice = 0;

	take(&choice, 1, &input, &size);
	choice %= ARRAY_SIZE(files) + 1;
	if (choice < ARRAY_SIZE(files)) {
		set_text(path, "%s%s", scratch(), files[choice]);
	} else {
		set_text(path, "%s/var/log/containers/%.180s-" ID ".log", scratch(), base_name(input));
		set_text(workload.pod_uid, "1");
	}
	write_file(path, input, size);
	(void)containers_find_names(scratch(), &workload);
	require(unlink(path) == 0);
	workload_label(&workload, label);
	require_clean(label);
}

static void instruction(char *input, size_t size)
{
	auto_free uint8_t *code = must_calloc(16, 1);
	uint64_t registers[REGISTER_COUNT] = {0}, pointer;

	take(code, 16, &input, &size);
	take(registers, sizeof(registers), &input, &size);
	(void)instruction_use(code, registers, &pointer);
}

static void nvidia_ioctl(char *input, size_t size)
{
	struct wire_gpu_call record = {0};
	struct gpu_call call;
	char version[17] = "";

	take(version, sizeof(version) - 1, &input, &size);
	take(&record.command, sizeof(record) - offsetof(struct wire_gpu_call, command), &input, &size);

	struct nvidia_layout layout = nvidia_layout_of(version);

	require(!nvidia_call_decode(&layout, &record, &call) || call.call != CALL_NONE);
}

static void nvidia_card(char *input, size_t size)
{
	struct gpu_card card;

	if (card_parse_information(input, &card)) {
		require(card.minor < GPU_DEVICE_MINORS);
		require_clean(card.pci);
		require_clean(card.uuid);
	}
}

/* Whatever is accepted can be saved, and is then read back. */
static void state_file(char *input, size_t size)
{
	struct log_cursor cursor;
	char path[PATH_MAX];

	set_text(path, "%s/state", scratch());
	write_file(path, input, size);
	if (log_cursor_open(&cursor, path) == 0) {
		log_cursor_save(&cursor, size);
		log_cursor_close(&cursor);
		require(log_cursor_open(&cursor, path) == 0 && cursor.sequence == size);
	}
	log_cursor_close(&cursor);
	require(unlink(path) == 0);
}

static void options(char *input, size_t size)
{
	char *words[64] = {"memtrace"};
	struct options parsed;
	size_t count = 1;

	/* getopt remembers where in the last input it stopped. */
	optind = 0;
	(void)getopt(1, words, "+");
	for (char *word = input; word < input + size && count + 1 < ARRAY_SIZE(words);
	     word += strlen(word) + 1)
		words[count++] = word;
	if (command_line_parse(&parsed, (int)count, words) == &trace_command && !parsed.help &&
	    !parsed.version)
		require(!!parsed.pid_count + !!parsed.command + !!parsed.cgroup + parsed.all == 1 &&
			parsed.pid_count <= MAX_TARGETS && parsed.warn_percent <= 100);
}

static void elf(char *input, size_t size)
{
	static struct lookup lookup = {.use_debug_files = true, .want_lines = true, .search.user = ANY_USER};
	auto_close int fd = file_with(input, size);
	struct elf_outline outline;
	uint64_t bias;

	lookup.reader = elf_reader_open(fd, &outline);
	if (!lookup.reader)
		return;
	(void)elf_outline_bias(&outline, &(struct code_range){.end = size}, &bias);
	for (uint64_t back = 16; back <= 64; back += 16) {
		lookup.offset = outline.code->address + outline.code->size - back;
		look_up(&lookup);
		require(lookup.count >= 1 && lookup.count <= MAX_INLINE_DEPTH);
		require_clean(lookup.names->function);
		require_clean(lookup.names->file);
	}
	elf_reader_close(lookup.reader);
}

/* Go's table, in a file that is mapped at address 0 and begins with the runtime's description of it. */
static void go_table(char *input, size_t size)
{
	auto_close int fd = file_with(input, size);
	struct go_image image = {fd, 8, {{.size = size}}};
	static struct go_place places[4];
	struct go_table table;

	if (go_table_find(&table, &image, (uint8_t *)input, size)) {
		for (uint64_t address = table.text; address - table.text < 256; address += 5) {
			size_t count = go_places_at(&table, address, places, ARRAY_SIZE(places));

			require(count <= ARRAY_SIZE(places));
			for (size_t i = 0; i < count; i++)
				require(strnlen(places[i].function, GO_NAME_SIZE) < GO_NAME_SIZE);
			require(go_inlined_callers(&table, address, (uint64_t[GO_MOST_INLINED]){0}) <=
				GO_MOST_INLINED);
		}
		(void)go_find_variables(&table, -table.text, &(struct go_variables){0});
	}
	file_cache_forget(fd);
}

/* The memory of a Go program, which begins with its profile's rate and the head of its list. Also as code. */
static void go_profile(char *input, size_t size)
{
	auto_close int memory = file_with(input, size);
	static struct go_profile profile;

	(void)go_variable_in((uint8_t *)input, size, 0, size % 3);
	if (!go_read_buckets(memory, &(struct go_table){0}, &(struct go_variables){.buckets = 8}, 0,
			     &profile))
		return;
	require(profile.count <= GO_PROFILE_STACKS);
	for (const struct go_stack *stack = profile.stacks; stack < profile.stacks + profile.count; stack++)
		require(stack->depth <= STACK_MAX_DEPTH && stack->samples && stack->bytes <= profile.bytes &&
			(stack == profile.stacks || stack->bytes <= stack[-1].bytes));
}

#define BARE_CODE 0x100000
#define BARE_CODE_BYTES 256
#define BARE_STACK 0x200000

static size_t read_bare_code(void *code, uint64_t address, uint8_t *bytes, size_t size)
{
	uint64_t offset = address - BARE_CODE;

	size = offset < BARE_CODE_BYTES ? smaller(size, BARE_CODE_BYTES - offset) : 0;
	memcpy(bytes, (uint8_t *)code + offset % BARE_CODE_BYTES, size);
	return size;
}

static uint64_t bare_function_start(void *code, uint64_t address)
{
	return address & -64ULL;
}

/* A byte each for the place and for rbp, then code with no unwind table, and then its stack. */
static void bare_code(char *input, size_t size)
{
	uint8_t start[2] = {0}, bytes[BARE_CODE_BYTES] = {0};
	struct code code = {read_bare_code, bare_function_start, bytes, 0};

	take(start, sizeof(start), &input, &size);
	take(bytes, sizeof(bytes), &input, &size);

	auto_free struct stack_copy *copy = must_calloc(1, sizeof(*copy) + size);
	struct cursor cursor = {copy, .pc = BARE_CODE + start[0], .exact = true};

	*copy = (struct stack_copy){.sp = BARE_STACK, .bits = 64, .size = size};
	memcpy(copy->bytes, input, size);
	cursor.registers[X86_RSP] = BARE_STACK;
	cursor.registers[X86_RBP] = BARE_STACK + 8ULL * start[1];
	/* Each step must lead outward, so this ends. */
	for (uint64_t sp = BARE_STACK; bare_step(&cursor, &code) == STEP_TAKEN;
	     sp = cursor.registers[X86_RSP])
		require(cursor.registers[X86_RSP] > sp && code.decoded <= INSTRUCTIONS_PER_STACK);
}

static parser *chosen_parser(void)
{
#define PARSER(name)                                                                                         \
	{                                                                                                    \
#name, name                                                                                  \
	}
	static const struct {
		const char *name;
		parser *parse;
	} table[] = {
		PARSER(text),	     PARSER(wire_path),	     PARSER(perf_map),	  PARSER(maps_line),
		PARSER(stat_file),   PARSER(mountinfo),	     PARSER(file_path),	  PARSER(cgroup_path),
		PARSER(memory_stat), PARSER(container_file), PARSER(instruction), PARSER(nvidia_ioctl),
		PARSER(nvidia_card), PARSER(state_file),     PARSER(options),	  PARSER(elf),
		PARSER(go_table),    PARSER(go_profile),     PARSER(bare_code),
	};

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (strcmp(table[i].name, getenv("PARSER") ?: "") == 0)
			return table[i].parse;
	abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static parser *parse;
	auto_free char *input = memcpy(must_calloc(size + 1, 1), data, size);

	parse = parse ?: chosen_parser();
	parse(input, size);
	return 0;
}
