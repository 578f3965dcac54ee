/*
 * The kernel says what is at the address; the model says what was there. Addresses are reused all
 * the time, so an old release alone proves little, and the order of the checks below matters.
 */
#include "user/diagnose/crash/crash.h"

#include <signal.h>

#include "user/base/machine.h"
#include "user/diagnose/crash/instruction.h"

/* A loop that runs off the end faults within its stride. */
#define SMALL_STRIDE 256

/* Up to here an address may be NULL plus an index. */
#define LARGEST_INDEX (64 * MIB)

/* A released range would most likely lie this near to one that is left. */
#define NEIGHBOURHOOD (64 * GIB)

/* A tmpfs with this little left is full, as others may have freed some since the fault. */
#define TMPFS_SLACK (8 * MIB)

#define VSYSCALL_PAGE 0xffffffffff600000
#define VSYSCALL_SPACING 0x400
#define VSYSCALLS 3

/* AddressSanitizer's allocator reserves terabytes, of which it hands out parts of this size. */
#define LEAST_SANITIZER_RANGE (16 * GIB)

static void conclude(struct finding *finding, enum cause cause, bool certain, const struct area *area)
{
	finding->cause = cause;
	finding->certain = certain;
	if (area)
		finding->crash.area = area_named(area);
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

	/* The kernel may have merged it with its neighbours, or split it. */
	area.start = fault->below.end ? fault->below.start : area.start;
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

/* Another thread can also have mapped the address between the fault and its signal. */
static bool is_in_guard(const struct fault *fault, const struct space *space)
{
	return fault_may_be_in_guard(&fault->signal) &&
	       (fault->guard.end || fault->signal.around.only_thread ||
		(!history_gaps(space) && !has_release(fault)));
}

static void diagnose_guard(const struct fault *fault, const struct space *space, struct finding *finding)
{
	const struct region *below = &fault->below;
	struct area area = fault->signal.around.at;

	finding->crash.guard = true;
	finding->origins[DEED_PROTECTED] = origin_ref(fault->guard.made_by);
	if (below->start < below->end && allows(below->flags, finding->crash.access) &&
	    fault->signal.address - below->end < SMALL_STRIDE && below->made_by == fault->live.made_by) {
		area.start = below->start;
		area.end = below->end;
		conclude(finding, CAUSE_OUT_OF_BOUNDS, true, &area);
	} else {
		conclude(finding, CAUSE_PROTECTION, true, &area);
		finding->gaps |= space->tracked ? 0 : history_gaps(space);
	}
	finding->origins[DEED_MAPPED] = origin_ref(fault->live.made_by);
}

bool is_under_sanitizers_range(const struct signal_event *signal)
{
	const struct area *at = &signal->around.at;

	return fault_is_in_mapping(signal) && !(at->vm_flags & PROTECTION) && !(at->traits & AREA_FILE) &&
	       at->end - at->start >= LEAST_SANITIZER_RANGE &&
	       signal->around.program_start - at->start < at->end - at->start;
}

static void blame_sanitizer(const struct signal_event *signal, struct finding *finding)
{
	conclude(finding, CAUSE_PROTECTION, true, &signal->around.at);
	finding->crash.reason = REASON_SHADOW_MEMORY;
}

/* With LASS the processor refuses the call before it looks for the page, and so gives no address. */
static bool is_vsyscall(const struct signal_event *signal, const struct crash_evidence *crash)
{
	uint64_t entry = signal->header.ip - VSYSCALL_PAGE;

	if (ON_ARM64 || signal->number != SIGSEGV)
		return false;
	if (entry < VSYSCALLS * VSYSCALL_SPACING && entry % VSYSCALL_SPACING == 0)
		return crash->has_address ? crash->address == signal->header.ip
					  : signal->trap == TRAP_GENERAL_PROTECTION;
	return crash->access == ACCESS_READ && crash->address - VSYSCALL_PAGE < PAGE_BYTES;
}

static void diagnose_bus_error(const struct fault *fault, struct finding *finding)
{
	const struct surroundings *around = &fault->signal.around;
	uint64_t tmpfs_used = around->tmpfs_used + TMPFS_SLACK + around->tmpfs_size / 100;
	bool is_hardware = fault->signal.code == BUS_MCEERR_AR || fault->signal.code == BUS_MCEERR_AO;

	if (is_hardware)
		conclude(finding, CAUSE_HARDWARE_ERROR, true, NULL);
	if ((fault->signal.code != BUS_ADRERR && !is_hardware) || !fault_is_in_mapping(&fault->signal))
		return;
	finding->crash.area = area_named(&around->at);
	finding->origins[DEED_MAPPED] = origin_ref(fault->live.made_by);
	if (is_hardware || around->backing == BACKING_NONE)
		return;
	if (around->file_offset >= around->file_size)
		conclude(finding, CAUSE_FILE_TRUNCATED, true, NULL);
	else if (around->backing == BACKING_HUGE_PAGES)
		conclude(finding, CAUSE_NO_BACKING, true, NULL);
	else if (around->tmpfs_size && tmpfs_used + around->tmpfs_lag >= around->tmpfs_size)
		conclude(finding, CAUSE_NO_BACKING, tmpfs_used >= around->tmpfs_size, NULL);
	else if (around->backing == BACKING_DISK && finding->crash.access == ACCESS_WRITE &&
		 fault->disk_room != DISK_HAS_ROOM)
		conclude(finding, CAUSE_NO_BACKING, fault->disk_room == DISK_FULL, NULL);
}

static void diagnose_without_address(const struct fault *fault, struct finding *finding)
{
	struct crash_evidence *crash = &finding->crash;

	/* The kernel has reasons of its own for such a signal, and then the instruction is innocent. */
	if (ON_ARM64 || finding->process.bits != 64 || !fault->has_registers || fault->signal.in_call ||
	    (fault->signal.trap != TRAP_GENERAL_PROTECTION && fault->signal.trap != TRAP_STACK_SEGMENT))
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

	if (is_vsyscall(signal, &finding->crash))
		conclude(finding, CAUSE_VSYSCALL, finding->crash.has_address, NULL);
	else if (signal->code == SI_KERNEL)
		diagnose_without_address(fault, finding);
	else if (signal->number == SIGSEGV && signal->code == SEGV_SHADOW_STACK)
		conclude(finding, CAUSE_PROTECTION, true, NULL);
	else if (signal->number == SIGBUS)
		diagnose_bus_error(fault, finding);
	else if (!signal->around.known)
		conclude(finding, signal->code == SEGV_ACCERR ? CAUSE_PROTECTION : CAUSE_UNKNOWN, false,
			 NULL);
	else if (is_under_sanitizers_range(signal))
		blame_sanitizer(signal, finding);
	else if (diagnose_stack_overflow(fault, finding))
		return;
	else if (is_in_guard(fault, space))
		diagnose_guard(fault, space, finding);
	else if (signal->code == SEGV_MAPERR)
		diagnose_unmapped(fault, space, finding);
	else if (fault_is_in_mapping(signal))
		diagnose_forbidden(fault, space, finding);
}
