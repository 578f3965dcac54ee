/* What a sampled page fault learns of a process's growth, beyond who touched the page. */
#pragma once

#include "bpf/lib/common.h"

extern __u32 high_level_of(__u64 task);
extern __u64 exceeded_high(__u64 task);
extern int check_ceilings(void);
extern int forget_growth(__u32 image_id);
extern __u64 new_page_tables(void);
extern int note_huge_page(__u64 address);
extern __u64 look_into_huge_pages(void);

static __always_inline __u64 page_table_bytes(struct mm_struct *mm)
{
	return BPF_CORE_READ(mm, pgtables_bytes.counter);
}

/* With this share of a limit that is half used, a process counts as halfway itself. */
#define LARGE_SHARE (WHOLE_LEVEL / 8)

static __always_inline __u32 level_of(__u32 share, __u32 usage)
{
	return share >= LARGE_SHARE && share < WHOLE_LEVEL / 2 && usage >= WHOLE_LEVEL / 2
		       ? WHOLE_LEVEL / 2 + share / 8
		       : share;
}
