#include "user/symbols/elf/frame_walk.h"

#include <unistd.h>

#include "user/base/machine.h"
#include "user/symbols/bare/caller.h"
#include "user/symbols/elf/file_cache.h"
#include "user/symbols/go/step.h"

#define FAKE_PID 1

/* How to get from a frame to its caller. Only x86-64 has any but the first. */
enum method {
	BY_LIBDW, /* by unwind tables, or by the frame pointer in code that has no file */
	BY_GO_TABLE,
	BY_CODE,
};

struct walker {
	struct frame_walk *walk;
	Dwfl *session;
	struct cursor cursor;
	struct code code;
	struct go_walk go;
	/* Of the cursor's frame. */
	const struct walk_module *module;
	enum method method;
	struct go_function function;
	bool is_signal_frame;
	/* Of one run of libdw. */
	bool has_started;
	bool read_past_copy;
	enum step outcome;
};

struct frame_walk *frame_walk_new(const struct stack_copy *copy, size_t *size)
{
	const struct stack_copy *outer = copy->outer;
	size_t outer_at = (sizeof(struct frame_walk) + copy->size + 7) & ~7ULL;

	*size = outer_at + (outer ? sizeof(*outer) + outer->size : 0);

	struct frame_walk *walk = must_calloc(1, *size);

	memcpy(&walk->copy, copy, sizeof(*copy) + copy->size);
	if (outer) {
		walk->outer_at = outer_at;
		memcpy((char *)walk + outer_at, outer, sizeof(*outer) + outer->size);
	}
	return walk;
}

static const struct walk_module *module_at(const struct frame_walk *walk, uint64_t address)
{
	for (size_t i = 0; i < walk->module_count; i++)
		if (address >= walk->modules[i].start && address < walk->modules[i].end)
			return &walk->modules[i];
	return NULL;
}

static size_t read_code(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
	const struct walk_module *module = module_at(((struct walker *)context)->walk, address);

	return module ? file_cache_read(module->reader->fd, address - module->start + module->file_offset,
					bytes, smaller(size, module->end - address))
		      : 0;
}

/* Not by the reader's own index, which must wait until it may look for a debug file. */
static uint64_t function_start(void *context, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(((struct walker *)context)->session, address);
	GElf_Off offset;
	GElf_Sym symbol;

	return module && dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL) &&
			       offset < symbol.st_size
		       ? address - offset
		       : 0;
}

/* By DWARF's numbering. */
static unsigned sp_register(const struct stack_copy *copy)
{
	return ON_ARM64 ? 31 : copy->bits == 32 ? 4 : 7;
}

static bool is_x86_64(const struct stack_copy *copy)
{
	return !ON_ARM64 && copy->bits == 64;
}

static bool has_unwind_entry(struct walker *walker, uint64_t address)
{
	Dwarf_CFI *(*const tables[])(Dwfl_Module *, Dwarf_Addr *) = {dwfl_module_eh_cfi,
								     dwfl_module_dwarf_cfi};
	Dwfl_Module *module = dwfl_addrmodule(walker->session, address);

	for (size_t i = 0; module && i < ARRAY_SIZE(tables); i++) {
		Dwarf_Addr bias;
		Dwarf_CFI *table = tables[i](module, &bias);
		Dwarf_Frame *entry;

		if (table && dwarf_cfi_addrframe(table, address - bias, &entry) == 0) {
			(void)dwarf_frame_info(entry, NULL, NULL, &walker->is_signal_frame);
			free(entry);
			return true;
		}
	}
	return false;
}

static enum method choose_method(struct walker *walker)
{
	const struct walk_module *module = walker->module;
	uint64_t inside = cursor_inside(&walker->cursor);

	walker->is_signal_frame = false;
	if (!module || !is_x86_64(walker->cursor.copy))
		return BY_LIBDW;
	if (go_function_at(&module->reader->go_table, inside - module->bias, &walker->function))
		return BY_GO_TABLE;
	return has_unwind_entry(walker, inside) ? BY_LIBDW : BY_CODE;
}

/* Notes the frame that the cursor has come to. */
static struct walk_step *arrive(struct walker *walker)
{
	struct frame_walk *walk = walker->walk;
	const struct cursor *cursor = &walker->cursor;
	struct walk_step *step = &walk->steps[walk->step_count++];

	*step = (struct walk_step){.address = cursor->pc,
				   .sp = cursor->registers[sp_register(cursor->copy)],
				   .exact = cursor->exact,
				   .guessed = cursor->guessed};
	walker->module = module_at(walk, cursor_inside(cursor));
	walk->suspect = walker->module ? walker->module->suspect : walk->suspect;
	walker->method = choose_method(walker);
	step->has_no_table = walker->method == BY_CODE;
	return step;
}

/* Takes the last step back if it led to where no code can be. */
static bool is_sound(struct frame_walk *walk, const struct walk_step *step)
{
	bool sound = step->address >= LOWEST_CODE || step->exact;

	walk->step_count -= !sound;
	return sound;
}

static int on_frame(Dwfl_Frame *state, void *context)
{
	struct walker *walker = context;
	struct cursor *cursor = &walker->cursor;

	/* The first is the cursor's own. */
	if (!walker->has_started) {
		walker->has_started = true;
		return DWARF_CB_OK;
	}
	if (!dwfl_frame_pc(state, &cursor->pc, NULL))
		return DWARF_CB_ABORT;
	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		if (dwfl_frame_reg(state, i, &cursor->registers[i]))
			cursor->registers[i] = 0;
	cursor->exact = walker->is_signal_frame;

	struct walk_step *step = arrive(walker);

	/* To answer this, libdw unwinds the frame. */
	if (walker->method == BY_LIBDW)
		(void)dwfl_frame_pc(state, &step->address, &step->exact);
	walker->outcome = is_sound(walker->walk, step) ? STEP_TAKEN : STEP_FAILED;
	return walker->outcome == STEP_TAKEN && walker->method == BY_LIBDW &&
			       walker->walk->step_count < STACK_MAX_DEPTH
		       ? DWARF_CB_OK
		       : DWARF_CB_ABORT;
}

static pid_t next_thread(Dwfl *session, void *context, void **thread_context)
{
	if (*thread_context)
		return 0;
	*thread_context = context;
	return FAKE_PID;
}

/* Whether this is where a 32-bit signal handler returns to, in the vDSO. */
static bool is_sigreturn_stub(const struct frame_walk *walk, uint64_t address)
{
	static const char plain[] = "\x58\xb8\x77\0\0\0\xcd\x80", realtime[] = "\xb8\xad\0\0\0\xcd\x80";
	const struct walk_module *module = walk->copy.bits == 32 ? module_at(walk, address) : NULL;
	char code[sizeof(plain)];

	return module && module->is_vdso &&
	       pread(module->reader->fd, code, sizeof(code), (off_t)(address - module->start)) ==
		       sizeof(code) &&
	       (memcmp(code, plain, sizeof(plain) - 1) == 0 ||
		memcmp(code, realtime, sizeof(realtime) - 1) == 0);
}

static bool read_memory(Dwfl *session, Dwarf_Addr address, Dwarf_Word *result, void *context)
{
	struct walker *walker = context;

	if (!cursor_read(&walker->cursor, address, result)) {
		walker->read_past_copy = true;
		return false;
	}
	/* libdw looks one byte before a return address, which newer kernels' tables do not cover. */
	*result += is_sigreturn_stub(walker->walk, *result);
	return true;
}

/* libdw takes its first frame to be exact, so it starts within a call as if that were still being made. */
static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct cursor *cursor = &((struct walker *)context)->cursor;
	uint64_t inside = cursor_inside(cursor);
	int ip = cursor->copy->bits == 32 ? 8 : 16;

	if (!ON_ARM64)
		return dwfl_thread_state_registers(thread, 0, ip, cursor->registers) &&
		       dwfl_thread_state_registers(thread, ip, 1, &inside);
	dwfl_thread_state_register_pc(thread, inside);
	return dwfl_thread_state_registers(thread, 0, REGISTER_COUNT, cursor->registers);
}

/* Goes on for as long as it can, and notes each frame. */
static enum step run_libdw(struct walker *walker)
{
	walker->has_started = walker->read_past_copy = false;
	walker->outcome = STEP_FAILED;

	int result = dwfl_getthread_frames(walker->session, FAKE_PID, on_frame, walker);

	if (result == DWARF_CB_ABORT && walker->outcome == STEP_TAKEN && walker->method != BY_LIBDW)
		return STEP_TAKEN;
	return walker->read_past_copy ? STEP_PAST_COPY : result ? STEP_FAILED : STEP_OUTERMOST;
}

static enum step leave_signal_frame(struct walker *walker)
{
	struct cursor *cursor = &walker->cursor;
	enum step step = step_out_of_signal(cursor);

	walker->walk->steps[walker->walk->step_count - 1].exact = true;
	if (walker->go.goroutine && walker->go.goroutine->sp == cursor->registers[X86_RSP]) {
		cursor->copy = walker->go.goroutine;
		walker->go.goroutine = NULL;
	}
	return step;
}

static enum step advance(struct walker *walker)
{
	struct cursor *cursor = &walker->cursor;
	const struct walk_module *module = walker->module;
	enum step step;

	if (is_x86_64(cursor->copy) && is_signal_return(&walker->code, cursor->pc))
		step = leave_signal_frame(walker);
	else if (walker->method == BY_GO_TABLE)
		step = go_step(&walker->go, cursor, &module->reader->go_table, module->bias,
			       &walker->function);
	else if (walker->method == BY_CODE)
		step = bare_step(cursor, &walker->code);
	else
		return run_libdw(walker);
	return step != STEP_TAKEN || is_sound(walker->walk, arrive(walker)) ? step : STEP_FAILED;
}

static struct cursor first_cursor(const struct stack_copy *copy)
{
	struct cursor cursor = {.copy = copy, .pc = copy->ip, .exact = true};
	uint64_t caller = 0;

	memcpy(cursor.registers, copy->registers, sizeof(cursor.registers));
	(void)copy_read_return_address(copy, &caller);
	if (ON_ARM64)
		cursor.registers[ARM64_LINK_REGISTER % REGISTER_COUNT] = caller;
	if (copy->jumped) {
		cursor.pc = caller;
		cursor.exact = false;
		cursor.registers[sp_register(copy)] += ON_ARM64 ? 0 : copy->bits / 8;
	}
	return cursor;
}

/* libdw learns the architecture from an ELF file. A header alone will do. */
static Elf *architecture(unsigned bits)
{
	static Elf32_Ehdr narrow = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
		.e_machine = EM_386,
	};
	static Elf64_Ehdr wide = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
		.e_machine = ON_ARM64 ? EM_AARCH64 : EM_X86_64,
	};

	(void)elf_version(EV_CURRENT);
	return bits == 32 ? elf_memory((char *)&narrow, sizeof(narrow))
			  : elf_memory((char *)&wide, sizeof(wide));
}

void walk_frames(struct frame_walk *walk)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = next_thread,
		.memory_read = read_memory,
		.set_initial_registers = set_registers,
	};
	struct walker walker = {
		.walk = walk,
		.session = elf_reader_session(),
		.cursor = first_cursor(&walk->copy),
		.code = {.read = read_code, .function_start = function_start, .context = &walker},
		.go = {.code = &walker.code,
		       .goroutine = walk->outer_at ? (void *)((char *)walk + walk->outer_at) : NULL},
	};
	Elf *elf = architecture(walk->copy.bits);
	enum step step = STEP_FAILED;

	for (size_t i = 0; i < walk->module_count; i++)
		(void)elf_reader_report(walk->modules[i].reader, walker.session, walk->modules[i].bias);
	(void)dwfl_report_end(walker.session, NULL, NULL);
	if (elf && dwfl_attach_state(walker.session, elf, FAKE_PID, &callbacks, &walker)) {
		(void)arrive(&walker);
		do
			step = advance(&walker);
		while (step == STEP_TAKEN && walk->step_count < STACK_MAX_DEPTH);
	}
	walk->end = step == STEP_OUTERMOST ? STACK_COMPLETE
		    : step == STEP_FAILED  ? STACK_NO_UNWIND_INFO
					   : STACK_TOO_DEEP;
	dwfl_end(walker.session);
	(void)elf_end(elf);
}
