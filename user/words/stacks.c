#include "user/words/stacks.h"

#define LINE_FRAMES 5
#define LINE_WIDTH 90
#define FUNCTION_WIDTH 80

const char *stack_end_clause(const struct stack *stack)
{
	static const char *const clauses[] = {
		[STACK_TOO_DEEP] = "it is longer than what was copied",
		[STACK_UNKNOWN_CODE] = "no frame pointer here",
		[STACK_UNREADABLE_FILE] = "the file is corrupt, or could not be read",
		[STACK_NO_UNWIND_INFO] = "no unwind table",
		[STACK_CALLERS_DIFFER] = "the callers differ from call to call",
		[STACK_OTHER_END] = "a later memtrace can say why",
	};

	return stack->file_is_gone ? "the file is gone" : clauses[stack->end];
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
		bool entry_point =
			name + 1 == end && stack->end == STACK_COMPLETE && is_system_frame(name - 1);

		if (is_system_frame(name) || entry_point)
			continue;
		if (shown++ == LINE_FRAMES || strlen(out.text) > LINE_WIDTH) {
			add_text(out.text, " < ...");
			return out;
		}
		add_text(out.text, " < %s", backtrace_short_name(stack, name).text);
	}
	if (depth < stack->depth || stack->end == STACK_COMPLETE || stack->end == STACK_CALLERS_DIFFER ||
	    backtrace_has_function(stack, "main"))
		return out;
	if (stack->end == STACK_TOO_DEEP || stack->end == STACK_OTHER_END)
		add_text(out.text, " < ...");
	else
		add_text(out.text, " (unwinding stopped: %s)", stack_end_clause(stack));
	return out;
}
