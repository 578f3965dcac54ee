/*
 * Copies user stacks for the loader to unwind, and decides which calls deserve one.
 *
 * A copy costs several times as much as the call's own record. So each call site has a budget:
 * a site that is called rarely always gets its stack, however busy the others are, and a busy one
 * is sampled at random, which lets the loader estimate the rest without bias.
 */
#include "bpf/lib/ring.h"

#define SAMPLED_PAGES 5
#define FULL_PAGES 9
#define OUTER_PAGES 3

#define SITE_BUDGETS 8192
#define SITE_INTERVAL (2 * MS)
#define SITE_RARE_BURST 2
#define SITE_CERTAIN_BURST 300
#define SITE_SAMPLED_BURST 600
#define SITE_SAMPLING 64
#define PROCESS_INTERVAL (MS / 10)
#define PROCESS_BURST 4096
#define RATION_INTERVAL (50 * MS)
#define RATION_BURST 48

#define SITE_WORDS 48
#define WRAPPER_FRAME_WORDS 16

struct stack_top {
	union {
		__u64 wide[SITE_WORDS];
		__u32 narrow[2 * SITE_WORDS];
	};
};

/* Too large for the BPF stack. If a hook is preempted here, one call counts as a site of its own. */
DEFINE_MAP(stack_tops, PERCPU_ARRAY, __u32, struct stack_top, 1);

/* Sites that collide share a budget, which only makes their samples sparser. */
DEFINE_MAP(site_budgets, ARRAY, __u32, __u64, SITE_BUDGETS);

/* Its place in the code, or 0 for a word that points elsewhere. Branches here would swamp the verifier. */
static __always_inline __u64 offset_in_code(__u64 word, __u64 start, __u64 half_size)
{
	__u64 offset = word - start;
	__s64 below = (__s64)((offset >> 1) - half_size);

	barrier_var(below);
	return offset & below >> 63;
}

/* Each word has a factor of its own, so that the processor can work on several at once. */
#define WEIGHT(i) ((__u32)(0x9e3779b1U * (2 * (i) + 1) * ((i) * (i) + (i) + 1)) >> 1 | 1)

/* The word if it points just past a call, in whichever file. Otherwise 0. */
__noinline __u64 if_return_address(__u64 word, __u64 sp)
{
	/* A read that faults is slow. Most that would are of small numbers, or of the start of a mapping. */
	bool may_be_code =
		word >> 32 && word < DEFAULT_ADDRESS_SPACE && word % SMALL_PAGE_BYTES && (word ^ sp) >> 16;

	return may_be_code && follows_call(word) ? word : 0;
}

/* Reading the code again would be a quarter of what it takes to tell a call's site. */
static __always_inline bool is_known_frameless(struct process *process, __u64 ip)
{
	if (process && (process->frameless[0] == ip || process->frameless[1] == ip))
		return true;
	if (!wrapper_is_frameless(ip))
		return false;
	if (process) {
		process->frameless[1] = process->frameless[0];
		process->frameless[0] = ip;
	}
	return true;
}

static __always_inline __u64 callers_of_wrapper(struct process *process, __u64 regs, struct place place,
						const struct stack_top *top)
{
	__u64 hash = 0;

	if (is_known_frameless(process, place.ip))
		return wrappers_caller((void *)regs, top->wide[0]);
	for (int i = 0; i < WRAPPER_FRAME_WORDS; i++)
		hash = hash * 31 + if_return_address(top->wide[i], place.sp);
	return hash;
}

/*
 * Tells most call stacks apart without unwinding them, by the words near the top that point into
 * the program's own code: those are mostly return addresses. The loader checks it against samples.
 */
__noinline __u64 call_site(__u64 regs)
{
	__u32 zero = 0;
	struct stack_top *top = bpf_map_lookup_elem(&stack_tops, &zero);
	struct mm_struct *mm = CURRENT_OWN(mm);
	__u64 code_start = TYPED(mm, start_code);
	__u64 half_size = (TYPED(mm, end_code) - code_start) / 2;
	struct place place = read_place((void *)regs);
	struct process *process = find_process(current_host_pid());
	__u64 hash = 0;

	if (!top)
		return 0;
	bpf_probe_read_user(top, sizeof(*top), (void *)place.sp);
	if (place.sp >> 32 == 0) {
		for (int i = 0; i < 2 * SITE_WORDS; i++)
			hash = hash * 31 + offset_in_code(top->narrow[i], code_start, half_size);
	} else {
		/* Whichever file it is in. */
		hash = place.in_call ? callers_of_wrapper(process, regs, place, top) : 0;
#pragma unroll
		for (int i = 0; i < SITE_WORDS; i++) {
			hash += offset_in_code(top->wide[i], code_start, half_size) * WEIGHT(i);
			/* Or the compiler keeps every term for the end, on the stack. */
			barrier_var(hash);
		}
	}

	__u64 goroutine = process && process->runs_go ? goroutine_callers(regs) : 0;

	/* Goroutines are many and their stacks move, so the stack pointer says nothing of theirs. */
	return mix(mix(mix(current_host_pid(), goroutine ?: place.sp), place.ip), hash);
}

static __always_inline void send_pages(struct wire_stack *stack, __u64 base, const __u32 pages)
{
	stack->pages = pages;
	/* Page by page, as one absent page fails a whole read. Such a page arrives as zeroes. */
	for (__u32 i = 0; i < pages; i++)
		bpf_probe_read_user((char *)(stack + 1) + i * SMALL_PAGE_BYTES, SMALL_PAGE_BYTES,
				    (void *)(base + i * SMALL_PAGE_BYTES));
	ring_send_batched(stack, sizeof(*stack) + pages * SMALL_PAGE_BYTES);
}

static __always_inline __u64 copy_pages(struct pt_regs *regs, __u64 base, const __u32 pages)
{
	struct wire_stack *stack = bpf_ringbuf_reserve(&ring, sizeof(*stack) + pages * SMALL_PAGE_BYTES, 0);
	__u64 ticket = bpf_ktime_get_ns();

	if (!stack)
		return 0;
	stack->header = header_of_stack(WIRE_STACK, ticket);
	read_registers(regs, stack);
	send_pages(stack, base, pages);
	return ticket;
}

/* How many pages from `base` reach the last one that can be read. */
__noinline __u32 readable_pages(__u64 base, __u32 most)
{
	char byte;

	for (__u32 pages = FULL_PAGES; pages > 1; pages--)
		if (pages <= most &&
		    !bpf_probe_read_user(&byte, 1, (void *)(base + (pages - 1) * SMALL_PAGE_BYTES)))
			return pages;
	return 1;
}

__noinline __u64 copy_stack(__u64 regs_address, __u32 most)
{
	struct pt_regs *regs = (void *)regs_address;
	__u64 base = read_sp(regs) & ~(SMALL_PAGE_BYTES - 1);
	__u32 pages = readable_pages(base, most);

	/* A reservation's size must be a constant. */
	if (pages <= 3)
		return copy_pages(regs, base, 3);
	if (pages <= SAMPLED_PAGES)
		return copy_pages(regs, base, SAMPLED_PAGES);
	return copy_pages(regs, base, FULL_PAGES);
}

/* The stack that the thread has left for the one whose ticket this is. */
__noinline int copy_other_stack(__u64 ip, __u64 sp, __u64 ticket)
{
	const __u64 size = sizeof(struct wire_stack) + OUTER_PAGES * SMALL_PAGE_BYTES;
	struct wire_stack *stack = bpf_ringbuf_reserve(&ring, size, 0);

	if (!stack)
		return 0;
	*stack = (struct wire_stack){
		.header = header_of_stack(WIRE_OUTER_STACK, ticket), .ip = ip, .sp = sp, .bits = 64};
	send_pages(stack, sp & ~(SMALL_PAGE_BYTES - 1), OUTER_PAGES);
	return 0;
}

__noinline __u64 copy_needed_stack(__u64 regs)
{
	return ring_has_room(URGENCY_NEEDED) ? copy_stack(regs, FULL_PAGES) : 0;
}

/* One process's flood must not cost another its few stacks, nor many rare stacks push out the calls. */
static __always_inline bool has_room_for_rare_stack(__u64 now)
{
	static __u64 ration;

	return ring_has_room(URGENCY_RARE_SITE_STACK) ||
	       (ring_has_room(URGENCY_RARE) && spend(&ration, now, RATION_INTERVAL, RATION_BURST));
}

__noinline __u64 copy_sampled_stack(__u64 regs, __u64 site, __u64 now)
{
	__u32 slot = site % SITE_BUDGETS;
	__u64 *budget = bpf_map_lookup_elem(&site_budgets, &slot);

	if (!budget)
		return 0;

	/* The clock, well stirred, is random enough and costs no further call. */
	__u64 burst = mix(now, site) % SITE_SAMPLING ? SITE_CERTAIN_BURST : SITE_SAMPLED_BURST;

	bool rare = *budget < now + SITE_RARE_BURST * SITE_INTERVAL;

	if (!spend(budget, now, SITE_INTERVAL, burst))
		return 0;
	if (rare ? !has_room_for_rare_stack(now) : !ring_has_room(URGENCY_BUSY_SITE_STACK))
		return 0;

	struct process *process = find_process(current_host_pid());

	if (!process ||
	    !spend(&process->stack_budget, now, PROCESS_INTERVAL, rare ? 2 * PROCESS_BURST : PROCESS_BURST))
		return 0;
	return copy_stack(regs, SAMPLED_PAGES);
}

__noinline __u64 copy_rare_stack(__u64 regs, __u64 site)
{
	__u32 slot = site % SITE_BUDGETS;
	__u64 *budget = bpf_map_lookup_elem(&site_budgets, &slot);

	if (!budget || !spend(budget, bpf_ktime_get_ns(), 10 * SITE_INTERVAL, SITE_RARE_BURST))
		return 0;
	return has_room_for_rare_stack(bpf_ktime_get_ns()) ? copy_stack(regs, SAMPLED_PAGES) : 0;
}
