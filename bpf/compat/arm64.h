/* All that the probes know of arm64 and its 32-bit ABI: call numbers, arguments and registers. */
#pragma once

#define TIF_32BIT 22
#define COMPAT_ADDRESS_SPACE 0xfffff000ULL
#define DEFAULT_ADDRESS_SPACE (1ULL << 48)

/* The flag means nothing here. */
#define MAP_32BIT 0
#define MAP_32BIT_LOW 0
#define MAP_32BIT_HIGH 0

#define IOCTL 29
#define ARM32_IOCTL 54

#define EXIT_GROUP 94
#define ARM32_EXIT_GROUP 248

#define LINK_REGISTER 30
#define ARM32_SP 13

/* The exception syndrome. */
#define ESR_CLASS(esr) ((esr) >> 26 & 0x3f)
#define INSTRUCTION_ABORT 0x20
#define DATA_ABORT 0x24
#define ESR_WRITE 0x40
#define ESR_CACHE_MAINTENANCE 0x100
#define ESR_IS_PERMISSION(esr) (((esr)&0x3c) == 0x0c)

static const __u8 native_calls[SYSCALL_LIMIT] = {
	[64] = WRITE_CALL,	 [66] = WRITEV_CALL,   [194] = CALL_SHMGET,
	[196] = CALL_SHMAT,	 [197] = CALL_SHMDT,   [214] = CALL_BRK,
	[215] = CALL_MUNMAP,	 [216] = CALL_MREMAP,  [220] = CALL_FORK,
	[221] = CALL_EXECVE,	 [222] = CALL_MMAP,    [226] = CALL_MPROTECT,
	[228] = CALL_MLOCK,	 [229] = CALL_MUNLOCK, [230] = CALL_MLOCKALL,
	[231] = CALL_MUNLOCKALL, [233] = CALL_MADVISE, [234] = CALL_REMAP_FILE_PAGES,
	[235] = CALL_MBIND,	 [281] = CALL_EXECVE,  [284] = CALL_MLOCK,
	[288] = CALL_MPROTECT,	 [435] = CLONE3_CALL,  [462] = CALL_MSEAL,
};

static const __u8 compat_calls[SYSCALL_LIMIT] = {
	[2] = FORK_CALL,
	[4] = WRITE_CALL,
	[11] = CALL_EXECVE,
	[45] = CALL_BRK,
	[91] = CALL_MUNMAP,
	[120] = CALL_FORK,
	[125] = CALL_MPROTECT,
	[146] = WRITEV_CALL,
	[150] = CALL_MLOCK,
	[151] = CALL_MUNLOCK,
	[152] = CALL_MLOCKALL,
	[153] = CALL_MUNLOCKALL,
	[163] = CALL_MREMAP,
	[190] = VFORK_CALL,
	[192] = CALL_MMAP,
	[220] = CALL_MADVISE,
	[253] = CALL_REMAP_FILE_PAGES,
	[305] = CALL_SHMAT,
	[306] = CALL_SHMDT,
	[307] = CALL_SHMGET,
	[319] = CALL_MBIND,
	[387] = CALL_EXECVE,
	[390] = CALL_MLOCK,
	[394] = CALL_MPROTECT,
	[435] = CLONE3_CALL,
	[462] = CALL_MSEAL,
};

static __always_inline bool in_compat_call(void)
{
	return CURRENT_OWN(thread_info.flags) >> TIF_32BIT & 1;
}

/* For registers that the verifier knows the type of. */
static __always_inline __u64 call_number(struct pt_regs *regs)
{
	return (__u32)regs->syscallno;
}

static __always_inline __u64 typed_ip(struct pt_regs *regs)
{
	return regs->pc;
}

static __always_inline __u64 without_abi_bit(__u64 number)
{
	return number;
}

static __always_inline __u64 read_ip(struct pt_regs *regs)
{
	return BPF_CORE_READ(regs, pc);
}

static __always_inline __u64 read_register(struct pt_regs *regs, __u64 number)
{
	return read_word((__u64)regs + number * 8);
}

static __always_inline __u64 read_sp(struct pt_regs *regs)
{
	return in_compat_call() ? (__u32)read_register(regs, ARM32_SP) : BPF_CORE_READ(regs, sp);
}

static __always_inline __u64 wrappers_caller(struct pt_regs *regs, __u64 top_of_stack)
{
	return read_register(regs, LINK_REGISTER);
}

/* The link register has the caller either way. */
static __always_inline bool wrapper_is_frameless(__u64 after_call)
{
	return true;
}

static __always_inline bool follows_call(__u64 address)
{
	return false;
}

/* As of the last switch of tasks. */
static __always_inline __u64 thread_pointer(void)
{
	return CURRENT_OWN(thread.uw.tp_value);
}

static __always_inline __u64 last_error_code(void)
{
	__u64 esr = CURRENT_OWN(thread.fault_code);
	__u64 access = ESR_CLASS(esr) == INSTRUCTION_ABORT			  ? PAGE_FAULT_EXECUTE
		       : (esr & (ESR_WRITE | ESR_CACHE_MAINTENANCE)) == ESR_WRITE ? PAGE_FAULT_WRITE
										  : 0;

	return access | (ESR_IS_PERMISSION(esr) ? PAGE_FAULT_PRESENT : 0);
}

static __always_inline __u64 last_trap(void)
{
	__u64 class = ESR_CLASS(CURRENT_OWN(thread.fault_code));

	return class == INSTRUCTION_ABORT || class == DATA_ABORT ? TRAP_PAGE_FAULT : 0;
}

static __always_inline struct place read_place(struct pt_regs *regs)
{
	return (struct place){read_ip(regs), read_sp(regs), BPF_CORE_READ(regs, syscallno) >= 0};
}

static __always_inline bool in_exit_group(struct pt_regs *regs)
{
	return BPF_CORE_READ(regs, syscallno) == (in_compat_call() ? ARM32_EXIT_GROUP : EXIT_GROUP);
}

static __always_inline enum call read_arguments(struct pt_regs *regs, __u32 number, enum call call,
						bool compat, __u64 args[5])
{
	__u64 mask = compat ? 0xffffffffULL : ~0ULL;

	args[0] = regs->orig_x0 & mask;
	args[1] = regs->regs[1] & mask;
	args[2] = regs->regs[2] & mask;
	args[3] = regs->regs[3] & mask;
	args[4] = regs->regs[4] & mask;
	return call;
}

static __always_inline bool is_ioctl(__u64 number)
{
	return (number == IOCTL || number == ARM32_IOCTL) && in_compat_call() == (number == ARM32_IOCTL);
}

static __always_inline struct ioctl_arguments read_ioctl(struct pt_regs *regs)
{
	return (struct ioctl_arguments){BPF_CORE_READ(regs, orig_x0), read_register(regs, 1),
					read_register(regs, 2)};
}

static __always_inline __u64 read_result(struct pt_regs *regs, __u32 number, bool compat, long returned)
{
	return compat ? (__u32)returned : (__u64)returned;
}

/* x0 to x30 and sp lead the structure, in DWARF's order. */
static __always_inline void read_registers(struct pt_regs *regs, struct wire_stack *stack)
{
	bpf_probe_read_kernel(stack->registers, sizeof(stack->registers), regs);
	stack->bits = in_compat_call() ? 32 : 64;
	stack->ip = read_ip(regs);
	stack->sp = read_sp(regs);
}

static __always_inline bool any_register_is_map_failed(struct pt_regs *regs)
{
	__u64 mask = in_compat_call() ? 0xffffffffULL : ~0ULL;

	for (__u64 i = 0; i < LINK_REGISTER; i++)
		if ((read_register(regs, i) & mask) == mask)
			return true;
	return false;
}

/* A va_list is passed as a pointer to {stack, gr_top, vr_top, gr_offs, vr_offs}. */
static __always_inline __u64 first_variadic_argument(__u64 list)
{
	int gr_offs = (int)read_word(list + 24);

	return read_word(gr_offs < 0 ? read_word(list + 8) + gr_offs : read_word(list));
}

static __always_inline __u32 pci_domain(struct pci_dev *device)
{
	return BPF_CORE_READ(device, bus, domain_nr);
}

/* A fault event has no syndrome. Whatever is not a plain load is taken to write: stores, atomics, dc zva. */
static __always_inline __u64 error_code_of_instruction(__u64 ip)
{
	__u32 code = 0;

	bpf_probe_read_user(&code, sizeof(code), (void *)ip);

	bool transfers = (code & 0x0a000000) == 0x08000000, atomic = (code & 0x3f200c00) == 0x38200000;

	return transfers && !atomic && code & 1 << 22 ? 0 : PAGE_FAULT_WRITE;
}
