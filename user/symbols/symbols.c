#include "user/symbols/symbols.h"

#include "user/symbols/runtime/runtime.h"

static const struct runtime_namer *const runtimes[] = {&perf_map_namer};

void origin_unwind(const struct origin *origin)
{
	stack_unwind(origin->stack);
	if (!origin->stack && origin->site) {
		stack_unwind(origin->site->first);
		stack_unwind(origin->site->latest);
	}
}

void symbols_prepare(struct process *process)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		runtimes[i]->prepare(process);
}

void symbols_name(struct process *process, struct stack **stacks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		stack_name(stacks[i]);
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		runtimes[i]->name(process, stacks, count);
}

void symbols_forget(void)
{
	unwind_forget();
	known_names_forget();
	elf_file_close_all();
}
