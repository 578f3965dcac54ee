/*
 * Go maps memory, grows stacks and dies on a stack of the thread's own, which has none of the user's frames.
 * So the stack of the goroutine that the thread works for is copied too, and the loader unwinds both.
 *
 * This needs nothing from the loader. The runtime's structs for a goroutine (g) and a thread (m) point at
 * each other in a way that tells them from any other data, and the few fields in use have hardly moved.
 */
#include "bpf/probes/runtimes/walk.h"

#ifdef __TARGET_ARCH_arm64
__noinline __u64 goroutine_callers(__u64 regs)
{
	return 0;
}

__noinline int send_goroutine(__u64 regs, __u64 ticket)
{
	return 0;
}
#else

#define G_M 48
#define G_SAVED_SP 56
#define G_SAVED_PC 64
#define G_SAVED_SELF 72

/* The saved place lost a word in 1.25. It is in both structs, so these two moved down by that much. */
#define G_SAVED_BP 104
#define M_CURRENT_G 192
#define SHRINKAGE 8

/* From the frame pointer of a signal's handler, into the ucontext_t that lies above its return address. */
#define INTERRUPTED_SP 176
#define INTERRUPTED_PC 184

/* With cgo, the variables of C can lie between the thread pointer and Go's own. */
#define THREAD_LOCAL_WORDS 32
#define HASHED_FRAMES 20
#define HANDLER_FRAMES 32

#define LOWEST_POINTER (1 << 16)

/* A read that faults is slow, and most words of other programs fail this. */
static __always_inline bool may_be_pointer(__u64 word)
{
	return word % 8 == 0 && word - LOWEST_POINTER < DEFAULT_ADDRESS_SPACE;
}

/* The m of what may be a g, or 0. An m starts with a g of its own. */
__noinline __u64 go_thread_of(__u64 g)
{
	__u64 m = may_be_pointer(g) ? user_word(g + G_M) : 0;
	__u64 own = may_be_pointer(m) ? user_word(m) : 0;

	return may_be_pointer(own) && user_word(own + G_M) == m ? m : 0;
}

/* Go code has its g in r14. C may use that for something else, but leaves the thread-local copy alone. */
static __always_inline __u64 find_go_thread(struct pt_regs *regs, bool runs_go)
{
	__u64 m = go_thread_of(BPF_CORE_READ(regs, r14)), locals = thread_pointer();

	for (__u64 i = 1; i <= THREAD_LOCAL_WORDS && !m && locals; i++) {
		m = go_thread_of(user_word(locals - 8 * i));
		if (!runs_go)
			break;
	}
	return m;
}

static __always_inline bool is_goroutine_of(__u64 g, __u64 m)
{
	return may_be_pointer(g) && user_word(g + G_M) == m && user_word(g + G_SAVED_SELF) == g &&
	       g != user_word(m);
}

/* The g that the thread works for, or 0. It has the lowest bit set in a release whose structs have shrunk. */
__noinline __u64 current_goroutine(__u64 regs, __u32 runs_go)
{
	__u64 m = find_go_thread((void *)regs, runs_go);

	if (!m)
		return 0;

	__u64 g = user_word(m + M_CURRENT_G - SHRINKAGE);

	if (is_goroutine_of(g, m))
		return g | 1;
	g = user_word(m + M_CURRENT_G);
	return is_goroutine_of(g, m) ? g : 0;
}

/* A g starts with the bounds of its stack. */
static __always_inline bool is_on_stack_of(__u64 g, __u64 address)
{
	return address >= user_word(g) && address < user_word(g + 8);
}

/* A hash of the goroutine's return addresses, or 0 if there is none. Go always keeps frame pointers. */
__noinline __u64 goroutine_callers(__u64 regs_address)
{
	struct pt_regs *regs = (void *)regs_address;
	struct process *process = find_process(current_host_pid());
	__u64 found = process && process->runs_go ? current_goroutine(regs_address, true) : 0, g = found & ~1;

	if (!g)
		return 0;

	struct {
		__u64 next, pc;
	} frame = {BPF_CORE_READ(regs, bp), 1};

	if (!is_on_stack_of(g, read_sp(regs))) {
		frame.next = user_word(g + G_SAVED_BP - (found & 1) * SHRINKAGE);
		frame.pc = user_word(g + G_SAVED_PC);
	}

	__u64 hash = frame.pc;

	for (int i = 0; i < HASHED_FRAMES && frame.next; i++) {
		bpf_probe_read_user(&frame, sizeof(frame), (void *)frame.next);
		hash = hash * 31 + frame.pc;
	}
	return hash;
}

/* The frame pointer of the handler that the thread is in: the last on the stack for signals. Or 0. */
static __always_inline __u64 handlers_frame(struct pt_regs *regs)
{
	__u64 low = CURRENT_OWN(sas_ss_sp), size = CURRENT_OWN(sas_ss_size);
	__u64 frame = 0, next = BPF_CORE_READ(regs, bp);

	for (int i = 0; i < HANDLER_FRAMES && next - low < size; i++) {
		frame = next;
		next = user_word(frame);
	}
	return frame;
}

__noinline int send_goroutine(__u64 regs_address, __u64 ticket)
{
	struct pt_regs *regs = (void *)regs_address;
	struct process *process = find_process(current_host_pid());
	__u64 g = process ? current_goroutine(regs_address, process->runs_go) & ~1 : 0;

	if (g && !process->runs_go)
		process->runs_go = true;
	if (!process || !process->runs_go || (g && is_on_stack_of(g, read_sp(regs))))
		return 0;

	__u64 handler = handlers_frame(regs);

	if (!handler && !g)
		return 0;

	__u64 sp = user_word(handler ? handler + INTERRUPTED_SP : g + G_SAVED_SP);
	__u64 pc = user_word(handler ? handler + INTERRUPTED_PC : g + G_SAVED_PC);

	return handler || is_on_stack_of(g, sp) ? copy_other_stack(pc, sp, ticket) : 0;
}
#endif
