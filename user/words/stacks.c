#include "user/words/stacks.h"

#include "user/base/scan.h"

/* The first caller is shown whatever its width. */
#define LINE_WIDTH 86
#define FUNCTION_WIDTH 80
#define RECURSION " (recursive)"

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

const char *runtime_title(enum runtime runtime)
{
	return NAME_AMONG(runtime, "native", "Python", "Java", "JavaScript", "Go");
}

/* A Java package or a Go import path fills the line, and the file says as much. */
static const char *without_package(const struct frame_name *name)
{
	const char *function = name->function, *end = function + strcspn(function, "[(");

	if (name->runtime == RUNTIME_JVM) {
		const char *method = strrchr(function, '.');
		const char *class = method ? memrchr(function, '.', method - function) : NULL;

		return class ? class + 1 : function;
	}

	const char *slash = is_like(name->file, "*.go") ? memrchr(function, '/', end - function) : NULL;

	return slash ? slash + 1 : function;
}

struct backtrace_text backtrace_short_name(const struct stack *stack, const struct frame_name *name)
{
	struct backtrace_text out = {""};

	if (name->function) {
		text_format(out.text, FUNCTION_WIDTH, "%s", without_package(name));
		if (strlen(without_package(name)) >= FUNCTION_WIDTH)
			add_text(out.text, "...");
	} else if (name->runtime) {
		set_text(out.text, "unnamed %s code", runtime_title(name->runtime));
	} else {
		add_place(&out, stack, name);
	}
	return out;
}

struct backtrace_text backtrace_name_and_line(const struct stack *stack, const struct frame_name *name)
{
	struct backtrace_text out = backtrace_short_name(stack, name);

	if (name->file && name->line)
		add_text(out.text, " (%.*s:%u)", FUNCTION_WIDTH, base_name(name->file), name->line);
	else if (name->file && name->runtime)
		add_text(out.text, " (%.*s)", FUNCTION_WIDTH, base_name(name->file));
	return out;
}

static void add_frame(struct backtrace_text *out, const struct stack *stack, const struct frame_name *name,
		      bool with_module)
{
	add_text(out->text, "%s%s", out->text[0] ? " < " : "", backtrace_name_and_line(stack, name).text);
	if (with_module && !(name->file && name->line) && name->jit) {
		add_text(out->text, " (JIT)");
	} else if (with_module && !(name->file && name->line) && name->function && name->module) {
		add_text(out->text, " (");
		add_place(out, stack, name);
		add_text(out->text, ")");
	}
	if (stack->frames[name->frame].guessed)
		add_text(out->text, " (guessed)");
}

static const char *python_module(const char *file)
{
	return text_after(text_after(file, "/python3."), "/") ?: text_after(file, "<frozen ") ?: file[0] == '<' ? "exec" : base_name(file);
}

/* One word for the frames between the culprit and the kernel. Empty if they say nothing. */
static struct backtrace_text folded_callees(const struct stack *stack, const struct frame_name *culprit)
{
	struct backtrace_text out = {""};

	for (const struct frame_name *name = culprit; name-- > stack->names && !out.text[0];) {
		enum owner owner = backtrace_owner(stack, name);
		const char *package = frame_package(name);

		if (owner == OWNER_PACKAGE && package && !is_like(name->file, "*.go"))
			copy_until(out.text, FUNCTION_WIDTH, package, package[0] == '@' ? "/" : "/.");
		else if (owner >= OWNER_STANDARD && name->runtime == RUNTIME_PYTHON && name->file)
			copy_until(out.text, FUNCTION_WIDTH, python_module(name->file), "/.>");
		else if (owner >= OWNER_STANDARD && (name->runtime || !name->module || name->line))
			out = backtrace_short_name(stack, name);
		else if (owner >= OWNER_STANDARD)
			set_text(out.text, "%.*s", FUNCTION_WIDTH, base_name(name->module));
		else if (is_allocator_frame(name))
			set_text(out.text,
				 starts_with(name->function ?: "", "operator new") ? "new" : "malloc");
	}
	return out;
}

/* Returns whether all were shown. */
static bool add_callers(struct backtrace_text *out, const struct stack *stack,
			const struct frame_name *culprit, size_t depth)
{
	const struct frame_name *name = culprit, *before = culprit;

	for (size_t shown = 1; (name = backtrace_caller(stack, culprit, name)) && name->frame < depth;
	     before = name) {
		if (name->line && backtrace_names_agree(stack, before, stack, name)) {
			add_text(out->text, "%s", ends_with(out->text, RECURSION) ? "" : RECURSION);
			continue;
		}
		if (shown++ > 1 &&
		    strlen(out->text) + strlen(" < ") + strlen(backtrace_name_and_line(stack, name).text) >
			    LINE_WIDTH)
			return false;
		add_frame(out, stack, name, false);
	}
	return true;
}

struct backtrace_text backtrace_line(const struct stack *stack, size_t depth, bool from_top)
{
	struct backtrace_text out = {""};
	const struct frame_name *culprit = backtrace_culprit(stack, depth);

	if (!culprit)
		return (struct backtrace_text){"(no stack)"};
	if (!from_top && culprit->module && starts_with(base_name(culprit->module), "ld-"))
		return (struct backtrace_text){"(the dynamic loader, at start-up)"};
	if (from_top && culprit != stack->names)
		add_frame(&out, stack, stack->names, true);
	add_frame(&out, stack, culprit, true);

	bool is_cut = !add_callers(&out, stack, culprit, depth);
	bool stops_short = !is_cut && depth >= stack->depth && stack->end != STACK_COMPLETE &&
			   stack->end != STACK_CALLERS_DIFFER && !backtrace_has_function(stack, "main");
	struct backtrace_text callees = folded_callees(stack, culprit);

	if (is_cut || (stops_short && (stack->end == STACK_TOO_DEEP || stack->end == STACK_OTHER_END)))
		add_text(out.text, " < ...");
	else if (stops_short)
		add_text(out.text, " (unwinding stopped: %s)", stack_end_clause(stack));
	if (callees.text[0] && !(from_top && culprit == stack->names + 1))
		add_text(out.text, ", via %s", callees.text);
	return out;
}

/* Only a whole stack that never entered the program's code shows that the runtime worked for itself. */
static const char *runtime_at_work(const struct stack *stack)
{
	const struct frame_name *culprit = backtrace_culprit(stack, SIZE_MAX);

	if (!culprit || stack->end != STACK_COMPLETE || backtrace_owner(stack, culprit) != OWNER_RUNTIME)
		return NULL;
	for (const struct frame_name *name = culprit; name < stack->names + stack->name_count; name++)
		if (is_like(name->function, "Builtins_*", "v8::Function::Call*", "v8::Module::Evaluate*",
			    "v8::internal::Execution::*", "*Microtask*"))
			return NULL;
	if (is_like(culprit->file, "*.go", "*.s"))
		return "(the Go runtime itself)";
	return NAME_AMONG(runtime_of_file(culprit->module ?: ""), [RUNTIME_JVM] = "(the JVM itself)",
			  [RUNTIME_V8] = "(Node itself)");
}

struct backtrace_text holder_line(const struct stack *stack, size_t depth)
{
	const char *runtime = depth >= stack->depth ? runtime_at_work(stack) : NULL;
	struct backtrace_text out;

	set_text(out.text, "%s", runtime ?: backtrace_line(stack, depth, false).text);
	return out;
}
