/* empty_hook COMMAND...: runs it with a program that does nothing on the hooks of calls, faults and signals.
 */
#include <bpf/bpf.h>

#include "../workloads/scenario.h"

int main(int argc, char **argv)
{
	static const char *const hooks[] = {"sys_exit", "page_fault_user", "signal_generate",
					    "signal_deliver"};
	const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
					       {.code = BPF_JMP | BPF_EXIT}};
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "empty", "GPL", return_zero, 2, NULL);

	REQUIRE(argc > 1 && program >= 0);
	for (size_t i = 0; i < sizeof(hooks) / sizeof(*hooks); i++) {
		int link = bpf_raw_tracepoint_open(hooks[i], program);

		/* The command holds it, and so it ends with the command. */
		REQUIRE(link >= 0 && fcntl(link, F_SETFD, 0) == 0);
	}
	(void)execvp(argv[1], argv + 1);
	perror(argv[1]);
	return BROKEN;
}
