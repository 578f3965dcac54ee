/* The functions of V8's `struct language` that have files of their own. */
#pragma once

#include "user/model/kernel/v8.h"
#include "user/symbols/runtime/language.h"

void v8_name(const struct routine_part *routine, const struct routine_part *source, uint64_t position,
	     struct routine_name *name);
void v8_read_heap(const struct inspection *inspection, const struct runtime_layout *layout,
		  struct runtime_reading *reading);
void v8_census(const struct inspection *inspection, const struct runtime_layout *layout,
	       const struct runtime_reading *reading, struct census *census);
