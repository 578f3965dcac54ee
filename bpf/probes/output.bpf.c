/*
 * Keeps the last of what each process writes to its standard error, and sends it only if the process dies.
 *
 * A dying program's message comes in many small writes, and a long report may follow it. So there are two
 * texts. The tail is the end of everything. The head begins with the latest write that opens a known report.
 */
#include "bpf/probes/runtimes/uses.h"

#define MOST_VECTORS 6
#define MOST_PID_DIGITS 7
#define KEPT_OF_TAIL 768
#define END_OF_LONG_WRITE 254

#define PAUSE (2000 * MS)
#define LONGEST_HANDLER (10000 * MS)
#define LONGEST_DYING (60000 * MS)

struct speech {
	struct wire_output record;
	__u64 outcry_ns;
};

DEFINE_MAP(speeches, LRU_HASH, __u32, struct speech, 512);

#define LETTERS(text)                                                                                        \
	((__u64)(text)[0] | (__u64)(text)[1] << 8 | (__u64)(text)[2] << 16 | (__u64)(text)[3] << 24 |        \
	 (__u64)(text)[4] << 32 | (__u64)(text)[5] << 40 | (__u64)(text)[6] << 48 | (__u64)(text)[7] << 56)

enum opening {
	OPENS_NOTHING,
	OPENS_REPORT,
	OPENS_OUTCRY, /* the process will exit with no signal, and so with no stack unless this is copied */
};

/* The JVM says there why it ends itself. Nothing else of the standard output is looked at. */
static __always_inline bool opens_jvm_outcry(__u64 start)
{
	return start == LETTERS("Terminating") || start == LETTERS("Aborting");
}

/* Not inlined, so that the verifier's paths join after it. */
__noinline __u64 opening_of(__u64 start, __u64 size)
{
	/* Go writes these words by themselves, unlike a program that only passes them on. */
	if (opens_jvm_outcry(start) ||
	    (start == LETTERS("fatal error: ") && size == sizeof("fatal error: ") - 1))
		return OPENS_OUTCRY;
	return start == LETTERS("runtime:") || start == LETTERS("Exception") ||
	       start == LETTERS("\nException") || start == LETTERS("java.lang") ||
	       start == LETTERS("Caused by") || start == LETTERS("FATAL ERROR") ||
	       start == LETTERS("\n\n#\n# Fatal") || start == LETTERS("terminate") ||
	       start == LETTERS("memory allocation") || start == LETTERS("FATAL: MemorySanitizer");
}

/* AddressSanitizer puts "==PID==" before it, and the whole memory map after it. */
__noinline int opens_shadow_report(__u64 address)
{
	for (int digits = 1; digits <= MOST_PID_DIGITS; digits++) {
		__u64 word;

		bpf_probe_read_user(&word, sizeof(word), (void *)(address + 2 + digits));
		if (word == LETTERS("==Shadow"))
			return true;
	}
	return false;
}

static __always_inline struct speech *find_speech(void)
{
	__u32 host_pid = current_host_pid();

	return bpf_map_lookup_elem(&speeches, &host_pid);
}

static __always_inline void append(char *text, __u32 *used, const __u64 most, __u64 address, __u64 size)
{
	__u64 at = *used;

	barrier_var(at);
	barrier_var(size);
	if (at <= most && size <= OUTPUT_PIECE && !bpf_probe_read_user(text + at, size, (void *)address))
		*used = at + size;
}

/* `after_cut` is whether something was left out just before. */
__noinline int add_to_tail(__u64 address, __u64 size, __u32 after_cut)
{
	struct speech *speech = find_speech();

	if (!speech)
		return 0;

	struct wire_output *output = &speech->record;
	__u64 at = output->tail_size;

	if (at > OUTPUT_TAIL - 2) {
		bpf_probe_read_kernel(output->tail, KEPT_OF_TAIL,
				      output->tail + (at - KEPT_OF_TAIL) % sizeof(output->tail));
		output->tail[0] = OUTPUT_CUT;
		at = KEPT_OF_TAIL;
	}
	barrier_var(at);
	if (after_cut && at < OUTPUT_TAIL) {
		output->tail[at] = '\n';
		output->tail[at + 1] = OUTPUT_CUT;
		at += 2;
	}
	output->tail_size = at;
	output->latest_size += size;
	append(output->tail, &output->tail_size, OUTPUT_TAIL, address, size);
	return 0;
}

static __always_inline void add_to_head(struct wire_output *output, bool opens, __u64 address, __u64 size,
					__u64 now)
{
	__u32 host_tid = bpf_get_current_pid_tgid();
	bool goes_on = output->head_tid == host_tid && now < output->head_ns + PAUSE;

	/* Go and Java open one report several times over. */
	if (opens && !(goes_on && output->head_size < OUTPUT_PIECE)) {
		output->head_tid = host_tid;
		output->head_ns = now;
		output->head_size = 0;
	} else if (!goes_on) {
		return;
	}
	append(output->head, &output->head_size, OUTPUT_HEAD, address, size);
}

/* Returns whether the thread's stack is wanted. */
__noinline int keep_output(__u64 address, __u64 size, __u32 fd)
{
	static const struct speech silent;
	__u32 host_pid = current_host_pid();
	__u64 start = 0;

	if (size >= sizeof(start))
		bpf_probe_read_user(&start, sizeof(start), (void *)address);
	if (!size || (fd != STANDARD_ERROR && !opens_jvm_outcry(start)))
		return false;
	if (!find_speech())
		bpf_map_update_elem(&speeches, &host_pid, &silent, BPF_NOEXIST);

	__u64 opening =
		(__u16)start == ('=' << 8 | '=') ? opens_shadow_report(address) : opening_of(start, size);
	__u64 now = bpf_ktime_get_ns();
	__u64 first = size < OUTPUT_PIECE ? size : OUTPUT_PIECE, rest = size - first;
	struct speech *speech = find_speech();

	if (!speech || (speech->record.abort_ns && now < speech->record.abort_ns + LONGEST_HANDLER))
		return false;
	if (now > speech->record.tail_ns + PAUSE)
		speech->record.tail_size = 0;
	speech->record.tail_ns = now;
	speech->record.abort_ns = 0;
	add_to_head(&speech->record, opening, address, first, now);
	add_to_tail(address, first, false);
	if (rest > END_OF_LONG_WRITE)
		add_to_tail(address + size - END_OF_LONG_WRITE, END_OF_LONG_WRITE, true);
	else if (rest)
		add_to_tail(address + first, rest, false);
	return opening == OPENS_OUTCRY && spend(&speech->outcry_ns, now, PAUSE, 1);
}

__noinline int keep_vector(__u64 vectors, __u64 index, __u32 fd)
{
	__u64 wide[2];
	__u32 narrow[2];

	if (in_compat_call())
		return !bpf_probe_read_user(narrow, sizeof(narrow),
					    (void *)(vectors + index * sizeof(narrow))) &&
		       keep_output(narrow[0], narrow[1], fd);
	return !bpf_probe_read_user(wide, sizeof(wide), (void *)(vectors + index * sizeof(wide))) &&
	       keep_output(wide[0], wide[1], fd);
}

#define IS_TEXT(start, size, text) ((size) == sizeof(text) - 1 && (start) == LETTERS(text))

/* Once Go's runtime has written one of these by itself, the process is sure to end. The last two are for C.
 */
__noinline int announces_gos_end(__u64 address, __u64 size)
{
	__u64 start = 0;

	if (size == sizeof("panic: ") - 1)
		bpf_probe_read_user(&start, sizeof("panic: ") - 1, (void *)address);
	else if (size < 32)
		bpf_probe_read_user(&start, sizeof(start), (void *)address);
	if (!IS_TEXT(start, size, "panic: ") && !IS_TEXT(start, size, "fatal error: ") &&
	    !IS_TEXT(start, size, "SIGSEGV: segmentation violation") &&
	    !IS_TEXT(start, size, "SIGBUS: bus error"))
		return false;

	struct process *process = find_process(current_host_pid());

	return process && process->runs_go;
}

__noinline int begin_write(void)
{
	struct speech *speech = find_speech();

	if (speech && !speech->record.abort_ns)
		speech->record.latest_size = 0;
	return 0;
}

/* Whatever became of it: a service's standard error may be closed. */
__noinline int on_write(__u64 regs, __u32 fd, __u64 address, __u64 count, __u32 has_vectors)
{
	if (fd != STANDARD_ERROR && (has_vectors || !current_runtime_use()))
		return 0;

	struct process *process = find_process(current_host_pid());

	if (!process)
		return 0;
	if (!process->has_spoken)
		process->has_spoken = true;
	if (fd == STANDARD_ERROR)
		begin_write();
	for (__u64 i = 0; has_vectors && i < count && i < MOST_VECTORS; i++)
		keep_vector(address, i, fd);
	if (has_vectors || !keep_output(address, count, fd))
		return 0;

	__u64 ticket = send_stack(regs);
	struct wire_outcry *record = ring_reserve(sizeof(*record), URGENCY_FAILURE);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_OUTCRY, process);
	fill_origin(&record->origin, (void *)regs, 0, ticket);
	ring_send_now(record);
	return 0;
}

__noinline int note_abort(void)
{
	struct speech *speech = find_speech();

	if (speech && !speech->record.abort_ns)
		speech->record.abort_ns = bpf_ktime_get_ns();
	return 0;
}

/* For the last thread of a process. It must not take the room that is kept for deaths. */
__noinline int end_output(__u32 status)
{
	__u32 host_pid = current_host_pid();
	struct speech *speech = find_speech();

	if (!speech)
		return 0;

	struct wire_output *record = &speech->record;

	fill_header(&record->header, WIRE_OUTPUT, NULL);
	record->status = status;
	if (status && (record->abort_ns ?: record->header.time_ns) < record->tail_ns + LONGEST_DYING &&
	    (!ring_has_room(URGENCY_NEEDED) ||
	     bpf_ringbuf_output(&ring, record, sizeof(*record), BPF_RB_NO_WAKEUP)))
		count_loss(NULL);
	bpf_map_delete_elem(&speeches, &host_pid);
	return 0;
}
