#include "user/model/stack/backtrace.h"

#include "user/base/text.h"
#include "user/base/units.h"

#define LINE_FRAMES 5
#define LINE_WIDTH 90
#define FUNCTION_WIDTH 80

/* Templates, generics and a static C library are in the program's own file, so they are known by name. */
static bool is_system_function(const char *function)
{
	static const char *const prefixes[] = {"std::",	    "__gnu_cxx::",    "operator new",
					       "alloc::",   "core::",	      "__rust",
					       "__rdl_",    "T as alloc::",   "&dyn core::",
					       "__assert_", "__libc_",	      "__mmap",
					       "__munmap",  "__mprotect",     "__brk",
					       "__sbrk",    "__pthread_kill", "sysmalloc",
					       "_int_",	    "__glibc_",	      "__kernel_vsyscall"};
	static const char *const names[] = {"mmap",  "mmap64",	"munmap", "mprotect",	  "mremap", "brk",
					    "sbrk",  "malloc",	"calloc", "realloc",	  "free",   "abort",
					    "raise", "gsignal", "_start", "start_thread", "clone",  "clone3"};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(function + (function[0] == '<'), prefixes[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(function, names[i]) == 0)
			return true;
	return false;
}

bool is_system_library(const char *path)
{
	static const char *const modules[] = {"libc.so", "libc-2.",    "libpthread", "ld-linux",  "ld-2.",
					      "ld-musl", "libstdc++.", "libc++",     "libgcc_s.", "[vdso]"};

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (starts_with(base_name(path), modules[i]))
			return true;
	return false;
}

/* The CUDA runtime is usually linked in, and then only its entry points have names of their own. */
static bool is_cuda(const struct frame_name *name)
{
	const char *module = name->module ? base_name(name->module) : "";

	return starts_with(module, "libcuda.so") || starts_with(module, "libcudart.so") ||
	       (name->function && (starts_with(name->function, "libcudart_static_") ||
				   starts_with(name->function, "__cudart")));
}

static bool is_system(const struct frame_name *name)
{
	if ((name->module && is_system_library(name->module)) || is_cuda(name))
		return true;
	if (name->file && (starts_with(name->file, "/rustc/") || strstr(name->file, "/include/c++/")))
		return true;
	return name->function && is_system_function(name->function);
}

const struct frame_name *backtrace_culprit(const struct stack *stack, size_t depth)
{
	if (!stack || !stack->name_count)
		return NULL;
	for (size_t i = 0; i < stack->name_count && stack->names[i].frame < depth; i++)
		if (!is_system(&stack->names[i]))
			return &stack->names[i];
	return stack->names;
}

static void add_place(struct backtrace_text *out, const struct stack *stack, const struct frame_name *name)
{
	const struct frame *frame = &stack->frames[name->frame];

	if (!name->module)
		add_text(out->text, "%s%s", frame->jumped_to ? "" : "anonymous code ",
			 ADDRESS(frame->address));
	else if (frame->has_offset)
		add_text(out->text, "%s+%s", base_name(name->module), ADDRESS(frame->offset));
	else
		add_text(out->text, "%s", base_name(name->module));
}

struct backtrace_text backtrace_short_name(const struct stack *stack, const struct frame_name *name)
{
	struct backtrace_text out = {""};

	if (!name->function) {
		add_place(&out, stack, name);
		return out;
	}
	text_format(out.text, FUNCTION_WIDTH, "%s", name->function);
	if (strlen(name->function) >= FUNCTION_WIDTH)
		add_text(out.text, "...");
	return out;
}

static void add_located(struct backtrace_text *out, const struct stack *stack, const struct frame_name *name)
{
	add_text(out->text, "%s", backtrace_short_name(stack, name).text);
	if (name->file && name->line) {
		add_text(out->text, " (%s:%u)", base_name(name->file), name->line);
	} else if (name->jit) {
		add_text(out->text, " (JIT)");
	} else if (name->function && name->module) {
		add_text(out->text, " (");
		add_place(out, stack, name);
		add_text(out->text, ")");
	}
}

struct backtrace_text backtrace_line(const struct stack *stack, size_t depth, bool from_top)
{
	static const char *const stops[] = {
		[STACK_COMPLETE] = "",
		[STACK_TOO_DEEP] = " < ...",
		[STACK_UNKNOWN_CODE] = " (unwinding stopped: no frame pointer here)",
		[STACK_UNREADABLE_FILE] = " (unwinding stopped: the file is gone)",
		[STACK_NO_UNWIND_INFO] = " (unwinding stopped: no unwind table)",
	};
	struct backtrace_text out = {""};
	const struct frame_name *culprit = backtrace_culprit(stack, depth);

	if (!culprit)
		return (struct backtrace_text){"(no stack)"};
	if (!from_top && culprit->module && starts_with(base_name(culprit->module), "ld-"))
		return (struct backtrace_text){"(the dynamic loader, at start-up)"};
	if (from_top && culprit != stack->names) {
		add_located(&out, stack, stack->names);
		add_text(out.text, " < ");
	}
	add_located(&out, stack, culprit);

	const struct frame_name *end = stack->names + stack->name_count;
	size_t shown = 1;

	for (const struct frame_name *name = culprit + 1; name < end && name->frame < depth; name++) {
		/* A stripped program's entry point is no help, like the start-up code around it. */
		bool entry_point = name + 1 == end && stack->end == STACK_COMPLETE && is_system(name - 1);

		if (is_system(name) || entry_point)
			continue;
		if (shown++ == LINE_FRAMES || strlen(out.text) > LINE_WIDTH) {
			add_text(out.text, " < ...");
			return out;
		}
		add_text(out.text, " < %s", backtrace_short_name(stack, name).text);
	}
	if (depth >= stack->depth && !backtrace_has_function(stack, "main"))
		add_text(out.text, "%s", stops[stack->end]);
	return out;
}

size_t backtrace_shared_depth(const struct stack *a, const struct stack *b)
{
	for (size_t i = 0; a && b && i < a->name_count; i++) {
		const struct frame_name *left = &a->names[i],
					*right = i < b->name_count ? &b->names[i] : NULL;

		if (!right || left->frame != right->frame)
			return left->frame;
		if (a->frames[left->frame].address != b->frames[right->frame].address &&
		    (!left->function || !right->function || strcmp(left->function, right->function) != 0 ||
		     left->line != right->line))
			return left->frame;
	}
	return a && b ? a->depth : 0;
}

bool backtrace_has_function(const struct stack *stack, const char *function)
{
	for (size_t i = 0; stack && i < stack->name_count; i++)
		if (stack->names[i].function && strcmp(stack->names[i].function, function) == 0)
			return true;
	return false;
}
