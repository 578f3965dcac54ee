/*
 * Reads a process's mappings from the kernel's own tree.
 *
 * bpf_find_vma() is missing from 5.10, cannot step over a gap, and works only once in a signal
 * hook. So the tree is descended by probe reads, without a lock. Another thread can change it
 * meanwhile; that costs one wrong or missing mapping, never a fault.
 */
#include "bpf/lib/common.h"

#define MAPLE_MAX_PIVOTS 15
#define MAPLE_MAX_DEPTH 8
#define RBTREE_MAX_DEPTH 48

/* 64 x 128 mappings take about 3 ms; a longer survey is marked incomplete. */
#define SURVEY_BATCH 64
#define SURVEY_BATCHES 128

/* The kernel keeps this much free below a stack. */
#define STACK_GUARD_GAP (256 * PAGE_BYTES)

/* The slot that covers `address`. Each pivot is its slot's last address; unused ones are zero. */
__noinline __u64 maple_slot(__u64 pivots_address, __u64 count, __u64 address)
{
	/* A few at a time: this is the deepest frame, and all frames share 512 bytes. */
	__u64 pivots[4];

	for (__u64 i = 0; i < MAPLE_MAX_PIVOTS; i++) {
		if (i % 4 == 0)
			bpf_probe_read_kernel(pivots, sizeof(pivots), (void *)(pivots_address + i * 8));
		if (i == count || pivots[i % 4] >= address || (i && !pivots[i % 4]))
			return i;
	}
	return count;
}

/* The mapping at `address`, which is a kernel pointer, or else where the gap ends; 0 for never. */
__noinline __u64 maple_find(__u64 mm, __u64 address)
{
	/* A global function is verified even where nothing calls it. */
	if (!has_maple_tree())
		return 0;

	__u64 entry = (__u64)BPF_CORE_READ((struct mm_struct *)mm, mm_mt.ma_root);
	__u64 last = ~0ULL;

	for (int depth = 0; depth < MAPLE_MAX_DEPTH && entry; depth++) {
		/* A node is 256-aligned, and the low bits of a pointer to it hold its type. */
		__u64 node = entry & ~0xffULL, type = entry >> 3 & 0xf;
		__u64 pivots = field_address(node, struct maple_range_64, pivot);
		__u64 slots = field_address(node, struct maple_range_64, slot);

		if (type == maple_arange_64) {
			pivots = field_address(node, struct maple_arange_64, pivot);
			slots = field_address(node, struct maple_arange_64, slot);
		}

		__u64 count = (slots - pivots) / 8;
		__u64 slot = maple_slot(pivots, count, address);

		if (slot < count)
			last = read_word(pivots + slot * 8) ?: last;
		entry = read_word(slots + slot * 8);
		if (type == maple_leaf_64)
			return entry ?: last + 1;
	}
	return 0;
}

static __always_inline __u64 rbtree_find(struct mm_struct___rbtree *mm, __u64 address)
{
	struct rb_node *node = BPF_CORE_READ(mm, mm_rb.rb_node);
	__u64 found = 0;

	for (int depth = 0; depth < RBTREE_MAX_DEPTH && node; depth++) {
		struct vm_area_struct *vma =
			(void *)((__u64)node - field_address(0, struct vm_area_struct___rbtree, vm_rb));

		if (BPF_CORE_READ(vma, vm_end) > address) {
			found = (__u64)vma;
			node = BPF_CORE_READ(node, rb_left);
		} else {
			node = BPF_CORE_READ(node, rb_right);
		}
	}
	return found;
}

/* The first mapping that ends above `address`, or 0. */
__noinline __u64 find_area(__u64 mm, __u64 address)
{
	__u64 found;

	if (has_maple_tree()) {
		found = maple_find(mm, address);
		if ((__s64)found > 0)
			found = maple_find(mm, found);
	} else {
		found = rbtree_find((void *)mm, address);
	}

	struct vm_area_struct *vma = (void *)found;

	return (__u64)BPF_CORE_READ(vma, vm_mm) == mm && BPF_CORE_READ(vma, vm_end) > address ? found : 0;
}

static __always_inline void survey_gap(struct survey *survey, __u64 start, __u64 end, __u64 guard)
{
	if (start >= end)
		return;
	if (start < survey->first_hole)
		survey->first_hole = start;
	if (end - start > guard && end - start - guard > survey->largest_gap)
		survey->largest_gap = end - start - guard;
}

/* Adds one mapping to this thread's survey. Returns whether there is more. */
__noinline int survey_next(__u64 mm)
{
	struct thread *thread = find_thread();

	if (!thread)
		return false;

	struct survey *survey = &thread->survey;
	struct vm_area_struct *vma = (void *)find_area(mm, thread->survey_cursor);
	__u64 start = BPF_CORE_READ(vma, vm_start), end = BPF_CORE_READ(vma, vm_end);
	__u64 flags = BPF_CORE_READ(vma, vm_flags);

	if (!vma || start >= survey->high) {
		survey_gap(survey, thread->survey_cursor, survey->high, 0);
		survey->complete = true;
		return false;
	}
	survey_gap(survey, thread->survey_cursor, start, flags & VM_GROWSDOWN ? STACK_GUARD_GAP : 0);
	if (start < survey->low)
		survey->cuts++;
	if (start < thread->survey_cursor)
		start = thread->survey_cursor;
	if (end > survey->high) {
		survey->cuts++;
		end = survey->high;
	}
	survey->mapped += end - start;
	if (flags & VM_LOCKED)
		survey->locked += end - start;
	if (!(flags & (VM_WRITE | VM_SHARED)))
		survey->read_only += end - start;
	if (!(flags & (VM_WRITE | VM_SHARED | VM_ACCOUNT | VM_NORESERVE | VM_HUGETLB)))
		survey->uncommitted += end - start;
	if ((flags & (VM_ACCOUNT | VM_DONTCOPY)) == VM_ACCOUNT) {
		survey->promised += end - start;
		if (end - start > survey->largest_promise)
			survey->largest_promise = end - start;
	}
	survey->some_have |= flags;
	survey->some_lack |= ~flags;
	thread->survey_cursor = end;
	survey->complete = end == survey->high;
	return !survey->complete;
}

__noinline int survey_batch(__u64 mm)
{
	for (int i = 0; i < SURVEY_BATCH; i++)
		if (!survey_next(mm))
			return false;
	return true;
}

/* Leaves its result in the running thread's state, which must exist. */
__noinline int survey_areas(__u64 mm, __u64 low, __u64 high)
{
	struct thread *thread = find_thread();

	if (!thread)
		return 0;
	__builtin_memset(&thread->survey, 0, sizeof(thread->survey));
	thread->survey.low = low;
	thread->survey.high = high;
	thread->survey.first_hole = high;
	thread->survey_cursor = low;
	for (int i = 0; i < SURVEY_BATCHES && low < high; i++)
		if (!survey_batch(mm))
			break;
	return 0;
}
