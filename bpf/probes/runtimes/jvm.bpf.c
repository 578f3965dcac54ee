#include "bpf/probes/runtimes/walk.h"

__noinline int jvm_begin(void)
{
	return !current_walk();
}

__noinline int jvm_step(void)
{
	return !current_walk();
}
