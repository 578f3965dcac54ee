#include "user/symbols/go/step.h"

#include "user/symbols/bare/caller.h"

#define MOST_REALIGNED_BYTES 256

/* What the runtime's few special functions do. Their numbers in the table change with each release. */
enum role {
	ROLE_NONE,
	ROLE_INJECTED, /* made to look as if called from an instruction that is no call */
	ROLE_CALLBACK, /* from C, but made to look as if called by the goroutine's last switch */
	ROLE_SIGNAL_HANDLER,
	ROLE_SCHEDULER,
	ROLE_LEAVES_STACK, /* for good, unless the goroutine is resumed */
	ROLE_BORROWS_STACK,
	ROLE_CALLS_C,
	ROLE_STAND_IN, /* is given as the place of a goroutine whose thread has borrowed the system stack */
};

static enum role role_of(const struct go_table *table, const struct go_function *function)
{
	static const struct {
		const char *name;
		enum role role;
	} roles[] = {
		{"runtime.sigpanic", ROLE_INJECTED},	       {"runtime.asyncPreempt", ROLE_INJECTED},
		{"runtime.cgocallback", ROLE_CALLBACK},	       {"runtime.sigtramp", ROLE_SIGNAL_HANDLER},
		{"runtime.schedule", ROLE_SCHEDULER},	       {"runtime.execute", ROLE_SCHEDULER},
		{"runtime.mcall", ROLE_LEAVES_STACK},	       {"runtime.morestack", ROLE_LEAVES_STACK},
		{"runtime.systemstack", ROLE_BORROWS_STACK},   {"runtime.asmcgocall", ROLE_CALLS_C},
		{"runtime.systemstack_switch", ROLE_STAND_IN},
	};
	char name[32];

	go_function_name(table, function, name, sizeof(name));
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (strcmp(name, roles[i].name) == 0)
			return roles[i].role;
	return ROLE_NONE;
}

static enum step leave_frame(struct cursor *cursor, const struct go_function *function)
{
	uint64_t slot = cursor->registers[X86_RSP] + function->frame_size;

	if (function->frame_size)
		(void)cursor_read(cursor, slot - 8, &cursor->registers[X86_RBP]);
	return cursor_return(cursor, slot);
}

static enum step enter_goroutine(struct go_walk *walk, struct cursor *cursor, const struct go_table *table,
				 uint64_t bias, enum role through)
{
	const struct stack_copy *copy = walk->goroutine;
	struct go_function function;

	if (walk->has_left_goroutine || !copy)
		return through == ROLE_LEAVES_STACK ? STEP_OUTERMOST : STEP_FAILED;
	walk->goroutine = NULL;
	*cursor = (struct cursor){
		.copy = copy, .registers[X86_RSP] = copy->sp, .pc = copy->ip, .guessed = cursor->guessed};
	if (!go_function_at(table, copy->ip - bias, &function))
		return STEP_FAILED;
	/* Otherwise the place was saved by some other switch than this one. */
	if ((role_of(table, &function) == ROLE_STAND_IN) == (through == ROLE_LEAVES_STACK))
		return STEP_FAILED;
	return through == ROLE_LEAVES_STACK ? STEP_TAKEN : leave_frame(cursor, &function);
}

/* One that aligns the stack to call C, and so has its frame a little higher than the table says. */
static enum step leave_realigned_frame(struct cursor *cursor, const struct go_function *function)
{
	uint64_t *sp = &cursor->registers[X86_RSP],
		 usual = cursor->registers[X86_RBP] + 8 - function->frame_size;

	if (!function->frame_size || cursor->exact || usual - *sp > MOST_REALIGNED_BYTES)
		return STEP_FAILED;
	*sp = usual;
	return leave_frame(cursor, function);
}

enum step go_step(struct go_walk *walk, struct cursor *cursor, const struct go_table *table, uint64_t bias,
		  const struct go_function *function)
{
	enum role role = role_of(table, function);

	walk->has_left_goroutine |= role == ROLE_SCHEDULER;
	if (function->is_outermost && role != ROLE_SIGNAL_HANDLER)
		return STEP_OUTERMOST;
	if (role == ROLE_LEAVES_STACK || role == ROLE_BORROWS_STACK)
		return enter_goroutine(walk, cursor, table, bias, role);
	if (function->moves_sp && role != ROLE_CALLBACK) {
		/* A call to C switches no stacks if the thread is on the system stack already. */
		if (bare_follow(cursor, walk->code))
			return STEP_TAKEN;
		return role == ROLE_CALLS_C ? enter_goroutine(walk, cursor, table, bias, role)
					    : leave_realigned_frame(cursor, function);
	}

	enum step step = leave_frame(cursor, function);

	cursor->exact = role == ROLE_INJECTED || role == ROLE_CALLBACK;
	return step;
}
