#include "user/klog/parse/refusal_log.h"

#include "user/base/base.h"
#include "user/klog/parse/dump_line.h"
#include "user/klog/parse/refusal_line.h"

void refusal_log_release(struct refusal_log *log)
{
	free(log->open);
	log->open = NULL;
	log->has_dump = false;
}

void refusal_log_flush(struct refusal_log *log)
{
	if (log->open)
		log->handle(log->open, log->context);
	refusal_log_release(log);
}

static bool is_the_kernels(const struct refusal_line *refusal)
{
	return refusal->logged.request == REQUEST_PAGES || refusal->logged.request == REQUEST_VMALLOC;
}

/* Old kernels end a failed vmalloc with a page allocation failure, and only its last line has a name. */
static bool continues(const struct refusal_line *open, const struct refusal_line *next)
{
	if (open->logged.request == REQUEST_NVIDIA)
		return next->logged.request == REQUEST_NVIDIA;
	if (open->logged.request != REQUEST_VMALLOC || open->thread[0])
		return false;
	return next->logged.request == REQUEST_PAGES
		       ? !next->order
		       : next->logged.request == REQUEST_VMALLOC &&
				 (next->thread[0] || next->logged.lack != LACK_ADDRESSES);
}

static void merge(struct refusal_line *open, const struct refusal_line *next)
{
	open->logged.lack = open->logged.lack ?: next->logged.lack;
	/* The first line of a vmalloc counts its guard page too. */
	open->bytes = next->bytes ?: open->bytes;
	set_text(open->thread, "%s", next->thread);
}

static bool is_allocator(const char *function)
{
	return is_like(function, "*dump_stack*", "show_stack", "*_backtrace*", "walk_stackframe",
		       "warn_alloc*", "*alloc_pages*", "*alloc_frozen_pages*", "*get_free_pages*",
		       "get_zeroed_page*", "*folio_alloc*", "*kmalloc*", "*krealloc*", "*vmalloc*",
		       "*vzalloc*", "*slab*", "*kmem_*", "*cache_alloc*", "*cache_grow*", "fallback_alloc",
		       "*page_frag*", "*alloc_skb*", "*alloc_frag*", "*page_pool_alloc*", "module_alloc",
		       "execmem_*", "dma_*alloc*", "__dma_*alloc*");
}

static void read_dump(struct refusal_log *log, const char *message)
{
	struct refusal_line *open = log->open;
	char name[sizeof(open->logged.asker)];
	uint32_t tid;

	if (dump_line_thread(message, &tid, name)) {
		/* The dump of some other warning. */
		if (log->has_dump || (open->thread[0] && name[0] && strcmp(open->thread, name) != 0)) {
			refusal_log_flush(log);
			return;
		}
		log->has_dump = true;
		open->tid = tid;
		if (name[0])
			set_text(open->thread, "%s", name);
	} else if (log->has_dump && dump_line_frame(message, name, sizeof(name)) && !is_allocator(name)) {
		set_text(open->logged.asker, "%s", name);
		refusal_log_flush(log);
	}
}

void refusal_log_read(struct refusal_log *log, const struct log_line *line)
{
	struct refusal_line next;

	if (log->open && !is_within(log->open->place.time_ns, line->place.time_ns, log->patience_ns))
		refusal_log_flush(log);
	if (!refusal_line_parse(line, &next)) {
		if (log->open && is_the_kernels(log->open))
			read_dump(log, line->message);
	} else if (log->open && continues(log->open, &next)) {
		merge(log->open, &next);
	} else {
		refusal_log_flush(log);
		log->open = must_calloc(1, sizeof(*log->open));
		*log->open = next;
	}
}
