#include "user/symbols/elf/frame_walk.h"

#include <unistd.h>

#include "user/base/machine.h"

#define FAKE_PID 1
#define LOWEST_CODE (64 * KIB)

#define ARM64_LINK_REGISTER 30

/* Above it, arm64 signs a return address. */
#define POINTER_MASK (ON_ARM64 ? (1ULL << 48) - 1 : ~0ULL)

bool copy_read_word(const struct stack_copy *copy, uint64_t offset, uint64_t *word)
{
	size_t width = copy->bits / 8;

	if (offset >= copy->size || copy->size - offset < width)
		return false;
	*word = 0;
	memcpy(word, copy->bytes + offset, width);
	*word &= POINTER_MASK;
	return true;
}

bool copy_read_return_address(const struct stack_copy *copy, uint64_t *address)
{
	if (!ON_ARM64)
		return copy_read_word(copy, 0, address);
	*address = copy->registers[ARM64_LINK_REGISTER % REGISTER_COUNT] & POINTER_MASK;
	return true;
}

static const struct walk_module *module_at(const struct frame_walk *walk, uint64_t address)
{
	for (size_t i = 0; i < walk->module_count; i++)
		if (address >= walk->modules[i].start && address < walk->modules[i].end)
			return &walk->modules[i];
	return NULL;
}

/* By DWARF's numbering. */
static unsigned sp_register(const struct stack_copy *copy)
{
	return ON_ARM64 ? 31 : copy->bits == 32 ? 4 : 7;
}

static int on_frame(Dwfl_Frame *state, void *context)
{
	struct frame_walk *walk = context;
	struct walk_step *step = &walk->steps[walk->step_count];

	if (!dwfl_frame_pc(state, &step->address, NULL))
		return DWARF_CB_ABORT;
	if (dwfl_frame_reg(state, sp_register(&walk->copy), &step->sp))
		step->sp = 0;

	const struct walk_module *module = module_at(walk, step->address);

	walk->suspect = module ? module->suspect : walk->suspect;
	step->exact = !walk->step_count++;
	/* To answer this, libdw unwinds the frame. */
	(void)dwfl_frame_pc(state, &step->address, &step->exact);
	if (step->address < LOWEST_CODE && !step->exact) {
		walk->step_count--;
		walk->end = STACK_NO_UNWIND_INFO;
		return DWARF_CB_ABORT;
	}
	return walk->step_count < STACK_MAX_DEPTH ? DWARF_CB_OK : DWARF_CB_ABORT;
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
	struct frame_walk *walk = context;

	if (!copy_read_word(&walk->copy, address - walk->copy.sp, result)) {
		walk->read_past_copy = true;
		return false;
	}
	/* libdw looks one byte before a return address, which newer kernels' tables do not cover. */
	*result += is_sigreturn_stub(walk, *result);
	return true;
}

static bool set_arm64_registers(Dwfl_Thread *thread, void *context)
{
	const struct stack_copy *copy = &((struct frame_walk *)context)->copy;
	uint64_t link = 0;

	(void)copy_read_return_address(copy, &link);
	dwfl_thread_state_register_pc(thread, copy->jumped ? link - 1 : copy->ip);
	return dwfl_thread_state_registers(thread, 0, REGISTER_COUNT, copy->registers) &&
	       dwfl_thread_state_registers(thread, ARM64_LINK_REGISTER, 1, &link);
}

static bool set_x86_registers(Dwfl_Thread *thread, void *context)
{
	const struct stack_copy *copy = &((struct frame_walk *)context)->copy;
	unsigned sp = sp_register(copy), ip = copy->bits == 32 ? 8 : 16;
	uint64_t registers[REGISTER_COUNT];

	memcpy(registers, copy->registers, sizeof(registers));
	/* Start from the call that jumped, as if it were still being made. */
	if (copy->jumped && copy_read_word(copy, 0, &registers[ip])) {
		registers[ip]--;
		registers[sp] += copy->bits / 8;
	}
	return dwfl_thread_state_registers(thread, 0, ip + 1, registers);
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
		.set_initial_registers = ON_ARM64 ? set_arm64_registers : set_x86_registers,
	};
	Dwfl *session = elf_reader_session();
	Elf *elf = architecture(walk->copy.bits);

	for (size_t i = 0; i < walk->module_count; i++)
		(void)elf_reader_report(walk->modules[i].reader, session, walk->modules[i].bias);
	(void)dwfl_report_end(session, NULL, NULL);
	if (elf && dwfl_attach_state(session, elf, FAKE_PID, &callbacks, walk) &&
	    dwfl_getthread_frames(session, FAKE_PID, on_frame, walk) < 0)
		walk->end = STACK_NO_UNWIND_INFO;
	dwfl_end(session);
	(void)elf_end(elf);
}
