#include "user/klog/parse/refusal_line.h"

#include "user/base/base.h"
#include "user/base/scan.h"
#include "user/klog/parse/log_marker.h"

#define LARGEST_ORDER 52

/* Takes the text after the marker. */
typedef bool refusal_parser(const struct log_line *line, const char *text, struct refusal_line *refusal);

/* ": order:4, mode:0x40dc0(GFP_KERNEL|__GFP_COMP), ...". The oldest kernels begin with a full stop. */
static bool parse_pages(const struct log_line *line, const char *text, struct refusal_line *refusal)
{
	uint64_t order;

	if (!(scan_literal(&text, ": order:") || scan_literal(&text, ". order:")) ||
	    !scan_decimal(&text, &order) || order > LARGEST_ORDER || *text != ',')
		return false;
	refusal->order = order;
	refusal->logged.could_not_wait = strstr(text, "GFP_ATOMIC") || strstr(text, "GFP_NOWAIT");
	return true;
}

/* "4096, exceeds total pages", "4096 allocation failure: ...", ": 4096 bytes" or ", allocated 0 of 4096
 * bytes". */
static bool parse_vmalloc(const struct log_line *line, const char *text, struct refusal_line *refusal)
{
	if (starts_with(text, ", allocated "))
		text = text_after(text, " of ");
	(void)scan_literal(&text, ": ");
	if (!scan_decimal(&text, &refusal->bytes) || (*text != ',' && *text != ' '))
		return false;
	if (strstr(text, "exceeds total pages"))
		refusal->logged.lack = LACK_SANE_SIZE;
	else if (starts_with(text, " failed: ") || strstr(text, "vm_struct allocation failed"))
		refusal->logged.lack = LACK_ADDRESSES;
	return true;
}

/* "139, comm: java, bytes: 1052672 not enough memory for the allocation". The size came in 6.9. */
static bool parse_commit(const struct log_line *line, const char *text, struct refusal_line *refusal)
{
	uint64_t tid;

	if (!scan_decimal(&text, &tid) || tid > INT32_MAX || !scan_literal(&text, ", comm: "))
		return false;

	const char *size = text_last(text, ", bytes: "), *end = size ?: text_last(text, ", no");

	if (!end)
		return false;
	refusal->tid = tid;
	text_clean(refusal->thread, sizeof(refusal->thread), text, end - text);
	if (scan_literal(&size, ", bytes: ") && scan_decimal(&size, &refusal->bytes) && *size != ' ')
		refusal->bytes = 0;
	return true;
}

/* "chromium (14412): VmData 2741895168 exceed data ulimit 2147483647. Update limits or use boot option ..."
 */
static bool parse_data(const struct log_line *line, const char *text, struct refusal_line *refusal)
{
	const char *open = memrchr(line->message, '(', text - line->message);
	uint64_t tid;

	if (!decimal_after(open, "(", &tid) || open == line->message || tid > INT32_MAX ||
	    !scan_decimal(&text, &refusal->logged.wanted_total) ||
	    !scan_literal(&text, " exceed data ulimit ") || !scan_decimal(&text, &refusal->limit) ||
	    *text != '.')
		return false;
	refusal->tid = tid;
	log_name_before(line, open - 1, refusal->thread);
	refusal->logged.not_enforced =
		starts_with(text, ". Will be forbidden") || starts_with(text, ". Update limits.");
	return true;
}

static bool parse_task(const struct log_line *line, const char *text, struct refusal_line *refusal)
{
	if (!scan_literal(&text, "controller in"))
		return false;
	if (starts_with(text, " /"))
		copy_until(refusal->cgroup, sizeof(refusal->cgroup), text + 1, "\"\n");
	return !*text || refusal->cgroup[0];
}

/* Only the place in the driver's source says which memory it was. Its general allocator serves them all. */
static bool parse_nvidia(const struct log_line *line, const char *text, struct refusal_line *refusal)
{
	const char *message = line->message, *driver = strstr(message, "NVRM") ?: strstr(message, "nvidia");

	if (is_like(message, "*allocate sysmem*", "*@ system_mem.c*", "*from osAllocPages*"))
		refusal->logged.lack = LACK_SYSTEM_MEMORY;
	else if (is_like(message, "*@ video_mem.c*", "*from vidmemAlloc*", "*from pmaAllocate*"))
		refusal->logged.lack = LACK_GPU_MEMORY;
	else if (is_like(message, "*@ mapping_reuse.c*", "*@ virt_mem_allocator*", "*from kbusMapFb*",
			 "*from dmaAllocMapping*"))
		refusal->logged.lack = LACK_ADDRESSES;
	return driver && driver < text;
}

bool refusal_line_parse(const struct log_line *line, struct refusal_line *refusal)
{
	static const struct {
		const char *marker;
		enum logged_request request;
		refusal_parser *parse;
	} forms[] = {
		{": page allocation failure", REQUEST_PAGES, parse_pages},
		{": vmalloc error: size ", REQUEST_VMALLOC, parse_vmalloc},
		{": vmalloc size ", REQUEST_VMALLOC, parse_vmalloc},
		{"vmalloc: allocation failure", REQUEST_VMALLOC, parse_vmalloc},
		{"vmap allocation for size ", REQUEST_VMALLOC, parse_vmalloc},
		{"vmalloc_node_range for size ", REQUEST_VMALLOC, parse_vmalloc},
		{"__vm_enough_memory: pid: ", REQUEST_COMMIT, parse_commit},
		{"): VmData ", REQUEST_DATA, parse_data},
		{"cgroup: fork rejected by pids ", REQUEST_TASK, parse_task},
		{"Out of memory [NV_ERR_NO_MEMORY]", REQUEST_NVIDIA, parse_nvidia},
		{"NV_ERR_NO_MEMORY", REQUEST_NVIDIA, parse_nvidia},
		{"Cannot allocate sysmem through", REQUEST_NVIDIA, parse_nvidia},
	};
	struct log_marker marker = log_marker_of(line);
	const char *text = marker.at;

	for (size_t i = 0; marker.subject == LOG_REFUSAL && i < ARRAY_SIZE(forms); i++) {
		if (!scan_literal(&text, forms[i].marker))
			continue;
		*refusal = (struct refusal_line){.place = line->place, .logged.request = forms[i].request};

		/* The kernel's own requests begin with the running thread's name and a colon. */
		const char *colon = marker.at - (*marker.at != ':' && marker.at - line->message > 2 ? 2 : 0);

		if (marker.after_name && *colon == ':')
			log_name_before(line, colon, refusal->thread);
		return forms[i].parse(line, text, refusal);
	}
	return false;
}
