/* The parts of HotSpot's `struct language`. */
#pragma once

#include "user/model/kernel/jvm.h"
#include "user/symbols/runtime/language.h"

enum recognition jvm_inspect(const struct inspection *inspection, struct runtime_build *build);
void jvm_read(const struct inspection *inspection, const struct runtime_layout *words,
	      struct runtime_reading *reading);
void jvm_name(const struct routine_part *routine, const struct routine_part *source, uint64_t position,
	      struct routine_name *out);
void jvm_census(const struct inspection *inspection, const struct runtime_layout *words,
		const struct runtime_reading *reading, struct census *census);

/* Makes "java.lang.String[]" of "[Ljava/lang/String;". Clean, and empty if that is no name of a class. */
void jvm_type_name(const char *internal, char *out, size_t size);
