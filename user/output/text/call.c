/* --events as text: one call a line, in strace's manner. */
#include <sys/mman.h>

#include "user/base/clock.h"
#include "user/base/date.h"
#include "user/model/space/calls.h"
#include "user/output/text/page.h"
#include "user/output/text/text.h"

struct named_value {
	uint32_t value;
	const char *name;
};

#define NAMED(constant)                                                                                      \
	{                                                                                                    \
		constant, #constant                                                                          \
	}

static const struct named_value protections[] = {NAMED(PROT_READ), NAMED(PROT_WRITE), NAMED(PROT_EXEC), {0}};
static const struct named_value remap_flags[] = {
	NAMED(MREMAP_MAYMOVE), NAMED(MREMAP_FIXED), NAMED(MREMAP_DONTUNMAP), {0}};
static const struct named_value lock_flags[] = {
	NAMED(MCL_CURRENT), NAMED(MCL_FUTURE), NAMED(MCL_ONFAULT), {0}};
static const struct named_value map_flags[] = {
#ifdef MAP_32BIT
	NAMED(MAP_32BIT),
#endif
	NAMED(MAP_SHARED),
	NAMED(MAP_PRIVATE),
	NAMED(MAP_FIXED),
	NAMED(MAP_ANONYMOUS),
	NAMED(MAP_GROWSDOWN),
	NAMED(MAP_DENYWRITE),
	NAMED(MAP_LOCKED),
	NAMED(MAP_NORESERVE),
	NAMED(MAP_POPULATE),
	NAMED(MAP_STACK),
	NAMED(MAP_HUGETLB),
	NAMED(MAP_FIXED_NOREPLACE),
	{0},
};
static const struct named_value advice[] = {
	NAMED(MADV_NORMAL),	NAMED(MADV_RANDOM),
	NAMED(MADV_SEQUENTIAL), NAMED(MADV_WILLNEED),
	NAMED(MADV_DONTNEED),	NAMED(MADV_FREE),
	NAMED(MADV_REMOVE),	NAMED(MADV_DONTFORK),
	NAMED(MADV_DOFORK),	NAMED(MADV_HUGEPAGE),
	NAMED(MADV_NOHUGEPAGE), NAMED(MADV_DONTDUMP),
	NAMED(MADV_DODUMP),	{0},
};

static void add_flags(struct page *page, uint32_t flags, const struct named_value *names, const char *none)
{
	const char *separator = "";

	if (!flags)
		add_text(page->text, "%s", none);
	for (; names->name; names++) {
		if (!(flags & names->value))
			continue;
		add_text(page->text, "%s%s", separator, names->name);
		flags &= ~names->value;
		separator = "|";
	}
	if (flags)
		add_text(page->text, "%s%#x", separator, flags);
}

static struct figure advice_figure(uint32_t value)
{
	for (const struct named_value *known = advice; known->name; known++)
		if (known->value == value)
			return figure_format("%s", known->name);
	return figure_format("%u", value);
}

static struct figure pointer(uint64_t address)
{
	return address ? address_figure(address) : (struct figure){"NULL"};
}

static void add_arguments(struct page *page, const struct call_event *call)
{
	const struct call_request *request = &call->request;
	struct figure address = pointer(request->address);
	char name[2 * NAME_SIZE];

	switch (request->call) {
	case CALL_BRK:
		add_text(page->text, "%s",
			 pointer(request->error ? request->address + request->length : request->result).text);
		return;
	case CALL_MLOCKALL:
		add_flags(page, request->flags, lock_flags, "0");
		return;
	case CALL_MUNLOCKALL:
		return;
	case CALL_SHMAT:
		add_text(page->text, "%d, %s, %#x", request->fd, address.text, request->flags);
		return;
	case CALL_SHMDT:
		add_text(page->text, "%s", address.text);
		return;
	case CALL_MREMAP:
		add_text(page->text, "%s, %llu, %llu, ", address.text, request->old_length, request->length);
		add_flags(page, request->flags, remap_flags, "0");
		return;
	case CALL_MADVISE:
		add_text(page->text, "%s, %llu, %s", address.text, request->length,
			 advice_figure(request->flags).text);
		return;
	case CALL_MMAP:
	case CALL_MPROTECT:
		add_text(page->text, "%s, %llu, ", address.text, request->length);
		add_flags(page, request->prot, protections, "PROT_NONE");
		break;
	default:
		add_text(page->text, "%s, %llu", address.text, request->length);
	}
	if (request->call != CALL_MMAP)
		return;
	add_text(page->text, ", ");
	add_flags(page, request->flags, map_flags, "0");
	text_clean(name, sizeof(name), call->name, sizeof(call->name));
	if (!(request->flags & MAP_ANONYMOUS))
		add_text(page->text, ", %d<%s>", request->fd, name);
}

void text_call(const struct output *output, const struct identity *process, const struct call_event *call)
{
	const struct call_request *request = &call->request;
	uint64_t wall = wall_ns(call->header.time_ns);
	struct page page;

	/* Not zeroed as a whole: there can be a million of these a second. */
	page.output = output;
	page.priority = 0;
	set_text(page.text, "%s.%06u %s", clock_figure(wall).text, (unsigned)(wall % SECOND / 1000),
		 LABEL(process));
	if (call->header.tid != process->pid)
		add_text(page.text, "/%u", call->header.tid);
	add_text(page.text, " %s(", call_name(request->call));
	add_arguments(&page, call);
	if (request->error && request->call != CALL_BRK)
		add_text(page.text, ") = -1 %s\n", errno_name(request->error));
	else
		add_text(page.text, ") = %s%s\n", request->result ? ADDRESS(request->result) : "0",
			 request->error ? " (refused)" : "");
	page_write(&page);
}
