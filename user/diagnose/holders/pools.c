#include "user/diagnose/holders/pools.h"

#include "user/model/stack/backtrace.h"

/* The C library's malloc gives a block of this size a mapping of its own. */
#define SMALLEST_MAPPED_BLOCK (128 * KIB)

/* The first frame that is not the system call's wrapper. */
static const struct frame_name *mapper_of(const struct stack *stack)
{
	const struct frame_name *name = stack->names;

	while (name + 1 < stack->names + stack->name_count &&
	       (!name->frame || is_like(name->function, "mmap", "mmap64", "__mmap*")))
		name++;
	return name;
}

static bool is_called_by_allocator(const struct stack *stack)
{
	const struct frame_name *culprit = backtrace_culprit(stack, SIZE_MAX);

	for (const struct frame_name *name = stack->names; name <= culprit; name++)
		/* A thread whose first call is free() gets its arena then. */
		if (is_allocator_frame(name) ||
		    (!name->runtime && is_like(name->function, "free", "cfree", "*__libc_free")))
			return true;
	return false;
}

static bool is_c_library(const struct frame_name *name)
{
	return (name->module && is_system_library(name->module)) ||
	       is_like(name->function, "sysmalloc*", "mremap_chunk", "__libc_*", "alloc_new_heap",
		       "grow_heap");
}

bool site_is_pool(const struct site *site)
{
	if (!site->stack || !site->stack->name_count)
		return false;
	/* With cgo, Go's runtime maps its heap through the C library. */
	if (site->call == CALL_BRK || backtrace_has_function(site->stack, "runtime.callCgoMmap"))
		return true;

	const struct frame_name *mapper = mapper_of(site->stack);

	if (is_called_by_allocator(site->stack) && is_c_library(mapper))
		return site->reservation || site->call == CALL_MPROTECT ||
		       (site->call == CALL_MMAP && site->bytes < site->mappings * SMALLEST_MAPPED_BLOCK / 2);
	if (is_called_by_allocator(site->stack))
		return true;
	/* A runtime maps anonymous memory for its heap, unless the program has called mmap through it. */
	return backtrace_owner(site->stack, mapper) == OWNER_RUNTIME && !site->name[0] &&
	       !is_like(mapper->module, "*/lib-dynload/*", "*/libffi*") &&
	       !is_like(mapper->function, "new_mmap_object") &&
	       !backtrace_has_function(site->stack, "syscall.Mmap") &&
	       !backtrace_has_function(site->stack, "syscall.mmap");
}

bool site_is_arena_reservation(const struct site *site)
{
	return site->stack && site->stack->name_count && site->reservation && site->call == CALL_MMAP &&
	       is_called_by_allocator(site->stack) && is_c_library(mapper_of(site->stack));
}
