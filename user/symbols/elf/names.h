/* Gives frames their function, file and line, where the binary has them. */
#pragma once

#include "user/model/stack/stack.h"

/* Unwinds first if need be. Does nothing to NULL, or to a stack that has its names. */
void stack_name(struct stack *stack);
