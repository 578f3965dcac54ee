/* What the file of a language gives, whose frames a probe walks. All of it runs in the worker. */
#pragma once

#include "user/model/finding/keepers.h"
#include "user/symbols/runtime/inspection.h"

/* Each is clean, and empty or 0 if it is unknown. */
struct routine_name {
	char function[512];
	char file[1024];
	unsigned line;
};

struct language {
	/* Unless the file is not this runtime's, it sets the build's version, and for a known one its layout.
	 */
	enum recognition (*inspect)(const struct inspection *inspection, struct runtime_build *build);
	/* Takes any bytes. Both arrays have ROUTINE_PARTS. */
	void (*name)(const struct routine_part *routine, const struct routine_part *source, uint64_t position,
		     struct routine_name *name);
	/* Brings the reading up to date. The inspection has no file. May be NULL. */
	void (*read)(const struct inspection *inspection, const struct runtime_layout *layout,
		     struct runtime_reading *reading);
	/*
	 * Fills an empty census, but for its times; see tally.h. A total of 0 means that it failed. Its work
	 * is bounded whatever the heap's size. The inspection has no file. May be NULL.
	 */
	void (*census)(const struct inspection *inspection, const struct runtime_layout *layout,
		       const struct runtime_reading *reading, struct census *census);
};

extern const struct language python_language, jvm_language, v8_language;

/* NULL for a runtime whose frames are native. */
static inline const struct language *language_of(unsigned runtime)
{
	static const struct language *const languages[RUNTIME_COUNT] = {[RUNTIME_PYTHON] = &python_language,
									[RUNTIME_JVM] = &jvm_language,
									[RUNTIME_V8] = &v8_language};

	return runtime < RUNTIME_COUNT ? languages[runtime] : NULL;
}
