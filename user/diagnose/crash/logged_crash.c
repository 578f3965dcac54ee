#include "user/diagnose/crash/crash.h"

#include <signal.h>

#include "user/diagnose/logged/logged.h"

/* A push or a call faults just below the stack pointer, and a new frame's first store above it. Past its own
 * page, though, may as well lie whatever was mapped above a thread's stack. */
#define RED_ZONE 256
#define ARM64_PUSH_REACH 512 /* of stp, which stores before it moves the pointer */
#define FRAME_REACH (64 * KIB)

/* Where the linker puts a program that is not position-independent: there, addresses are the file's own. */
#define FIXED_64_BIT_START 0x400000
#define FIXED_32_BIT_START 0x8048000
#define FIXED_REACH (64 * MIB)

/* Where user space ends on x86, with four levels of page tables and with the usual split. */
#define USER_END_64_BIT 0x7ffffffff000
#define USER_END_32_BIT 0xc0000000

#define VSYSCALL_PAGE 0xffffffffff600000

#define ARM64_CLASS(syndrome) ((syndrome) >> 26 & 0x3f)
#define ARM64_INSTRUCTION_ABORT 0x20
#define ARM64_WRITE 0x40
#define ARM64_IS_PERMISSION_FAULT(syndrome) (((syndrome)&0x3c) == 0x0c)

static bool is_fixed_program(const struct crash_line *line)
{
	return !strstr(line->module, ".so") && (line->mapping_start - FIXED_64_BIT_START < FIXED_REACH ||
						line->mapping_start - FIXED_32_BIT_START < FIXED_REACH);
}

static void locate(const struct crash_line *line, struct finding *finding)
{
	bool inside = line->has_ip && line->ip - line->mapping_start < line->mapping_bytes;
	/* Before 6.10 the kernel names the next mapping up when there is none at ip. */
	bool named = line->module[0] && (inside || line->has_file_offset || !line->has_ip);
	struct frame frame = {.address = line->ip, .interrupted = true, .jumped_to = !named};

	if (named && inside && is_fixed_program(line)) {
		frame.has_offset = true;
		frame.offset = line->ip;
	} else if (named && line->has_file_offset) {
		frame.has_offset = true;
		frame.offset = line->file_offset;
	} else if (named && inside) {
		finding->crash.logged.has_mapping_offset = true;
		finding->crash.logged.mapping_offset = line->ip - line->mapping_start;
	}
	finding->crash.has_ip = line->has_ip;
	if (named || line->has_ip)
		finding->stack = stack_of_one(&frame, named ? line->module : NULL);
}

static bool is_kernel_address(const struct crash_line *line)
{
	uint64_t user_end = line->of_32_bit_kernel ? USER_END_32_BIT : USER_END_64_BIT;

	/* A stack above the usual end shows that this kernel's is elsewhere. */
	return line->has_address && (line->address > INT64_MAX ||
				     (!line->syndrome && line->address >= user_end && line->sp < user_end));
}

static void read_access(const struct crash_line *line, struct crash_evidence *crash)
{
	if (line->trap[0])
		return;
	crash->logged.kernel_address = is_kernel_address(line);
	if (line->syndrome) {
		crash->access = ARM64_CLASS(line->syndrome) == ARM64_INSTRUCTION_ABORT ? ACCESS_EXECUTE
				: line->syndrome & ARM64_WRITE			       ? ACCESS_WRITE
										       : ACCESS_READ;
		crash->logged.present = ARM64_IS_PERMISSION_FAULT(line->syndrome);
	} else if (line->has_error_code) {
		crash->access = access_of_error_code(line->error_code);
		/* For an address of its own, the kernel claims a page whether there is one or not. */
		crash->logged.present =
			line->error_code & PAGE_FAULT_PRESENT && !crash->logged.kernel_address;
	}
}

static enum cause cause_of(const struct crash_line *line, const struct crash_evidence *crash)
{
	uint64_t address = line->address, top = line->sp && line->sp <= UINT32_MAX ? UINT32_MAX : UINT64_MAX;

	if (line->sources & CRASH_BAD_MEMORY)
		return CAUSE_HARDWARE_ERROR;
	if (line->sources & CRASH_VSYSCALL ||
	    (line->has_address && !line->syndrome &&
	     address / SMALL_PAGE_BYTES == VSYSCALL_PAGE / SMALL_PAGE_BYTES &&
	     crash->access == ACCESS_EXECUTE))
		return CAUSE_VSYSCALL;
	if (line->signal == SIGABRT)
		return CAUSE_ABORT;
	if (line->trap[0] || line->signal != SIGSEGV)
		return CAUSE_UNKNOWN;
	if (line->has_address && address == top)
		return CAUSE_MAP_FAILED_USED;
	if (line->has_address &&
	    (address < NULL_PAGES_END || (address > top - SMALL_PAGE_BYTES && address < top)))
		return CAUSE_NULL_POINTER;
	if (line->has_address && line->sp && crash->access != ACCESS_EXECUTE && !crash->logged.present &&
	    (line->sp - address <= (line->syndrome ? ARM64_PUSH_REACH : RED_ZONE) ||
	     address / SMALL_PAGE_BYTES == line->sp / SMALL_PAGE_BYTES))
		return CAUSE_STACK_OVERFLOW;
	/* Without the address, the page may be one that the kernel only claims. */
	if (crash->logged.present && (line->has_address || line->syndrome))
		return CAUSE_PROTECTION;
	return crash->logged.kernel_address ? CAUSE_WILD_POINTER : CAUSE_UNKNOWN;
}

/* arm64 no longer logs the address, but that of a failed fetch is the instruction's own. */
static struct crash_line with_address(const struct crash_line *logged)
{
	struct crash_line line = *logged;

	if (!line.has_address && line.has_ip && !line.trap[0] &&
	    ARM64_CLASS(line.syndrome) == ARM64_INSTRUCTION_ABORT) {
		line.has_address = true;
		line.address = line.ip;
	}
	return line;
}

void diagnose_logged_crash(const struct crash_line *logged, struct finding *finding)
{
	const struct crash_line completed = with_address(logged), *line = &completed;
	struct crash_evidence *crash = &finding->crash;

	*finding = (struct finding){
		.kind = KIND_CRASH,
		.severity = SEVERITY_CRITICAL,
		.count = line->place.repeats ?: 1,
		.time_ns = line->place.time_ns,
		.place = line->place,
		.process.tid = line->tid,
	};
	*crash = (struct crash_evidence){
		.signal = line->signal,
		.ending.signal = line->signal,
		.address = line->address,
		.has_address = line->has_address,
		.ip = line->ip,
		.error_code = line->error_code,
		.has_error_code = line->has_error_code,
	};
	set_text(finding->process.thread, "%s", line->thread);
	if (line->syndrome || line->sources != CRASH_FAULT)
		name_logged_thread(&finding->process, line->tid, line->thread);
	crash->logged.signal_only = line->sources == CRASH_FATAL_SIGNAL;
	crash->logged.bad_page = line->bad_page;
	set_text(crash->logged.trap, "%s", line->trap);
	read_access(line, crash);
	locate(line, finding);
	finding->cause = cause_of(line, crash);
	crash->logged.near_stack = line->has_address && line->sp && line->address - line->sp < FRAME_REACH;
	finding->certain = finding->cause == CAUSE_PROTECTION || finding->cause == CAUSE_HARDWARE_ERROR ||
			   finding->cause == CAUSE_VSYSCALL || finding->cause == CAUSE_ABORT ||
			   (finding->cause == CAUSE_NULL_POINTER && line->address < NULL_PAGES_END);
}
