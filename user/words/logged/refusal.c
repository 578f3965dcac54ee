/* Words for a refusal that is known from its lines alone. */
#include "user/words/parts.h"

/* Past this the kernel does not try hard for pages in one piece. */
#define COSTLY_ORDER 3

static void describe_pages(const struct finding *finding, struct words *words)
{
	const struct limit_evidence *limit = &finding->limit;
	uint64_t pages = 1ULL << limit->order;

	if (limit->order)
		add_text(words->summary, "%s pages in one piece", COUNT(pages));
	else
		add_text(words->summary, "a page");
	add_text(words->reading, "The request was the kernel's own, of order %u: %s with 4 KiB pages. ",
		 limit->order, BYTES(pages * 4 * KIB));
	if (limit->logged.could_not_wait) {
		add_text(words->reading, "It could not wait for memory to be freed, as when a network packet "
					 "arrives, so the process may only have been running at the time. ");
		set_text(words->advice,
			 "If this returns, raise vm.min_free_kbytes, which keeps more memory ready.");
	} else if (limit->order) {
		add_text(words->reading, "%s",
			 limit->order > COSTLY_ORDER ? "So large a piece can be lacking while much RAM is "
						       "free, once memory is fragmented. "
						     : "Memory was short, or fragmented. ");
		set_text(
			words->advice,
			"If /proc/buddyinfo shows only small pieces, write 1 to /proc/sys/vm/compact_memory, "
			"and raise vm.min_free_kbytes to keep it from returning.");
	} else {
		add_text(words->reading, "Not one page was free in the zones and nodes that it could use. ");
		set_text(words->advice, "See in the Mem-Info that follows the line what holds the memory, "
					"and free some or add more.");
	}
}

static void describe_vmalloc(const struct finding *finding, struct words *words)
{
	add_text(words->summary, "%s for itself (vmalloc)", BYTES(finding->limit.requested));
	if (finding->limit.logged.lack == LACK_SANE_SIZE) {
		add_text(words->reading, "That is more than the machine has, or a size that is corrupt. ");
		set_text(words->advice,
			 "Look for a setting or an argument that sizes a kernel table, and lower it.");
	} else if (finding->limit.logged.lack == LACK_ADDRESSES) {
		add_text(words->reading, "It lacked addresses of its own, not RAM. ");
		set_text(words->advice, "See in /proc/vmallocinfo what holds them; on a 32-bit kernel, boot "
					"with a larger vmalloc=.");
	} else {
		add_text(words->reading,
			 "The request was the kernel's own. A cgroup's limit can refuse it as well as a lack "
			 "of RAM, and on a 32-bit kernel a lack of addresses. ");
		set_text(words->advice, "See in the Mem-Info that follows the line whether RAM was short, "
					"and if not, look at the cgroup's limit and /proc/vmallocinfo.");
	}
}

static void describe_kernel_memory(const struct finding *finding, struct words *words)
{
	set_text(words->summary, "%s kernel could not get ",
		 names_nobody(finding) ? "The" : "was running when the");
	if (finding->limit.logged.request == REQUEST_PAGES)
		describe_pages(finding, words);
	else
		describe_vmalloc(finding, words);
}

static void describe_overcommit(const struct finding *finding, struct words *words)
{
	uint64_t bytes = finding->limit.requested;

	set_text(words->summary, "was refused %s: the kernel would not promise that much (overcommit)",
		 bytes ? BYTES(bytes) : "memory");
	if (finding->severity == SEVERITY_WARNING) {
		set_text(words->reading, "So small a request is refused when vm.overcommit_memory is 2 and "
					 "the machine's commit limit is used up. RAM may still be free. ");
		set_text(words->advice, "Compare Committed_AS with CommitLimit in /proc/meminfo, and add "
					"swap or raise vm.overcommit_ratio.");
		return;
	}
	set_text(words->reading, "By default the kernel refuses only a request larger than RAM and swap "
				 "together; with vm.overcommit_memory=2, whatever passes the commit limit. "
				 "Some programs probe with a huge request, and go on. ");
	set_text(words->advice, "Have the program ask for less, or add swap, or set vm.overcommit_memory=1.");
}

static void describe_data_limit(const struct finding *finding, struct words *words)
{
	const struct limit_evidence *limit = &finding->limit;

	set_text(words->summary, "%s its data limit of %s (RLIMIT_DATA)",
		 limit->logged.not_enforced ? "went past" : "was refused memory at", BYTES(limit->limit));
	set_text(words->reading,
		 "With this request it %s %s of private writable mappings, touched or not. %sThe kernel logs "
		 "this only once a boot. ",
		 limit->logged.not_enforced ? "had" : "would have had", BYTES(limit->logged.wanted_total),
		 limit->logged.not_enforced ? "This kernel does not enforce the limit, so nothing failed. "
					    : "");
	set_text(words->advice, "Raise the limit (ulimit -d, or LimitDATA= of a service), unless the program "
				"sets it itself.");
}

static void describe_pids_limit(const struct finding *finding, struct words *words)
{
	set_text(words->summary,
		 "A new process or thread was refused: a cgroup reached its limit on tasks (pids.max)");
	set_text(words->reading,
		 "This is no lack of memory, though programs often report it as one. The limit is that of "
		 "the cgroup or of one above it. The kernel logs only a cgroup's first refusal. ");
	set_text(words->advice, "Start fewer threads and processes, or raise pids.max (TasksMax= of a unit, "
				"or a container's pids limit).");
}

static void describe_nvidia(const struct finding *finding, struct words *words)
{
	static const struct {
		const char *what, *reading, *advice;
	} lacks[] = {
		[LACK_UNKNOWN] =
			{"memory",
			 "The lines do not say whether it was the GPU's memory or the machine's RAM. ",
			 "See which is full, with nvidia-smi and free, and use less of that."},
		[LACK_ADDRESSES] =
			{"addresses to map memory at",
			 "That is often the CPU's window on the card (BAR1), and not the memory itself. ",
			 "Look at BAR1 in nvidia-smi -q -d MEMORY; if it is small and full, turn on "
			 "Resizable BAR in the firmware."},
		[LACK_GPU_MEMORY] =
			{"GPU memory", "",
			 "See in nvidia-smi which processes hold the card's memory, and use less of it."},
		[LACK_SYSTEM_MEMORY] =
			{"system memory (RAM), not the GPU's own",
			 "The machine's RAM was short or fragmented. ",
			 "Leave more RAM free, or pin less of it for the GPU; a larger card will not help."},
	};
	enum logged_lack lack = finding->limit.logged.lack;

	set_text(words->summary, "NVIDIA's driver ran out of %s", lacks[lack].what);
	set_text(words->reading, "%sThe driver names no process, and the one that asked may have coped. ",
		 lacks[lack].reading);
	set_text(words->advice, "%s", lacks[lack].advice);
}

static void describe_refusal(struct finding *finding, struct words *words)
{
	static void (*const describers[])(const struct finding *, struct words *) = {
		[REQUEST_PAGES] = describe_kernel_memory, [REQUEST_VMALLOC] = describe_kernel_memory,
		[REQUEST_COMMIT] = describe_overcommit,	  [REQUEST_DATA] = describe_data_limit,
		[REQUEST_TASK] = describe_pids_limit,	  [REQUEST_NVIDIA] = describe_nvidia,
	};

	describers[finding->limit.logged.request](finding, words);
}

static void add_rows(struct sheet *sheet, const struct finding *finding, bool foretold)
{
	const struct limit_evidence *limit = &finding->limit;

	if (limit->cgroup[0])
		sheet_row(sheet, "Cgroup", "%s", limit->cgroup);
	if (limit->logged.asker[0])
		sheet_row(sheet, "Asked by", "%s, in the kernel", limit->logged.asker);
	if (finding->count > 1)
		sheet_row(sheet, "Refused", "%s times", COUNT(finding->count));
}

const struct kind_words logged_refusal_words = {describe_refusal, add_rows};
