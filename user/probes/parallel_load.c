/*
 * Verifying is two thirds of the start-up. When libbpf is about to load a raw tracepoint's program, a thread
 * loads it instead, and libbpf gets an empty one. The real one then takes over that one's descriptor.
 */
#include "user/probes/parallel_load.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "user/base/memory.h"

#define MAX_JOBS 16

static struct job {
	const struct bpf_program *program;
	struct bpf_insn *code;
	size_t length;
	struct bpf_prog_load_opts options;
	pthread_t thread;
	int result;
} jobs[MAX_JOBS];

static size_t job_count;

static void *run(void *context)
{
	struct job *job = context;

	job->result = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, bpf_program__name(job->program), "GPL",
				    job->code, job->length, &job->options);
	return NULL;
}

/* What gets no thread is left to libbpf. */
static int take_over(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
	struct bpf_insn empty[] = {{.code = BPF_ALU64 | BPF_MOV}, {.code = BPF_JMP | BPF_EXIT}};
	struct job *job = &jobs[job_count];

	/* Only libbpf's own loading prints the verifier's log. */
	if (job_count == MAX_JOBS || getenv("MEMTRACE_DEBUG"))
		return 0;
	*job = (struct job){
		.program = program, .length = bpf_program__insn_cnt(program), .options = *options};
	/* The library may be newer than its header was. */
	job->options.sz = sizeof(job->options);
	job->code = must_calloc(job->length, sizeof(*job->code));
	memcpy(job->code, bpf_program__insns(program), job->length * sizeof(*job->code));
	if (pthread_create(&job->thread, NULL, run, job)) {
		free(job->code);
		return 0;
	}
	job_count++;
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, empty, ARRAY_SIZE(empty));
}

void parallel_load_begin(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = take_over);

	(void)libbpf_register_prog_handler("raw_tp+", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &options);
}

int parallel_load_finish(void)
{
	int error = 0;

	for (; job_count; job_count--) {
		struct job *job = &jobs[job_count - 1];

		(void)pthread_join(job->thread, NULL);
		free(job->code);
		if (job->result < 0 || dup3(job->result, bpf_program__fd(job->program), O_CLOEXEC) < 0)
			error = job->result < 0 ? job->result : -errno;
		close_descriptor(&job->result);
	}
	return error;
}
