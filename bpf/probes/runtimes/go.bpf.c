#include "bpf/probes/runtimes/walk.h"

__noinline int send_goroutine(__u64 regs, __u64 ticket)
{
	return regs == ticket;
}
