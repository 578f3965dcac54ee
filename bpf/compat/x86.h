/* All that the probes know of x86-64 and its 32-bit ABIs: call numbers, arguments and registers. */
#pragma once

#define TS_COMPAT 0x2
#define USER32_CS 0x23
#define X32_SYSCALL_BIT 0x40000000
#define COMPAT_ADDRESS_SPACE 0xffffe000ULL
#define DEFAULT_ADDRESS_SPACE ((1ULL << 47) - PAGE_BYTES)
#define MAP_32BIT 0x40
#define MAP_32BIT_LOW 0x40000000ULL
#define MAP_32BIT_HIGH 0x80000000ULL

#define IA32_OLD_MMAP 90
#define IA32_IPC 117
#define IPC_SHMAT 21
#define IPC_SHMDT 22
#define IPC_SHMGET 23

#define IOCTL 16
#define IA32_IOCTL 54

#define EXIT_GROUP 231
#define IA32_EXIT_GROUP 252

/* Tables, not switches: they are consulted after every system call on the machine. */
static const __u8 native_calls[SYSCALL_LIMIT] = {
	[1] = WRITE_CALL,     [9] = CALL_MMAP,	     [10] = CALL_MPROTECT,    [11] = CALL_MUNMAP,
	[12] = CALL_BRK,      [20] = WRITEV_CALL,    [25] = CALL_MREMAP,      [28] = CALL_MADVISE,
	[29] = CALL_SHMGET,   [30] = CALL_SHMAT,     [56] = CALL_FORK,	      [57] = FORK_CALL,
	[58] = VFORK_CALL,    [59] = CALL_EXECVE,    [67] = CALL_SHMDT,	      [149] = CALL_MLOCK,
	[150] = CALL_MUNLOCK, [151] = CALL_MLOCKALL, [152] = CALL_MUNLOCKALL, [216] = CALL_REMAP_FILE_PAGES,
	[237] = CALL_MBIND,   [322] = CALL_EXECVE,   [325] = CALL_MLOCK,      [329] = CALL_MPROTECT,
	[435] = CLONE3_CALL,  [462] = CALL_MSEAL,
};

static const __u8 compat_calls[SYSCALL_LIMIT] = {
	[2] = FORK_CALL,
	[4] = WRITE_CALL,
	[11] = CALL_EXECVE,
	[45] = CALL_BRK,
	[IA32_OLD_MMAP] = CALL_MMAP,
	[91] = CALL_MUNMAP,
	[IA32_IPC] = CALL_SHMAT,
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
	[219] = CALL_MADVISE,
	[257] = CALL_REMAP_FILE_PAGES,
	[274] = CALL_MBIND,
	[358] = CALL_EXECVE,
	[376] = CALL_MLOCK,
	[380] = CALL_MPROTECT,
	[395] = CALL_SHMGET,
	[397] = CALL_SHMAT,
	[398] = CALL_SHMDT,
	[435] = CLONE3_CALL,
	[462] = CALL_MSEAL,
};

/* Not the code segment: 64-bit code can make a 32-bit call with int 0x80. */
static __always_inline bool in_compat_call(void)
{
	return CURRENT_OWN(thread_info.status) & TS_COMPAT;
}

/* For registers that the verifier knows the type of. */
static __always_inline __u64 call_number(struct pt_regs *regs)
{
	return regs->orig_ax;
}

static __always_inline __u64 typed_ip(struct pt_regs *regs)
{
	return regs->ip;
}

static __always_inline __u64 without_abi_bit(__u64 number)
{
	return number & ~X32_SYSCALL_BIT;
}

static __always_inline __u64 read_ip(struct pt_regs *regs)
{
	return BPF_CORE_READ(regs, ip);
}

static __always_inline __u64 read_sp(struct pt_regs *regs)
{
	return BPF_CORE_READ(regs, sp);
}

/* glibc's compare the result with -4096 or so, straight after the call. musl's do not, and have frames. */
static __always_inline bool wrapper_is_frameless(__u64 after_call)
{
	__u32 code;

	bpf_probe_read_user(&code, sizeof(code), (void *)after_call);
	return (code & 0xfffeffff) == 0xf0003d48;
}

/* A direct one, or one through a register or a pointer at a short or a long distance. */
static __always_inline bool follows_call(__u64 address)
{
	__u8 code[6];

	bpf_probe_read_user(code, sizeof(code), (void *)(address - sizeof(code)));
	return code[1] == 0xe8 || (code[4] == 0xff && (code[5] & 0x38) == 0x10) ||
	       (code[3] == 0xff && (code[4] & 0xf8) == 0x50) || (code[0] == 0xff && (code[1] & 0x38) == 0x10);
}

/* Of a system call's wrapper that has no frame, and whose stack has that word on top. */
static __always_inline __u64 wrappers_caller(struct pt_regs *regs, __u64 top_of_stack)
{
	return top_of_stack;
}

static __always_inline __u64 thread_pointer(void)
{
	return CURRENT_OWN(thread.fsbase);
}

static __always_inline __u64 last_error_code(void)
{
	return CURRENT_OWN(thread.error_code);
}

static __always_inline __u64 last_trap(void)
{
	return CURRENT_OWN(thread.trap_nr);
}

/* In one read: the processor's own frame fixes their order. */
static __always_inline struct place read_place(struct pt_regs *regs)
{
	struct {
		__s64 orig_ax;
		__u64 ip, cs, flags, sp;
	} frame;

	bpf_probe_read_kernel(&frame, sizeof(frame), (void *)field_address(regs, struct pt_regs, orig_ax));
	return (struct place){frame.ip, frame.sp, frame.orig_ax >= 0};
}

static __always_inline bool in_exit_group(struct pt_regs *regs)
{
	return BPF_CORE_READ(regs, orig_ax) == (in_compat_call() ? IA32_EXIT_GROUP : EXIT_GROUP);
}

static __always_inline bool runs_32_bit_code(struct pt_regs *regs)
{
	return (__u16)read_word(field_address(regs, struct pt_regs, cs)) == USER32_CS;
}

/* Fills in five arguments, and returns the call that was really made: ipc() stands for several. */
static __always_inline enum call read_arguments(struct pt_regs *regs, __u32 number, enum call call,
						bool compat, __u64 args[5])
{
	if (!compat) {
		args[0] = regs->di;
		args[1] = regs->si;
		args[2] = regs->dx;
		args[3] = regs->r10;
		args[4] = regs->r8;
		return call;
	}

	__u32 words[5] = {regs->bx, regs->cx, regs->dx, regs->si, regs->di};

	if (number == IA32_OLD_MMAP)
		bpf_probe_read_user(words, sizeof(words), (void *)(__u64)words[0]);
	for (int i = 0; i < 5; i++)
		args[i] = words[i];
	if (number != IA32_IPC)
		return call;

	/* ipc(call, key, size, flags) */
	if ((__u16)words[0] == IPC_SHMGET) {
		for (int i = 0; i < 3; i++)
			args[i] = words[i + 1];
		return CALL_SHMGET;
	}
	/* ipc(call, id, flags, where to put the address, address) */
	if ((__u16)words[0] == IPC_SHMDT) {
		args[0] = words[4];
		return CALL_SHMDT;
	}
	args[0] = words[1];
	args[1] = words[4];
	return (__u16)words[0] == IPC_SHMAT ? CALL_SHMAT : CALL_NONE;
}

static __always_inline bool is_ioctl(__u64 number)
{
	return (number == IOCTL || number == IA32_IOCTL) && in_compat_call() == (number == IA32_IOCTL);
}

static __always_inline struct ioctl_arguments read_ioctl(struct pt_regs *regs)
{
	if (in_compat_call())
		return (struct ioctl_arguments){BPF_CORE_READ(regs, bx), BPF_CORE_READ(regs, cx),
						(__u32)BPF_CORE_READ(regs, dx)};
	return (struct ioctl_arguments){BPF_CORE_READ(regs, di), BPF_CORE_READ(regs, si),
					BPF_CORE_READ(regs, dx)};
}

/* shmat through ipc() returns 0 and stores the address. */
static __always_inline __u64 read_result(struct pt_regs *regs, __u32 number, bool compat, long returned)
{
	__u32 address = returned;

	if (!compat)
		return returned;
	if (number == IA32_IPC && (__u16)regs->bx == IPC_SHMAT)
		bpf_probe_read_user(&address, sizeof(address), (void *)(__u64)(__u32)regs->si);
	return address;
}

static __always_inline void read_registers(struct pt_regs *regs, struct wire_stack *stack)
{
	__u64 *out = stack->registers;

	stack->bits = runs_32_bit_code(regs) ? 32 : 64;
	stack->ip = BPF_CORE_READ(regs, ip);
	stack->sp = BPF_CORE_READ(regs, sp);
	out[0] = BPF_CORE_READ(regs, ax);
	out[3] = BPF_CORE_READ(regs, bx);
	if (stack->bits == 32) {
		out[1] = BPF_CORE_READ(regs, cx);
		out[2] = BPF_CORE_READ(regs, dx);
		out[4] = stack->sp;
		out[5] = BPF_CORE_READ(regs, bp);
		out[6] = BPF_CORE_READ(regs, si);
		out[7] = BPF_CORE_READ(regs, di);
		out[8] = stack->ip;
		return;
	}
	out[1] = BPF_CORE_READ(regs, dx);
	out[2] = BPF_CORE_READ(regs, cx);
	out[4] = BPF_CORE_READ(regs, si);
	out[5] = BPF_CORE_READ(regs, di);
	out[6] = BPF_CORE_READ(regs, bp);
	out[7] = stack->sp;
	out[8] = BPF_CORE_READ(regs, r8);
	out[9] = BPF_CORE_READ(regs, r9);
	out[10] = BPF_CORE_READ(regs, r10);
	out[11] = BPF_CORE_READ(regs, r11);
	out[12] = BPF_CORE_READ(regs, r12);
	out[13] = BPF_CORE_READ(regs, r13);
	out[14] = BPF_CORE_READ(regs, r14);
	out[15] = BPF_CORE_READ(regs, r15);
	out[16] = stack->ip;
}

static __always_inline bool any_register_is_map_failed(struct pt_regs *regs)
{
	__u64 mask = runs_32_bit_code(regs) ? 0xffffffffULL : ~0ULL;

	/* The 15 general registers lead the structure. */
	for (__u64 i = 0; i < 15; i++)
		if ((read_word((__u64)regs + i * 8) & mask) == mask)
			return true;
	return false;
}

/* The first argument in a va_list, which is a pointer to {gp_offset, fp_offset, stack, saved}. */
static __always_inline __u64 first_variadic_argument(__u64 list)
{
	__u32 gp_offset = read_word(list);

	return read_word(gp_offset < 48 ? read_word(list + 16) + gp_offset : read_word(list + 8));
}

static __always_inline __u32 pci_domain(struct pci_dev *device)
{
	struct pci_sysdata *sysdata = BPF_CORE_READ(device, bus, sysdata);

	return BPF_CORE_READ(sysdata, domain);
}
