#include "user/engine/heap/word_sampler.h"

#include <stdlib.h>

#include "user/host/heap_words.h"
#include "user/host/proc.h"

#define FIRST_QUIET (256 * KIB)

/* The quiet grows when this many of the last eight words were judged too early. */
#define TOO_MANY_EARLY 3

/* A word that changes within this many quiets was judged too early. A later change is the owner's own. */
#define EARLY_QUIETS 16

/* A round begins when the growth so far has risen by this part of itself. */
#define ROUND_SHARE 24

/* No word may stand for so much that chance decides the result. */
#define MOST_CLAIMED 2

#define LEAD_PAGES 16
#define MOST_WAITS 8
#define USUAL_ARENAS 8
#define HUGE_PAGE (2 * MIB)

/* What it takes from finding the edge to having the watchpoint on. */
#define AIMING_TIME (SECOND / 4000)
#define AIMING_TIME_PER_THREAD (SECOND / 50000)

/* Setting a watchpoint interrupts each thread. */
#define AIM_INTERVAL (2 * MILLISECOND)
#define AIM_INTERVAL_PER_THREAD (MILLISECOND / 4)

/* A trap costs its thread about 10 microseconds. */
#define TRAP_INTERVAL (SECOND / 2000)
#define TRAP_BURST 2000
#define MOST_WRITES 20000

#define BUSY_TURN (2 * MILLISECOND)
#define LONGEST_TIDYING (3 * SECOND)
#define LONGEST_REST (600 * SECOND)

static uint64_t clock_of(const struct process *process)
{
	return process->growth.peak.own;
}

void sampler_start(struct word_sampler *sampler, const struct process *process)
{
	*sampler = (struct word_sampler){.quiet = FIRST_QUIET,
					 .started_at = clock_of(process),
					 .round_at = clock_of(process),
					 .round_ns = process->growth.peak.time_ns,
					 .rose_ns = process->growth.peak.time_ns};
}

/* Its growth goes to the next word that settles. */
static void give_up(struct word_sampler *sampler, struct watched_word *word)
{
	watchpoint_clear(&word->watchpoint);
	origin_unref(word->writer);
	sampler->unclaimed += word->weight;
	*word = (struct watched_word){0};
}

void sampler_stop(struct word_sampler *sampler)
{
	for (size_t i = 0; i < WATCHED_WORDS; i++)
		give_up(sampler, &sampler->words[i]);
}

bool sampler_is_watching(const struct word_sampler *sampler)
{
	for (size_t i = 0; i < WATCHED_WORDS; i++)
		if (sampler->words[i].watchpoint.address)
			return true;
	return false;
}

void sampler_hear_thread(struct word_sampler *sampler, struct probes *probes, uint32_t tid)
{
	for (size_t i = 0; i < WATCHED_WORDS; i++)
		watchpoint_add_thread(&sampler->words[i].watchpoint, probes, tid);
}

void sampler_hear_touch(struct word_sampler *sampler, struct probes *probes, const struct touch_event *touch)
{
	if (touch->header.tid != sampler->touch.header.tid)
		sampler_hear_thread(sampler, probes, touch->header.tid);
	sampler->touch = *touch;
	sampler->only_in_malloc |= touch->runs_go != 0;
}

void sampler_hear_write(struct word_sampler *sampler, const struct write_event *write)
{
	uint64_t now = write->header.time_ns;

	sampler->budget_ns = larger(sampler->budget_ns, now) + TRAP_INTERVAL;
	sampler->trapped_ns = now;
	for (struct watched_word *word = sampler->words; word < sampler->words + WATCHED_WORDS; word++) {
		if (word->watchpoint.address != write->address)
			continue;

		struct origin *writer = origin_new(&write->header);

		word->handovers += word->writer && word->writer->site != writer->site;
		origin_unref(word->writer);
		word->writer = writer;
		word->value = write->value;
		memcpy(word->surroundings, write->surroundings, sizeof(word->surroundings));
		word->writes++;
		word->due_at = 0;
		word->has_gap = !watchpoint_count_trap(&word->watchpoint, write->header.tid);
	}
}

static bool is_main_heap(const struct origin *maker)
{
	return maker && (maker->call == CALL_BRK || strcmp(maker->name, "[heap]") == 0);
}

static struct origin *maker_at(const struct process *process, uint64_t address)
{
	const struct region *region = regions_at(&process->space->mapped, address);

	return region ? region->made_by : NULL;
}

/* A block that was not the same size at the write is not the block that was written. */
static enum tenancy tenancy_of(const struct watched_word *word, const struct word_reading *reading)
{
	uint64_t first_page = (reading->address & ~(SMALL_PAGE_BYTES - 1)) - SMALL_PAGE_BYTES;
	uint64_t place = (reading->chunk.header - first_page) / sizeof(uint64_t);

	/* A header itself is written by whoever splits the block before it. */
	if (place >= ARRAY_SIZE(word->surroundings) || reading->chunk.header == reading->address ||
	    reading->is_freed)
		return TENANCY_UNKNOWN;
	return word->surroundings[place] / 16 == reading->chunk.size / 16 ? TENANCY_WRITERS
									  : TENANCY_ANOTHERS;
}

static void judge(struct word_sampler *sampler, struct process *process, struct watched_word *word)
{
	struct origin *maker = maker_at(process, word->watchpoint.address);
	struct word_reading reading = {word->watchpoint.address, is_main_heap(maker),
				       .wants_chunk = word->writer && !sampler->has_other_malloc};

	if (!word->has_gap)
		heap_read_words(process, &reading, 1);
	/* Where there are many heaps, each has only its share of the growth. */
	if (!word->writer && reading.place == WORD_RELEASED && ++word->waits < MOST_WAITS) {
		word->due_at = clock_of(process) + 2 * sampler->quiet;
		return;
	}
	process->heap->unwritten_count += !word->writer && reading.place == WORD_RESIDENT && !reading.value;
	reading.place = word->writer && maker ? reading.place : WORD_UNREAD;
	if (reading.place == WORD_RESIDENT && reading.value == word->value) {
		uint64_t claimed = smaller(sampler->unclaimed, MOST_CLAIMED * word->weight);

		heap_add_word(process->heap, &(struct kept_word){
						     .address = reading.address,
						     .value = reading.value,
						     .weight = word->weight + claimed,
						     .written_at = clock_of(process) - sampler->quiet,
						     .check_at = clock_of(process) + 2 * sampler->quiet,
						     .writer = origin_ref(word->writer),
						     .maker = origin_ref(maker),
						     .chunk_header = reading.chunk.header,
						     .chunk_size = reading.chunk.size,
						     .tenancy = tenancy_of(word, &reading),
						     .is_reused = word->handovers > 1,
					     });
		sampler->unclaimed -= claimed;
		word->weight = 0;
	} else if (word->has_gap || reading.place == WORD_RESIDENT) {
		process->heap->restless_count++;
	}
	give_up(sampler, word);
}

static void note_verdict(struct word_sampler *sampler, const struct process *process, bool was_early)
{
	sampler->verdicts = sampler->verdicts << 1 | was_early;
	if (__builtin_popcount(sampler->verdicts) < TOO_MANY_EARLY)
		return;
	sampler->verdicts = 0;
	sampler->quiet =
		larger(sampler->quiet, smaller(2 * sampler->quiet, growth_at_peak(&process->growth) / 8));
}

static void take_reading(struct word_sampler *sampler, struct process *process, struct kept_word *word,
			 const struct word_reading *reading)
{
	uint64_t age = clock_of(process) - word->written_at;
	bool has_changed =
		reading->place == WORD_RESIDENT && reading->value != word->value && !reading->is_freed;

	word->check_at = clock_of(process) + 2 * age;
	if (reading->place == WORD_RESIDENT &&
	    (!word->is_confirmed || (has_changed && age < EARLY_QUIETS * sampler->quiet)))
		note_verdict(sampler, process, has_changed);
	if (has_changed && age < EARLY_QUIETS * sampler->quiet) {
		sampler->unclaimed += word->weight;
		process->heap->restless_count++;
	} else if (has_changed) {
		process->heap->changed_weight += word->weight;
	}
	if (has_changed || reading->place == WORD_RELEASED)
		word->weight = 0;
	if (reading->place != WORD_RESIDENT)
		return;
	word->is_confirmed = true;
	word->is_in_malloc = reading->is_in_malloc && !sampler->has_other_malloc;
	word->is_freed = reading->is_freed;
}

/* Each is read again as it ages, and all are now and then while the process does not grow. */
static void check_words(struct word_sampler *sampler, struct process *process, uint64_t now)
{
	struct heap *heap = process->heap;
	uint64_t peak_ns = process->growth.peak.time_ns;
	bool checks_all =
		now > peak_ns + larger(LONGEST_TIDYING, 2 * subtract_capped(sampler->checked_ns, peak_ns));
	struct word_reading readings[KEPT_WORDS_CAP];
	size_t places[KEPT_WORDS_CAP], count = 0;

	for (size_t i = 0; i < heap->word_count; i++) {
		if (!checks_all && heap->words[i].check_at > clock_of(process))
			continue;
		readings[count] = (struct word_reading){
			heap->words[i].address, .is_main_heap = is_main_heap(heap->words[i].maker),
			.chunk = {heap->words[i].chunk_header, heap->words[i].chunk_size}};
		places[count++] = i;
	}
	sampler->checked_ns = checks_all ? now : sampler->checked_ns;
	if (!count)
		return;
	heap_read_words(process, readings, count);
	for (size_t i = 0; i < count; i++)
		take_reading(sampler, process, &heap->words[places[i]], &readings[i]);
	heap_drop_weightless(heap);
}

/* How far the allocator that has just touched this address may go on. A heap grows past what is mapped. */
static uint64_t end_of_pool(const struct process *process, uint64_t address)
{
	const struct region *region = regions_at(&process->space->mapped, address), *next;

	if (!region || region->flags & VM_GROWSDOWN)
		return 0;
	if (is_main_heap(region->made_by))
		return UINT64_MAX;
	while ((next = region_next(region)) && next->start == region->end &&
	       (next->made_by == region->made_by || !(next->flags & PROTECTION)))
		region = next;
	return region->end;
}

static uint64_t choose_word(const struct word_sampler *sampler, const struct process *process, size_t threads)
{
	const struct touch_event *touch = &sampler->touch;
	uint64_t lead = smaller(sampler->rate / smaller(threads, USUAL_ARENAS) /
					(SECOND / (AIMING_TIME + threads * AIMING_TIME_PER_THREAD)),
				sampler->quiet);
	struct word_wish wish = {touch->address, end_of_pool(process, touch->address),
				 lead + arc4random_uniform(LEAD_PAGES * PAGE_BYTES), sampler->only_in_malloc};
	uint64_t address = wish.end ? heap_find_fresh_word(process, &wish,
							   is_main_heap(maker_at(process, touch->address)))
				    : 0;

	for (size_t i = 0; i < WATCHED_WORDS; i++)
		if (sampler->words[i].watchpoint.address == address)
			return 0;
	return address;
}

/* The thread that has just touched memory comes first. */
static size_t choose_threads(const struct word_sampler *sampler, const struct process *process,
			     uint32_t *tids)
{
	uint32_t all[WATCHED_THREADS_CAP];
	size_t count = proc_list_threads(process->proc_id, all, ARRAY_SIZE(all)), chosen = 0;

	tids[chosen++] = sampler->touch.header.tid;
	/* A process with very many has them added as they touch memory. */
	for (size_t i = 0; count < WATCHED_THREADS_CAP && i < count; i++)
		if (all[i] != tids[0])
			tids[chosen++] = all[i];
	return chosen;
}

static void aim(struct word_sampler *sampler, struct probes *probes, struct process *process,
		struct watched_word *word, uint64_t now)
{
	uint32_t tids[WATCHED_THREADS_CAP];
	size_t count = choose_threads(sampler, process, tids);
	uint64_t address = choose_word(sampler, process, count);
	int error = address ? watchpoint_set(&word->watchpoint, probes, address, tids, count) : -ESRCH;

	sampler->touch.address = 0;
	/* A debugger may have all the registers, and give them back later. */
	if (error && error != -ESRCH)
		process->heap->gaps |= GAP_NO_WATCHPOINTS;
	if (error)
		return;
	process->heap->gaps &= ~GAP_NO_WATCHPOINTS;
	word->weight = sampler->round_weight;
	word->due_at = clock_of(process) + 3 * sampler->quiet +
		       (sampler->touch.bytes >= HUGE_PAGE ? 2 * HUGE_PAGE : 0);
	sampler->round_left--;
	sampler->next_aim_ns = now + larger(AIM_INTERVAL, count * AIM_INTERVAL_PER_THREAD);
}

static void consider_round(struct word_sampler *sampler, const struct process *process, uint64_t now)
{
	uint64_t grown = clock_of(process) - sampler->round_at;
	uint64_t step = larger(sampler->quiet, (clock_of(process) - sampler->started_at) / ROUND_SHARE);

	if (grown < step)
		return;
	sampler->rate = per_second(grown, larger(now - sampler->round_ns, MILLISECOND));
	sampler->unclaimed += grown - step + sampler->round_left * sampler->round_weight;
	sampler->round_weight = step / sampler->most_words;
	sampler->round_left = sampler->most_words;
	sampler->round_at = clock_of(process);
	sampler->round_ns = now;
}

/* A slow leak shows itself by growing again after a pause. */
static bool is_growing(struct word_sampler *sampler, const struct process *process, uint64_t now)
{
	uint64_t rose_ns = process->growth.peak.time_ns;

	sampler->longest_pause_ns =
		larger(sampler->longest_pause_ns, subtract_capped(rose_ns, sampler->rose_ns));
	sampler->rose_ns = rose_ns;
	return now < rose_ns + smaller(larger(SECOND / 2, 2 * sampler->longest_pause_ns), LONGEST_REST);
}

uint64_t sampler_tend(struct word_sampler *sampler, struct probes *probes, struct process *process,
		      uint64_t now)
{
	bool has_budget = sampler->budget_ns < now + TRAP_BURST * TRAP_INTERVAL,
	     grows = is_growing(sampler, process, now);
	struct watched_word *idle = NULL;

	for (struct watched_word *word = sampler->words; word < sampler->words + WATCHED_WORDS; word++) {
		word->due_at = word->due_at ?: clock_of(process) + sampler->quiet;
		word->has_gap |= word->writes > MOST_WRITES;
		if (word->watchpoint.address &&
		    (clock_of(process) >= word->due_at || word->writes > MOST_WRITES))
			judge(sampler, process, word);
		else if (!grows)
			give_up(sampler, word);
		else if (has_budget)
			watchpoint_renew(&word->watchpoint);
		if (!word->watchpoint.address && word < sampler->words + sampler->most_words)
			idle = word;
	}
	consider_round(sampler, process, now);
	if (idle && grows && has_budget && sampler->round_left && sampler->touch.address &&
	    now >= sampler->next_aim_ns)
		aim(sampler, probes, process, idle, now);
	check_words(sampler, process, now);

	uint64_t since_news = subtract_capped(now, larger(process->growth.peak.time_ns, sampler->trapped_ns));

	return now + BUSY_TURN + since_news;
}
