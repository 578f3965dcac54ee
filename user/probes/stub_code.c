/*
 * While a task is preempted inside a stub, or in the handler that it has jumped to, the kernel skips that
 * stub for every other task on the CPU. Where that can happen, a second program runs after each stub: its
 * relay. The stub leaves a baton, and the relay picks it up. A relay that finds none knows that the stub was
 * skipped, and jumps in its place.
 *
 * The baton is the address of the call's context. That is on the thread's stack, at an offset that most
 * kernels choose anew for each call, so one that a skipped relay has left behind seldom passes for the next.
 *
 * Every call on the machine pays for this, so there is no lock and no hash table, but two copies. The CPU's
 * is safe while the stub runs. The thread's, whose place other threads share, is for when it is preempted or
 * moved between the two programs.
 */
#include "user/probes/stub_code.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "user/base/base.h"

#define MOST_INSTRUCTIONS 64

#define R0 BPF_REG_0
#define R1 BPF_REG_1
#define R2 BPF_REG_2
#define R3 BPF_REG_3
#define CONTEXT BPF_REG_6
#define THREADS_PLACE BPF_REG_7
#define FRAME BPF_REG_10

/* clang-format off */
#define COPY(to, from) {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = (to), .src_reg = (from)}
#define APPLY(operation, to, number) {.code = (operation), .dst_reg = (to), .imm = (number)}
#define LOAD(to, base, at) {.code = BPF_LDX | BPF_MEM | BPF_DW, .dst_reg = (to), .src_reg = (base), .off = (at)}
#define STORE(size, base, at, from) \
	{.code = BPF_STX | BPF_MEM | (size), .dst_reg = (base), .src_reg = (from), .off = (at)}
#define SET(size, base, at, number) \
	{.code = BPF_ST | BPF_MEM | (size), .dst_reg = (base), .off = (at), .imm = (number)}
#define MAP(to, fd) {.code = BPF_LD | BPF_DW, .dst_reg = (to), .src_reg = BPF_PSEUDO_MAP_FD, .imm = (fd)}, {0}
#define CALL(helper) {.code = BPF_JMP | BPF_CALL, .imm = (helper)}
#define RETURN APPLY(BPF_ALU64 | BPF_MOV, R0, 0), {.code = BPF_JMP | BPF_EXIT}
#define RETURN_UNLESS(test, what, number) \
	{.code = BPF_JMP | (test), .dst_reg = (what), .imm = (number), .off = 2}, RETURN
#define SKIP_IF_UNEQUAL(one, other, count) \
	{.code = BPF_JMP | BPF_JNE | BPF_X, .dst_reg = (one), .src_reg = (other), .off = (count)}
/* clang-format on */

#define THREAD_PLACES 1024
#define CACHE_LINE 64

struct cpu_place {
	uint64_t baton;
	uint64_t missed;
};

struct code {
	struct bpf_insn each[MOST_INSTRUCTIONS];
	size_t count;
};

static void append(struct code *code, const struct bpf_insn *more, size_t bytes)
{
	memcpy(code->each + code->count, more, bytes);
	code->count += bytes / sizeof(*more);
}

#define EMIT(code, ...)                                                                                      \
	append(code, (struct bpf_insn[]){__VA_ARGS__}, sizeof((struct bpf_insn[]){__VA_ARGS__}))

#define KEY_AT (-4)

static void look_up(struct code *code, int map)
{
	EMIT(code, MAP(R1, map), COPY(R2, FRAME), APPLY(BPF_ALU64 | BPF_ADD, R2, KEY_AT));
	EMIT(code, CALL(BPF_FUNC_map_lookup_elem), RETURN_UNLESS(BPF_JNE, R0, 0));
}

/* Leaves the CPU's in R0. */
static void find_places(struct code *code, const struct stub_plan *plan)
{
	EMIT(code, CALL(BPF_FUNC_get_current_pid_tgid), APPLY(BPF_ALU64 | BPF_AND, R0, THREAD_PLACES - 1));
	EMIT(code, STORE(BPF_W, FRAME, KEY_AT, R0));
	look_up(code, plan->batons.by_thread);
	EMIT(code, COPY(THREADS_PLACE, R0), SET(BPF_W, FRAME, KEY_AT, (int)plan->index));
	look_up(code, plan->batons.by_cpu);
}

/* Sets R3 if it is there. */
static void pick_up(struct code *code, uint8_t place)
{
	EMIT(code, LOAD(R2, place, 0), SKIP_IF_UNEQUAL(R2, CONTEXT, 2));
	EMIT(code, SET(BPF_DW, place, 0, 0), APPLY(BPF_ALU64 | BPF_MOV, R3, 1));
}

static void return_if_baton_is_there(struct code *code)
{
	const short missed = offsetof(struct cpu_place, missed);

	EMIT(code, APPLY(BPF_ALU64 | BPF_MOV, R3, 0));
	pick_up(code, R0);
	pick_up(code, THREADS_PLACE);
	EMIT(code, RETURN_UNLESS(BPF_JEQ, R3, 0));
	EMIT(code, LOAD(R2, R0, missed), APPLY(BPF_ALU64 | BPF_ADD, R2, 1), STORE(BPF_DW, R0, missed, R2));
}

/* This spares all other writes the jump. */
static void return_unless_standard_stream(struct code *code, short descriptor_at)
{
	EMIT(code, LOAD(R2, CONTEXT, 0), LOAD(R2, R2, descriptor_at));
	EMIT(code, APPLY(BPF_ALU | BPF_SUB, R2, STDOUT_FILENO));
	EMIT(code, RETURN_UNLESS(BPF_JLE, R2, STDERR_FILENO - STDOUT_FILENO));
}

static void jump(struct code *code, int handler_array)
{
	/* Either slot, by the result. For a constant one the kernel would patch the code of each stub. */
	EMIT(code, LOAD(R3, CONTEXT, 8), APPLY(BPF_ALU64 | BPF_AND, R3, HANDLER_SLOTS - 1));
	EMIT(code, COPY(R1, CONTEXT), MAP(R2, handler_array), CALL(BPF_FUNC_tail_call), RETURN);
}

static int load(const char *name, const struct stub_site *site, const struct code *code)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .attach_btf_id = site->btf_id,
		    .expected_attach_type = site->is_tracepoint ? BPF_TRACE_RAW_TP : BPF_TRACE_FEXIT);

	return bpf_prog_load(BPF_PROG_TYPE_TRACING, name, "GPL", code->each, code->count, &options);
}

int stub_load(const struct stub_plan *plan, enum stub_role role)
{
	struct code code = {0};

	EMIT(&code, COPY(CONTEXT, R1));
	if (role != STUB_ALONE)
		find_places(&code, plan);
	if (role == STUB_BEFORE_RELAY)
		EMIT(&code, STORE(BPF_DW, R0, 0, CONTEXT), STORE(BPF_DW, THREADS_PLACE, 0, CONTEXT));
	if (role == STUB_RELAY)
		return_if_baton_is_there(&code);
	if (plan->site.descriptor_at)
		return_unless_standard_stream(&code, plan->site.descriptor_at);
	jump(&code, plan->handler_array);
	return load(role == STUB_RELAY ? "memtrace_relay" : "memtrace_stub", &plan->site, &code);
}

int stub_load_empty(uint32_t function)
{
	struct code code = {0};

	EMIT(&code, RETURN);
	return load("memtrace_stub", &(struct stub_site){.btf_id = function}, &code);
}

struct batons batons_create(uint32_t stubs)
{
	return (struct batons){
		.by_cpu = bpf_map_create(BPF_MAP_TYPE_PERCPU_ARRAY, "cpu_batons", sizeof(uint32_t),
					 sizeof(struct cpu_place), stubs, NULL),
		.by_thread = bpf_map_create(BPF_MAP_TYPE_ARRAY, "thread_batons", sizeof(uint32_t), CACHE_LINE,
					    THREAD_PLACES, NULL),
	};
}

uint64_t batons_missed(const struct batons *batons, uint32_t index)
{
	int cpus = libbpf_num_possible_cpus();
	auto_free struct cpu_place *each = must_calloc(cpus > 0 ? cpus : 1, sizeof(*each));
	uint64_t sum = 0;

	if (cpus <= 0 || bpf_map_lookup_elem(batons->by_cpu, &index, each))
		return 0;
	for (int cpu = 0; cpu < cpus; cpu++)
		sum += each[cpu].missed;
	return sum;
}
