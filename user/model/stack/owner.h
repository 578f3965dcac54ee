/* Whose code a frame is. It goes by names alone, so a stack that was read back gets the same answer. */
#pragma once

#include "user/model/stack/stack.h"

/* From the code that only carries out what it is asked, to the code that its user can change. */
enum owner {
	OWNER_SYSTEM, /* the C, C++, Rust and CUDA libraries, and allocators */
	OWNER_RUNTIME, /* an interpreter, a virtual machine or a collector */
	OWNER_STANDARD, /* a language's own library */
	OWNER_PACKAGE,
	OWNER_USER,
};

/* `in_language` is whether its stack has an interpreter's or a JIT's frames. */
enum owner frame_owner(const struct frame_name *name, bool in_language);

bool is_allocator_frame(const struct frame_name *name);

/* Where the name of the installed package begins in the frame's path; NULL if it is in none. */
const char *frame_package(const struct frame_name *name);
