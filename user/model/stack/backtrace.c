#include "user/model/stack/backtrace.h"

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

bool is_system_frame(const struct frame_name *name)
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
		if (!is_system_frame(&stack->names[i]))
			return &stack->names[i];
	return stack->names;
}

size_t backtrace_shared_depth(const struct stack *a, const struct stack *b)
{
	for (size_t i = 0; a && b && i < a->name_count; i++) {
		const struct frame_name *left = &a->names[i],
					*right = i < b->name_count ? &b->names[i] : NULL;

		if (!right || left->frame != right->frame)
			return left->frame;
		if (!frames_are_same(&a->frames[left->frame], &b->frames[right->frame]) &&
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
