/*
 * A program's output can hold secrets, and can be anything. So only a line of a known form is kept, and only
 * if the process is of the runtime that prints it, and ended as that runtime then does.
 */
#include <errno.h>
#include <signal.h>

#include "user/base/scan.h"
#include "user/diagnose/gpu/card.h"
#include "user/diagnose/runtime/runtime.h"

#define MOST_LINES 256
#define ANY_NUMBER MOST_LINES

/* From a message to the end. Only what was said last may be older, as freeing a large heap takes time. */
#define LONGEST_REPORT (10 * SECOND)

#define GO_FATAL_STATUS 2
#define FIRST_SIGNAL_STATUS 128

enum ending_kind {
	ABORTS = 1,
	EXITS = 2,
};

struct form {
	const char *pattern;
	enum reason reason;
	unsigned endings;
	enum runtime runtime; /* RUNTIME_NATIVE for any */
	unsigned lines_after; /* at most */
	const char *kept; /* in place of a line whose rest is the program's own */
	bool of_gpu; /* and so counts only in a process that has one open */
	bool may_be_cut; /* it is the end of a long write */
	bool must_be_uncaught; /* programs often log it and go on */
	bool is_limit;
	enum runtime_pool pool;
	const char *setting;
	const char *before_limit; /* in this line or an earlier one */
};

/* clang-format off */
#define CHECK(text, why) {text, REASON_##why, .endings = ABORTS}
#define REPORT(text, why, ...) {text, REASON_##why, ABORTS, .lines_after = ANY_NUMBER, __VA_ARGS__}
#define OF(who, ending, text, ...) {text, .endings = (ending), RUNTIME_##who, .lines_after = ANY_NUMBER, __VA_ARGS__}
#define JAVA(text, ...) OF(JVM, ABORTS | EXITS, "java.lang." text, __VA_ARGS__)
#define GO(text, ...) OF(GO, ABORTS | EXITS, "fatal error: " text, __VA_ARGS__)
#define PYTHON(text, ...) {text, REASON_ALLOCATION_FAILED, EXITS, RUNTIME_PYTHON, .lines_after = 2, __VA_ARGS__}
#define SANITIZER(text, ...) {text, REASON_SHADOW_MEMORY, ABORTS | EXITS, .lines_after = ANY_NUMBER, __VA_ARGS__}
#define TORCH(text, ...) {text, REASON_ALLOCATION_FAILED, ABORTS | EXITS, .lines_after = 16, .of_gpu = true, __VA_ARGS__}
#define CUDA(text, what) {text, REASON_ALLOCATION_FAILED, ABORTS | EXITS, .lines_after = ANY_NUMBER, .kept = (what), .of_gpu = true}
#define FAILED .reason = REASON_ALLOCATION_FAILED
#define LIMIT(which) .is_limit = true, .pool = POOL_##which
/* clang-format on */

/* The first that matches any line is taken. */
static const struct form forms[] = {
	TORCH("torch.*OutOfMemoryError: CUDA out of memory. Tried to allocate [0-9]*"),
	TORCH("RuntimeError: CUDA out of memory. Tried to allocate [0-9]*"),
	TORCH("cupy.cuda.memory.OutOfMemoryError: Out of memory allocating [0-9]* bytes (*)."),
	TORCH("*avoid fragmentation.  See documentation for Memory Management*", .kept = "CUDA out of memory",
	      .may_be_cut = true),
	TORCH("*Error: CUDA error: out of memory", .kept = "CUDA error: out of memory"),
	CUDA("*CUDA out of memory*", "CUDA out of memory"),
	CUDA("*CUDA error*out of memory*", "CUDA error: out of memory"),
	CUDA("*cudaMalloc*out of memory*", "cudaMalloc failed: out of memory"),
	CUDA("*cudaErrorMemoryAllocation*", "cudaErrorMemoryAllocation"),
	CUDA("*CUDA_ERROR_OUT_OF_MEMORY*", "CUDA_ERROR_OUT_OF_MEMORY"),
	CUDA("*CUBLAS_STATUS_ALLOC_FAILED*", "CUBLAS_STATUS_ALLOC_FAILED"),
	CUDA("*CUDNN_STATUS_*ALLOC*_FAILED*", "CUDNN_STATUS_ALLOC_FAILED"),

	JAVA("OutOfMemoryError: Java heap space", FAILED, LIMIT(HEAP)),
	JAVA("OutOfMemoryError: Java heap space: failed *",
	     .kept = "java.lang.OutOfMemoryError: Java heap space", FAILED, LIMIT(HEAP)),
	JAVA("OutOfMemoryError: GC overhead limit exceeded", FAILED, LIMIT(HEAP)),
	JAVA("OutOfMemoryError: Metaspace", FAILED, LIMIT(METASPACE)),
	JAVA("OutOfMemoryError: Compressed class space", FAILED, LIMIT(METASPACE),
	     "-XX:CompressedClassSpaceSize"),
	JAVA("OutOfMemoryError: Cannot reserve * bytes of direct buffer memory (allocated: *, limit: *[0-9])",
	     FAILED, LIMIT(DIRECT_MEMORY), .before_limit = ", limit: "),
	JAVA("OutOfMemoryError: Direct buffer memory", FAILED, LIMIT(DIRECT_MEMORY)),
	JAVA("OutOfMemoryError thrown from the UncaughtExceptionHandler*",
	     .kept = "java.lang.OutOfMemoryError thrown from the UncaughtExceptionHandler", FAILED,
	     .is_limit = true, .pool = POOLS),
	JAVA("OutOfMemoryError: Requested array size exceeds VM limit", FAILED),
	JAVA("OutOfMemoryError: unable to create *native thread*",
	     .kept = "java.lang.OutOfMemoryError: unable to create native thread", FAILED),
	JAVA("OutOfMemoryError: Unable to allocate * bytes", FAILED),
	JAVA("OutOfMemoryError: Map failed", FAILED),
	JAVA("OutOfMemoryError*", .kept = "java.lang.OutOfMemoryError", FAILED),
	JAVA("StackOverflowError", LIMIT(STACK), .must_be_uncaught = true),

	OF(V8, ABORTS, "FATAL ERROR: invalid * Allocation failed - *out of memory", FAILED),
	OF(V8, ABORTS, "FATAL ERROR: * Allocation failed - JavaScript heap out of memory", FAILED,
	   LIMIT(HEAP)),
	OF(V8, ABORTS, "FATAL ERROR: * Allocation failed - process out of memory", FAILED),
	OF(V8, ABORTS, "# Fatal JavaScript out of memory: *heap limit*", FAILED, LIMIT(HEAP)),
	OF(V8, ABORTS, "# Fatal * out of memory: *", FAILED),
	OF(V8, ABORTS, "# Fatal JavaScript invalid size error*", FAILED),
	OF(V8, EXITS,
	   "Error ?ERR_WORKER_OUT_OF_MEMORY?: Worker terminated due to reaching memory limit: JS heap out of "
	   "memory",
	   FAILED, LIMIT(HEAP), "resourceLimits.maxOldGenerationSizeMb", .must_be_uncaught = true),
	OF(V8, EXITS, "RangeError: Array buffer allocation failed", FAILED, .must_be_uncaught = true),
	OF(V8, EXITS, "RangeError: Maximum call stack size exceeded", LIMIT(STACK), .must_be_uncaught = true),

	GO("stack overflow", LIMIT(STACK), .before_limit = "goroutine stack exceeds "),
	GO("*out of memory*", FAILED),
	GO("*cannot allocate memory*", FAILED),
	GO("runtime: cannot *address space*", FAILED),
	GO("failed to reserve *", FAILED),
	GO("found bad pointer in Go heap*", .reason = REASON_HEAP_CORRUPTION),
	GO("found pointer to free object", .reason = REASON_HEAP_CORRUPTION),
	OF(GO, ABORTS, "fatal error: *", .reason = REASON_ASSERTION),

	PYTHON("MemoryError"),
	PYTHON("MemoryError: Unable to allocate * for an array with shape *"),
	PYTHON("numpy.*MemoryError: Unable to allocate * for an array with shape *"),
	PYTHON("MemoryError: *", .kept = "MemoryError"),
	PYTHON("RuntimeError: *DefaultCPUAllocator: can't allocate memory: *",
	       .kept = "DefaultCPUAllocator: can't allocate memory"),
	PYTHON("object type name: MemoryError", .kept = "MemoryError"),

	/* glibc. "(out)" is a size that leads out of the heap, which no second free leaves. */
	CHECK("*double free or corruption (out)*", HEAP_CORRUPTION),
	CHECK("double free or corruption (*)", DOUBLE_FREE),
	CHECK("[*][*][*] Error in `*': double free or corruption (*", DOUBLE_FREE),
	CHECK("free(): double free detected*", DOUBLE_FREE),
	CHECK("[*][*][*] Error in `*': *: 0x* [*][*][*]", HEAP_CORRUPTION),
	CHECK("free(): *", HEAP_CORRUPTION),
	CHECK("malloc(): *", HEAP_CORRUPTION),
	CHECK("realloc(): *", HEAP_CORRUPTION),
	CHECK("m*_chunk(): invalid pointer", HEAP_CORRUPTION),
	CHECK("malloc_consolidate(): *", HEAP_CORRUPTION),
	CHECK("tcache_thread_shutdown(): *", HEAP_CORRUPTION),
	CHECK("corrupted size vs. prev_size*", HEAP_CORRUPTION),
	CHECK("corrupted double-linked list*", HEAP_CORRUPTION),
	CHECK("invalid fastbin entry (free)", HEAP_CORRUPTION),
	CHECK("Fatal glibc error: malloc*", HEAP_CORRUPTION),
	CHECK("*malloc.c:*: sysmalloc: Assertion `*", HEAP_CORRUPTION),
	CHECK("*tcmalloc.cc:*] Attempt to free invalid pointer 0x*", HEAP_CORRUPTION),
	CHECK("[*][*][*] stack smashing detected [*][*][*]*", STACK_SMASHING),
	CHECK("[*][*][*] buffer overflow detected [*][*][*]*", BUFFER_OVERFLOW),

	/* libstdc++, libc++ and Rust. What an exception says of itself is the program's own. */
	REPORT("terminate called after throwing an instance of '*bad_alloc*'", ALLOCATION_FAILED),
	REPORT("terminate called after throwing an instance of 'std::bad_array_new_length'",
	       ALLOCATION_FAILED),
	REPORT("terminate called after throwing an instance of '*'", UNCAUGHT_EXCEPTION),
	REPORT("*terminating * uncaught exception of type std::bad_alloc*", ALLOCATION_FAILED,
	       .kept = "terminating due to uncaught exception of type std::bad_alloc"),
	REPORT("*terminating * uncaught exception of type *", UNCAUGHT_EXCEPTION,
	       .kept = "terminating due to uncaught exception"),
	REPORT("memory allocation of * bytes failed", ALLOCATION_FAILED),

	SANITIZER("==*==Shadow memory range interleaves with an existing memory mapping*",
		  .kept = "Shadow memory range interleaves with an existing memory mapping."),
	SANITIZER("FATAL: *Sanitizer: unexpected memory mapping 0x*"),
	SANITIZER("FATAL: *Sanitizer can not mmap the shadow memory*"),
	SANITIZER("FATAL: *Sanitizer: encountered an incompatible memory layout*"),
	SANITIZER("FATAL: *Sanitizer: memory layout is incompatible*"),

	CHECK("*:[0-9]*: Assertion [`']*' failed.", ASSERTION),
	CHECK("Assertion failed: * (*: *: [0-9]*)", ASSERTION),
};

/* Which forms a process could have died with. */
struct speaker {
	unsigned endings;
	unsigned runtimes;
	bool uses_gpu;
};

struct lines {
	char text[sizeof(((struct output_figures *)NULL)->head) + 1];
	char *line[MOST_LINES]; /* none is empty */
	size_t count;
};

/* On a terminal, Python and Node colour their errors. */
static void copy_without_colours(char *out, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		size_t end = i + 2;

		while (text[i] == '\033' && end < size && strchr(DIGITS ";", text[end] ?: ' '))
			end++;
		if (text[i] == '\033' && end < size && text[i + 1] == '[' && text[end] == 'm')
			i = end;
		else
			*out++ = (char)(text[i] ?: ' ');
	}
	*out = '\0';
}

static void split_lines(struct lines *lines, const char *text, size_t size)
{
	char *rest = NULL;

	copy_without_colours(lines->text, text, size);
	lines->count = 0;
	for (char *line = strtok_r(lines->text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
		if (lines->count == MOST_LINES)
			memmove(lines->line, lines->line + 1, --lines->count * sizeof(*lines->line));
		lines->line[lines->count++] = line;
	}
}

/* What follows the JVM's own introduction of an error. Any other text before one may only be quoting it. */
static const char *past_introduction(const char *line)
{
	const char *thread_end = starts_with(line, "Exception in thread \"") ? text_after(line, "\" ") : NULL;
	const char *error = strstr(line, "java.lang.");

	if (thread_end)
		return thread_end;
	return is_like(line, "Caused by: java.lang.*", "Exception: java.lang.*",
		       "Terminating due to java.lang.*", "Aborting due to java.lang.*")
		       ? error
		       : line;
}

/* PyTorch's distributed workers put "[rank0]: " before each line of a traceback. */
static const char *past_rank(const char *line)
{
	return is_like(line, "[[]rank[0-9]*]: *") ? text_after(line, "]: ") : line;
}

/* Programs log a shortage, try a smaller batch, and may then die of something else. */
static bool is_followed_by_traceback(const struct lines *lines, size_t index)
{
	while (++index < lines->count)
		if (starts_with(past_rank(lines->line[index]), "Traceback ("))
			return true;
	return false;
}

static bool matches(const struct form *form, const struct lines *lines, const char *line)
{
	const char *message = form->runtime == RUNTIME_JVM ? past_introduction(line) : past_rank(line);
	bool is_uncaught = form->runtime == RUNTIME_JVM
				   ? message != line
				   : is_like(lines->line[lines->count - 1], "Node.js v*");

	return (line[0] != OUTPUT_CUT || form->may_be_cut) && is_like(message, form->pattern) &&
	       (is_uncaught || !form->must_be_uncaught);
}

static void take(const struct form *form, const struct lines *lines, size_t index, struct last_words *words)
{
	text_clean(words->text, sizeof(words->text),
		   form->kept ?: past_introduction(past_rank(lines->line[index])), sizeof(words->text));
	words->reason = form->reason;
	words->of_gpu = form->of_gpu;
	words->card = form->of_gpu ? read_card_report(lines->line[index]) : (struct card_report){0};

	/* PyTorch goes on for a paragraph. */
	char *rest = form->of_gpu ? strstr(words->text, "B. ") ?: strstr(words->text, "B (GPU") : NULL;

	if (rest)
		rest[1] = '\0';
	if (form->is_limit)
		words->refusal =
			(struct runtime_refusal){form->runtime, form->pool, .setting = form->setting};
	for (size_t i = 0; form->before_limit && i <= index; i++)
		(void)decimal_after(lines->line[i], form->before_limit, &words->refusal.limit);
	if (!words->stack)
		words->stack =
			read_printed_stack(lines->line + index + 1, lines->count - index - 1, form->runtime);
}

/* Only the tail shows what was said last, and only recent lines may have any number after them. */
static bool find_form(const struct lines *lines, bool is_recent, bool is_tail, const struct speaker *speaker,
		      struct last_words *words)
{
	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++) {
		if (!(form->endings & speaker->endings) || !(speaker->runtimes >> form->runtime & 1) ||
		    (form->of_gpu && !speaker->uses_gpu) ||
		    !(form->lines_after == ANY_NUMBER ? is_recent : is_tail))
			continue;
		for (size_t after = 0; after < lines->count && after <= form->lines_after; after++) {
			size_t index = lines->count - 1 - after;

			if (!matches(form, lines, lines->line[index]) ||
			    (form->of_gpu && is_followed_by_traceback(lines, index)))
				continue;
			take(form, lines, index, words);
			return true;
		}
	}
	return false;
}

static bool has_any(const char *line, const char *const *words)
{
	while (*words && !strcasestr(line, *words))
		words++;
	return *words;
}

static struct complaint read_complaint(const char *line)
{
	static const char *const going_on[] = {"falling back", "fall back", "fallback", "continuing",
					       "ignor",	       "instead",   "retrying", NULL};
	static const char *const memory[] = {"memory",	 "alloc",  "mmap", "mremap",	 "to map", "not map",
					     "mprotect", "shmget", "JIT",  "executable", NULL};
	struct complaint complaint = {0};

	if (has_any(line, going_on))
		return complaint;
	for (int error = 1; error <= EHWPOISON && !complaint.error; error++)
		if (strerrordesc_np(error) && strcasestr(line, strerrordesc_np(error)))
			complaint.error = error;
	complaint.of_memory = has_any(line, memory);
	return complaint;
}

static unsigned endings_of(const struct output_event *output)
{
	struct ending ending = ending_of((int)output->status);

	if (output->abort_ns || ending.signal == SIGABRT || ending.signal == SIGILL ||
	    ending.signal == SIGTRAP)
		return ABORTS;
	/* A JVM that is told to stop exits with the signal's number, as a shell would report it. */
	return ending.exit_code && (ending.exit_code <= FIRST_SIGNAL_STATUS || ending.exit_code == UINT8_MAX)
		       ? EXITS
		       : 0;
}

bool read_last_words(const struct output_event *output, enum runtime runtime, bool uses_gpu,
		     struct last_words *words)
{
	uint64_t end_ns = output->abort_ns ?: output->header.time_ns;
	struct speaker speaker = {endings_of(output), 1 << RUNTIME_NATIVE | 1 << runtime, uses_gpu};
	struct lines lines;

	if (words->stack && end_ns > words->stack_ns + LONGEST_REPORT) {
		stack_unref(words->stack);
		words->stack = NULL;
	}
	/* Go is known by the way in which it began its message. */
	if (words->stack &&
	    (speaker.endings == ABORTS || ending_of((int)output->status).exit_code == GO_FATAL_STATUS))
		speaker.runtimes |= 1 << RUNTIME_GO;
	words->time_ns = output->head_ns;
	split_lines(&lines, output->head, smaller(output->head_size, sizeof(output->head)));
	if (end_ns <= output->head_ns + LONGEST_REPORT && find_form(&lines, true, false, &speaker, words))
		return true;

	size_t size = smaller(output->tail_size, sizeof(output->tail)),
	       latest = smaller(output->latest_size, size);

	words->time_ns = output->tail_ns;
	words->mention_memory = memmem(output->tail, size, "OutOfMemory", strlen("OutOfMemory"));
	split_lines(&lines, output->tail, size);
	if (lines.count)
		words->complaint = read_complaint(lines.line[lines.count - 1]);
	/* The C library says it all in one write, which may go on from a line that the program left
	 * unfinished. */
	split_lines(&lines, output->tail + size - latest, latest);
	if (speaker.endings == ABORTS && find_form(&lines, false, true, &speaker, words))
		return true;
	split_lines(&lines, output->tail, size);
	return find_form(&lines, end_ns <= output->tail_ns + LONGEST_REPORT, true, &speaker, words);
}
