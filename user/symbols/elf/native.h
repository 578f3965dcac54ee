/* Native code: frames by the binaries' own unwind tables, and names where the binaries have them. */
#pragma once

#include "user/model/stack/stack.h"

/* Does nothing to NULL, or to a stack that is unwound already. */
void stack_unwind(struct stack *stack);

/* Unwinds first if need be. Does nothing to NULL, or to a stack that has its names. */
void stack_name(struct stack *stack);

/* These drop the remembered results, and with them any hold on binaries. */
void unwind_forget(void);
void known_names_forget(void);

/* Drops what has been read of a binary, and its file too if nothing maps it. */
void elf_file_close(struct binary *binary);
void elf_file_close_all(void);
