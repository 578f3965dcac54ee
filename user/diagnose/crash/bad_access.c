/*
 * The kernel says what is at the address; the model says what was there. Addresses are reused all
 * the time, so an old release alone proves little, and the order of the checks below matters.
 */
#include "user/diagnose/crash/crash.h"

#include <signal.h>

#include "user/base/machine.h"
#include "user/diagnose/crash/instruction.h"

/* How far below the stack pointer a probe of the stack may reach. The JVM's goes 80 KiB. */
#define STACK_PROBE (128 * KIB)
#define LARGEST_FRAME (64 * MIB)

/* A loop that runs off the end faults within its stride. */
#define SMALL_STRIDE 256

/* Up to here an address may be NULL plus an index. */
#define LARGEST_INDEX (64 * MIB)

/* A released range would most likely lie this near to one that is left. */
#define NEIGHBOURHOOD (64 * GIB)

/* The tmpfs counter is per-CPU, and only its shared part is read. */
#define TMPFS_SLACK (8 * MIB)

static void conclude(struct finding *finding, enum cause cause, bool certain, const struct area *area)
{
	finding->cause = cause;
	finding->certain = certain;
	if (area)
		finding->crash.area = area_named(area);
}

/* Every program's loader maps and releases its cache, and no pointer into it survives. */
static bool has_release(const struct fault *fault)
{
	return fault->released.end && strcmp(fault->released.made_by->name, "ld.so.cache") != 0;
}

static bool is_stack_overflow(const struct fault *fault, struct finding *finding)
{
	const struct signal_event *signal = &fault->signal;
	const struct area *stack = &signal->around.stack;
	bool main_stack = stack->vm_flags & VM_GROWSDOWN,
	     near = stack->start - signal->address <= LARGEST_FRAME;

	if (!stack->end || signal->address >= stack->start || signal->address + STACK_PROBE < signal->sp ||
	    signal->address == signal->header.ip)
		return false;
	/* The stack itself was unmapped, and the mapping above it is no stack at all. */
	if (!main_stack && near && signal->code == SEGV_MAPERR && has_release(fault) &&
	    signal->sp >= fault->released.start && signal->sp < fault->released.end)
		return false;
	conclude(finding, CAUSE_STACK_OVERFLOW,
		 signal->sp < stack->start + PAGE_BYTES && (near || main_stack), NULL);
	/* A huge frame can take the stack pointer past other mappings. */
	finding->crash.stack_bytes = main_stack ? stack->end - stack->start : near ? fault->stack_bytes : 0;
	return true;
}

static bool allows(uint64_t flags, enum access access)
{
	return flags & (access == ACCESS_WRITE ? VM_WRITE : access == ACCESS_EXECUTE ? VM_EXEC : PROTECTION);
}

static void blame_release(const struct fault *fault, bool certain, struct finding *finding)
{
	const struct region *released = &fault->released;
	struct area area = {.start = released->start, .end = released->end, .vm_flags = released->flags};

	memcpy(area.name, released->made_by->name, sizeof(area.name));
	conclude(finding, CAUSE_USE_AFTER_UNMAP, certain, &area);
	finding->origins[DEED_MAPPED] = origin_ref(released->made_by);
	finding->origins[DEED_FREED] = origin_ref(released->changed_by);
}

static void blame_overrun(const struct fault *fault, bool certain, struct finding *finding)
{
	struct area area = fault->signal.around.below;

	/* The kernel may have merged it with its neighbours. */
	area.start = larger(area.start, fault->below.start);
	conclude(finding, CAUSE_OUT_OF_BOUNDS, certain, &area);
	finding->origins[DEED_MAPPED] = origin_ref(fault->below.made_by);
}

static unsigned history_gaps(const struct space *space)
{
	if (!space->tracked)
		return space->overflowed ? GAP_TOO_MANY_REGIONS : GAP_NO_HISTORY;
	return (space->has_gaps ? GAP_LOST_EVENTS : 0) | (space->partial_history ? GAP_PARTIAL_HISTORY : 0);
}

/* Whether the access could as well have run in from a neighbour that is still mapped. */
static bool is_at_edge(const struct fault *fault)
{
	const struct surroundings *around = &fault->signal.around;
	uint64_t address = fault->signal.address;

	if (around->below.end && address - around->below.end < sizeof(uint64_t))
		return around->filled_below || fault->below.made_by == fault->released.made_by;
	return around->at.end && around->at.start - address <= sizeof(uint64_t);
}

static void diagnose_unmapped(const struct fault *fault, const struct space *space, struct finding *finding)
{
	const struct surroundings *around = &fault->signal.around;
	uint64_t address = fault->signal.address, past_end = address - around->below.end;
	bool just_past = around->below.end && allows(around->below.vm_flags, finding->crash.access) &&
			 past_end < PAGE_BYTES;
	unsigned gaps = history_gaps(space);

	/* A buffer that was made after the release is the more recent news. */
	if (has_release(fault) && !(just_past && fault->below.end &&
				    fault->below.made_by->time_ns > fault->released.changed_by->time_ns)) {
		finding->crash.at_edge = is_at_edge(fault);
		blame_release(fault, !space->has_gaps && !finding->crash.at_edge, finding);
		return;
	}
	finding->gaps |= gaps;
	if (just_past)
		blame_overrun(fault, !gaps && past_end < SMALL_STRIDE, finding);
	else if (!gaps && around->at.end && around->at.start - address <= SMALL_STRIDE)
		conclude(finding, CAUSE_OUT_OF_BOUNDS, false, &around->at);
	else if (!gaps)
		conclude(finding, CAUSE_WILD_POINTER, !around->below.end && address >= LARGEST_INDEX, NULL);
	else if (!(around->at.end && around->at.start - address < NEIGHBOURHOOD) &&
		 address - around->heap_start >= NEIGHBOURHOOD)
		conclude(finding, CAUSE_WILD_POINTER, false, NULL);
}

static bool adjoins_usable_memory(const struct fault *fault, enum access access)
{
	const struct surroundings *around = &fault->signal.around;

	return around->below.end == around->at.start && allows(around->below.vm_flags, access) &&
	       access != ACCESS_EXECUTE && fault->signal.address - around->at.start < SMALL_STRIDE;
}

/* A guard page, a library or the kernel's own pages, which the program would not aim at; or any, after a full
 * buffer. */
static bool is_mere_obstacle(const struct fault *fault)
{
	const struct surroundings *around = &fault->signal.around;
	bool guard = !(around->at.vm_flags & PROTECTION) && (fault->live_has_twin || !fault->live.end);
	bool library = memmem(around->at.name, strnlen(around->at.name, sizeof(around->at.name)), ".so", 3);
	bool kernels = around->at.vm_flags & VM_PFNMAP || around->at.traits & AREA_VDSO;
	/* Mappings are placed from the top down, so a buffer is younger than what it runs into. */
	bool after_buffer = around->filled_below && fault->live.end && fault->below.end &&
			    !fault->live.changed_by &&
			    fault->below.made_by->time_ns > fault->live.made_by->time_ns;

	return guard || (!(around->below.traits & AREA_FILE) && (library || kernels || after_buffer));
}

/*
 * Whether the pointer is more likely to date from the mapping that was here before. That one must
 * have allowed the access, and the new one must be of no use to the code that faulted.
 */
static bool was_mapped_again(const struct fault *fault, enum access access)
{
	const struct region *old = &fault->released, *new = &fault->live;

	if (!has_release(fault) || !new->end || new->changed_by || fault->live_has_twin ||
	    !allows(old->flags, access))
		return false;
	if (access == ACCESS_EXECUTE)
		return old->flags & REGION_FILE;
	if (!(new->flags &REGION_FILE))
		return true;
	return new->start == old->start &&new->made_by->host_tid != fault->signal.header.host_tid;
}

static void diagnose_forbidden(const struct fault *fault, const struct space *space, struct finding *finding)
{
	enum access access = finding->crash.access;

	if (was_mapped_again(fault, access)) {
		blame_release(fault, false, finding);
		finding->origins[DEED_REMAPPED] = origin_ref(fault->live.made_by);
	} else if (adjoins_usable_memory(fault, access) && is_mere_obstacle(fault)) {
		blame_overrun(fault, fault->live.end && fault->live.made_by == fault->below.made_by, finding);
	} else {
		finding->crash.at_edge = adjoins_usable_memory(fault, access) &&
					 !(fault->signal.around.below.traits & AREA_FILE);
		conclude(finding, CAUSE_PROTECTION, true, &fault->signal.around.at);
		finding->origins[DEED_MAPPED] = origin_ref(fault->live.made_by);
		finding->origins[DEED_PROTECTED] = origin_ref(fault->live.changed_by);
		finding->gaps |= space->tracked ? 0 : history_gaps(space);
	}
}

static void diagnose_bus_error(const struct fault *fault, struct finding *finding)
{
	const struct surroundings *around = &fault->signal.around;
	bool tmpfs_full = around->tmpfs_size &&
			  around->tmpfs_used + TMPFS_SLACK + around->tmpfs_size / 100 >= around->tmpfs_size;

	if (fault->signal.code != BUS_ADRERR || !fault_is_in_mapping(&fault->signal))
		return;
	conclude(finding, CAUSE_UNKNOWN, false, &around->at);
	finding->origins[DEED_MAPPED] = origin_ref(fault->live.made_by);
	if (around->backing == BACKING_NONE)
		return;
	if (around->file_offset >= around->file_size)
		conclude(finding, CAUSE_FILE_TRUNCATED, true, NULL);
	else if (around->backing == BACKING_HUGE_PAGES || (around->backing == BACKING_TMPFS && tmpfs_full))
		conclude(finding, CAUSE_NO_BACKING, true, NULL);
	else if (around->backing == BACKING_DISK && finding->crash.access == ACCESS_WRITE &&
		 fault->disk_room != DISK_HAS_ROOM)
		conclude(finding, CAUSE_NO_BACKING, fault->disk_room == DISK_FULL, NULL);
}

static void diagnose_without_address(const struct fault *fault, struct finding *finding)
{
	struct crash_evidence *crash = &finding->crash;

	if (ON_ARM64 || finding->process.bits != 64 || !fault->has_registers)
		return;

	enum instruction_use use =
		instruction_use(fault->signal.instruction, fault->registers, &crash->pointer);
	bool wild = use == USE_POINTER && !is_canonical(crash->pointer);

	crash->misaligned = use == USE_MISALIGNED;
	crash->has_pointer = wild || crash->misaligned;
	if (wild || use == USE_RETURN)
		conclude(finding, CAUSE_WILD_POINTER, wild, NULL);
	if (use == USE_RETURN)
		crash->access = ACCESS_EXECUTE;
}

void diagnose_bad_access(const struct fault *fault, const struct space *space, struct finding *finding)
{
	const struct signal_event *signal = &fault->signal;

	if (signal->code == SI_KERNEL)
		diagnose_without_address(fault, finding);
	else if (signal->number == SIGBUS)
		diagnose_bus_error(fault, finding);
	else if (!signal->around.known)
		conclude(finding, signal->code == SEGV_ACCERR ? CAUSE_PROTECTION : CAUSE_UNKNOWN, false,
			 NULL);
	else if (is_stack_overflow(fault, finding))
		return;
	else if (signal->code == SEGV_MAPERR)
		diagnose_unmapped(fault, space, finding);
	else if (fault_is_in_mapping(signal))
		diagnose_forbidden(fault, space, finding);
}
