#include "bpf/probes/runtimes/walk.h"

__noinline int v8_begin(void)
{
	return !current_walk();
}

__noinline int v8_step(void)
{
	return !current_walk();
}
