/* An uncaught error comes with its stack, which is all there is of it where no probe copied one. */
#include "user/base/scan.h"
#include "user/diagnose/runtime/runtime.h"

/* Cuts ":12" off the end of `place`. Returns the number, or 0. */
static unsigned cut_number(char *place)
{
	char *colon = strrchr(place, ':');
	uint64_t number;

	if (!colon || !parse_number(colon + 1, 1, UINT32_MAX, &number))
		return 0;
	*colon = '\0';
	return number;
}

/* "java.base/java.util.Arrays.copyOf(Arrays.java:3541)" */
static bool read_java_frame(char *text, struct frame_name *name)
{
	char *place = text;
	const char *method = strsep(&place, "(");

	if (!place || !ends_with(place, ")") || strchr(method, ' '))
		return false;
	place[strlen(place) - 1] = '\0';
	name->line = cut_number(place);
	name->function = text_clean_copy(base_name(method));
	name->file = name->line ? text_clean_copy(place) : NULL;
	return true;
}

/* "walk (/srv/tree.js:3:10)", or only the place. A built-in function has none. */
static bool read_node_frame(char *text, struct frame_name *name)
{
	char *opening = ends_with(text, ")") ? strstr(text, " (") : NULL,
	     *place = opening ? opening + 2 : text;

	if (opening)
		*opening = place[strlen(place) - 1] = '\0';
	name->line = cut_number(place) ? cut_number(place) : 0;
	if (!name->line)
		return false;
	name->function = text_clean_copy(opening ? text : "(anonymous)");
	name->file = text_clean_copy(starts_with(place, "file://") ? place + strlen("file://") : place);
	return true;
}

struct stack *read_printed_stack(char *const *lines, size_t count, enum runtime runtime)
{
	const char *indent = runtime == RUNTIME_JVM ? "\tat " : "    at ";
	struct frame_name *names = NULL;
	size_t found = 0, i = 0;

	if (runtime != RUNTIME_JVM && runtime != RUNTIME_V8)
		return NULL;
	for (; i < count && found < MOST_WALKED_FRAMES && starts_with(lines[i], indent); i++) {
		struct frame_name name = {.runtime = runtime};

		if (!(runtime == RUNTIME_JVM ? read_java_frame : read_node_frame)(lines[i] + strlen(indent),
										  &name))
			continue;
		names = must_grow(names, found, sizeof(*names));
		names[found++] = name;
	}

	/* Node prints only ten frames, and a trace can be cut where its text is. */
	bool is_whole = runtime == RUNTIME_JVM && found && i == count &&
			is_like(names[found - 1].function, "*.main", "java.lang.Thread.run");

	return found ? stack_of_names(names, found, is_whole ? STACK_COMPLETE : STACK_TOO_DEEP) : NULL;
}
