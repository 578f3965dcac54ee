/*
 * Growth that no memory.max stands in the way of, and growth that is not what it seems: page tables, and huge
 * pages of which little is used.
 */
#include "bpf/probes/growth.h"

#include "bpf/lib/usage.h"

#define STEP_BYTES (1 << 20)
#define REMEMBERED_HUGE_PAGES 16
#define LOOKS_PER_HUGE_PAGE 8

struct growth {
	__u64 page_tables; /* at its last sampled fault */
	__u32 step;
	__u32 huge_faults;
	__u64 huge_pages[REMEMBERED_HUGE_PAGES]; /* a fair sample of the addresses that faulted them in */
};

/* By process and program. Only those that take page faults have an entry, and the quiet give way. */
DEFINE_MAP(growths, LRU_HASH, __u64, struct growth, 1024);

__u32 machine_level; /* the loader keeps it */

static __always_inline __u64 growth_key(__u32 image_id)
{
	return (__u64)image_id << 32 | current_host_pid();
}

static __always_inline struct growth *need_growth(void)
{
	static const struct growth fresh;
	struct process *process = find_process(current_host_pid());
	__u64 key = process ? growth_key(process->image.id) : 0;
	struct growth *growth = bpf_map_lookup_elem(&growths, &key);

	if (growth)
		return growth;
	bpf_map_update_elem(&growths, &key, &fresh, BPF_NOEXIST);
	return bpf_map_lookup_elem(&growths, &key);
}

/* As the running process's program ends. */
__noinline int forget_growth(__u32 image_id)
{
	__u64 key = growth_key(image_id);

	bpf_map_delete_elem(&growths, &key);
	return 0;
}

/* For some of the running process's page faults: memory.high, and the machine's own end. */
__noinline int check_ceilings(void)
{
	struct mm_struct *mm = (void *)current_mm();
	__u64 task = (__u64)current_task(), bytes = own_bytes(mm) + page_table_bytes(mm);
	struct growth *growth = bytes >= STEP_BYTES ? need_growth() : NULL;

	if (!growth)
		return 0;

	__u32 last_step = growth->step;

	growth->step = bytes / STEP_BYTES;
	if (growth->step <= last_step)
		return 0;
	consider_full_detail(task, high_level_of(task));
	consider_full_detail(task,
			     level_of(level_from(bytes / PAGE_BYTES, config.machine_pages), machine_level));
	return 0;
}

/* In bytes, since the running process last asked. */
__noinline __u64 new_page_tables(void)
{
	struct growth *growth = need_growth();
	__u64 now = page_table_bytes((void *)current_mm()), before = growth ? growth->page_tables : 0;

	if (growth)
		growth->page_tables = now;
	return before && now > before ? now - before : 0;
}

__noinline int note_huge_page(__u64 address)
{
	struct growth *growth = need_growth();

	if (!growth)
		return 0;

	__u64 count = ++growth->huge_faults;
	__u64 slot = count <= REMEMBERED_HUGE_PAGES ? count - 1 : bpf_get_prandom_u32() % count;

	barrier_var(slot);
	if (slot < REMEMBERED_HUGE_PAGES)
		growth->huge_pages[slot] = address;
	return 0;
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)(address & ~7ULL));
	return word;
}

/* Of some small pages in it, the word in the place of the first write is read, and one at random. */
__noinline int is_mostly_zero(__u64 address)
{
	__u64 start = address & ~(HUGE_PAGE_BYTES - 1), used = 0;

	for (__u64 i = 0; i < LOOKS_PER_HUGE_PAGE; i++) {
		__u64 page = start + (address + (2 * i + 1) * HUGE_PAGE_BYTES / LOOKS_PER_HUGE_PAGE / 2) %
					     HUGE_PAGE_BYTES / PAGE_BYTES * PAGE_BYTES;
		__u64 words = user_word(page + address % PAGE_BYTES) |
			      user_word(page + bpf_get_prandom_u32() % PAGE_BYTES);

		/* With no branch, which the verifier would follow both ways at each turn. */
		__u64 negated = -words;

		barrier_var(negated);
		used += (words | negated) >> 63;
	}
	return used <= 1;
}

/* One for a huge page that is remembered, and 1 << 32 more if it is mostly unused. */
__noinline __u64 judge_huge_page(__u64 address)
{
	__u64 first_write;

	if (!address || bpf_probe_read_user(&first_write, sizeof(first_write), (void *)(address & ~7ULL)))
		return 0;
	/* A program that wrote zeros there may have done so everywhere, as memset does. */
	return first_write && is_mostly_zero(address) ? 1 + (1ULL << 32) : 1;
}

/* For the running process. The low half counts those that were looked into, and the high half the mostly
 * unused. */
__noinline __u64 look_into_huge_pages(void)
{
	struct growth *growth = need_growth();
	__u64 counts = 0;

	for (int i = 0; i < REMEMBERED_HUGE_PAGES && growth; i++)
		counts += judge_huge_page(growth->huge_pages[i]);
	return counts;
}
