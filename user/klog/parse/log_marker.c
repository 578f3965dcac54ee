#include "user/klog/parse/log_marker.h"

#include "user/base/base.h"
#include "user/base/scan.h"

/* The longest that a thread's name can be, once a log has escaped each of its 15 bytes. */
#define NAME_MAX_TEXT 60
#define NAME_MAX_BYTES 15

/* Of two that begin at one place, the first counts. */
static const struct {
	const char *text;
	enum log_subject subject;
	bool after_name;
} markers[] = {
	{"NVRM: Xid ", LOG_NVIDIA, false},
	{"NVRM: GPU ", LOG_NVIDIA, false},
	{"NVRM: The NVIDIA GPU ", LOG_NVIDIA, false},
	{"NVRM: fallen off", LOG_NVIDIA, false},
	{"SXid (PCI:", LOG_NVSWITCH, false},
	{"amdgpu 0", LOG_AMDGPU, false},
	{"xe 000", LOG_INTEL, false},
	{"i915 000", LOG_INTEL, false},
	{"Faulted Address: 0x", LOG_INTEL, false},
	{"Out of memory [NV_ERR_NO_MEMORY]", LOG_REFUSAL, false},
	{"NV_ERR_NO_MEMORY", LOG_REFUSAL, false},
	{"Cannot allocate sysmem through", LOG_REFUSAL, false},
	{": page allocation failure", LOG_REFUSAL, true},
	{": vmalloc error: size ", LOG_REFUSAL, true},
	{": vmalloc size ", LOG_REFUSAL, true},
	{"vmalloc: allocation failure", LOG_REFUSAL, true},
	{"vmap allocation for size ", LOG_REFUSAL, false},
	{"vmalloc_node_range for size ", LOG_REFUSAL, false},
	{"__vm_enough_memory: pid: ", LOG_REFUSAL, false},
	{"cgroup: fork rejected by pids ", LOG_REFUSAL, false},
	{"): VmData ", LOG_REFUSAL, true},
	{" invoked oom-killer", LOG_OOM, true},
	{"oom-kill:", LOG_OOM, false},
	{"Out of memory", LOG_OOM, false},
	{"Memory cgroup ", LOG_OOM, false},
	{"Killed process ", LOG_OOM, false},
	{"Task in /", LOG_OOM, false},
	{"Tasks in /", LOG_OOM, false},
	{"memory: usage ", LOG_OOM, false},
	{"System OOM encountered", LOG_OOM, false},
	{"]: segfault ", LOG_CRASH, true},
	{"]: unhandled ", LOG_CRASH, true},
	{"] general protection", LOG_CRASH, true},
	{"] trap ", LOG_CRASH, true},
	{"] vsyscall attempted with ", LOG_DEATH, true},
	{"potentially unexpected fatal signal ", LOG_DEATH, true},
	{"Memory failure: 0x", LOG_DEATH, false},
	{"MCE 0x", LOG_DEATH, false},
	{"MCE: Killing ", LOG_DEATH, false},
	{": Sending SIGBUS to ", LOG_DEATH, false},
	{"Memory error not recovered", LOG_DEATH, false},
	{"Killed /", LOG_DAEMON, false},
	{"Marked /", LOG_DAEMON, false},
	{": systemd-oomd killed ", LOG_DAEMON, true},
	{"mem avail: ", LOG_DAEMON, false},
	{"sending SIGTERM to process ", LOG_DAEMON, false},
	{"sending SIGKILL to process ", LOG_DAEMON, false},
	{"Victim status (", LOG_DAEMON, false},
	{"Victim information (", LOG_DAEMON, false},
};
_Static_assert(ARRAY_SIZE(markers) <= 64, "each has a bit");

/* For each of a marker's first bytes: which markers have that byte there. */
static uint64_t markers_with[3][UCHAR_MAX + 1];

__attribute__((constructor)) static void index_markers(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(markers); i++)
		for (size_t place = 0; place < ARRAY_SIZE(markers_with); place++)
			markers_with[place][(unsigned char)markers[i].text[place]] |= 1ULL << i;
}

/* Only the first eight bytes of each are looked for quickly, so those should be rare in other lines. */
/* clang-format off */
const char *const log_keywords[] = {
	"NVRM: Xid", "NVRM: GPU", "NVRM: The", "NVRM: fallen", "SXid (PCI", "amdgpu 0", "xe 0000:", "i915 000", "Faulted Addr",
	"oom-kill", "Out of memory", "Memory cgroup ", "Killed pr", "Task in /", "Tasks in /", "memory: usage", "System OOM",
	"segfault ", "]: unhandled", "general protection", " error:0", " trap st", " trap se",
	"vsyscall att", "ally unexpected", "hardware memory", "forcibly kill", "not recovered",
	"NV_ERR_NO_M", "sysmem thr", "ure: order:", "ure. order:", "vmalloc ", "vmalloc:", "vmalloc_n", "vmap alloc",
	"__vm_enough", "by pids con", "): VmData",
	"emd-oomd", "Killed /", "Marked /", "earlyoom", "avail:  ", "SIGTERM to pr", "SIGKILL to pr",
	" nohang[", " nohang:", "\"nohang\"", "nohang-d", "Victim st", "Victim inf",
	NULL,
};
/* clang-format on */

struct log_marker log_marker_first(const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; at[0] && at[1]; at++) {
		for (uint64_t left = markers_with[0][at[0]] & markers_with[1][at[1]] & markers_with[2][at[2]];
		     left; left &= left - 1) {
			int i = __builtin_ctzll(left);

			if (starts_with((const char *)at, markers[i].text))
				return (struct log_marker){markers[i].subject, markers[i].after_name,
							   (const char *)at};
		}
	}
	return (struct log_marker){0};
}

enum log_writer log_writer_named(const char *name, size_t length)
{
	static const struct {
		const char *name;
		enum log_writer writer;
	} writers[] = {
		{"systemd-oomd", WRITER_OOMD},	   {"systemd", WRITER_SYSTEMD},
		{"earlyoom", WRITER_EARLYOOM},	   {"nohang", WRITER_NOHANG},
		{"nohang-desktop", WRITER_NOHANG},
	};

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		if (strlen(writers[i].name) == length && memcmp(name, writers[i].name, length) == 0)
			return writers[i].writer;
	return WRITER_UNSTATED;
}

/*
 * NVIDIA's driver can add its line to one that was left unfinished, so text may come before a marker.
 * But the kernel sets a name off with one of these, and the driver quotes a client's version bare.
 */
static bool leads_to_name(const char *start, const char *at)
{
	size_t length = at - start;

	return strcspn(start, "[(/='\"\n") < length || memmem(start, length, "mismatch", strlen("mismatch"));
}

struct log_marker log_marker_of(const struct log_line *line)
{
	/* Whatever a daemon's line quotes, it is not the kernel's. */
	if (line->writer)
		return (struct log_marker){.subject = LOG_DAEMON, .at = line->message};

	struct log_marker first = log_marker_first(line->message);

	if (!first.at)
		return first;

	/* A thread may be called "NVRM: Xid (0): ", and its segfault is still a segfault. */
	for (struct log_marker later = first; !later.after_name;) {
		later = log_marker_first(later.at + 1);
		if (!later.at || later.at - first.at > (ptrdiff_t)strlen("a thread's name[4194304"))
			break;
		if (later.after_name)
			return later;
	}
	if (line->exact && (first.after_name ? first.at - line->message > NAME_MAX_TEXT + 16
					     : leads_to_name(line->message, first.at)))
		return (struct log_marker){0};
	return first;
}

void log_name_before(const struct log_line *line, const char *end, char name[NAME_SIZE])
{
	const char *start = line->message;

	(void)(scan_literal(&start, "traps: ") || scan_literal(&start, "mmap: "));
	/* After a prefix of unknown form, the name is what follows the last sign of one. */
	if (!line->exact && end - start > NAME_MAX_BYTES && !memchr(start, '\\', end - start)) {
		const char *after_space = end - NAME_MAX_BYTES;

		for (start = end; start > end - NAME_MAX_BYTES - 1; start--) {
			if (strchr("\t\"';=", start[-1]) ||
			    (start[-1] == ' ' && start - 1 > line->message && strchr(" :]>", start[-2])))
				break;
			after_space =
				start[-1] == ' ' && after_space == end - NAME_MAX_BYTES ? start : after_space;
		}
		start = start < end - NAME_MAX_BYTES ? after_space : start;
	}
	text_clean(name, NAME_SIZE, start, start < end ? end - start : 0);
}
