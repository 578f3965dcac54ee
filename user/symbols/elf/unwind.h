/* Turns a copied stack into frames, by the binaries' own unwind tables. */
#pragma once

#include "user/model/stack/stack.h"

/* Does nothing to NULL, or to a stack that is unwound already. */
void stack_unwind(struct stack *stack);

/* Drops the remembered results, and with them their hold on binaries. */
void unwind_forget(void);
