/*
 * The headers in this folder hold the kernel's figures, as the model and the diagnosis use them. The probes
 * include them too, and fill these very structs, so their fields have fixed widths and no hidden padding.
 * Sizes are in bytes, times are CLOCK_MONOTONIC nanoseconds, and a "host" id is the initial pid namespace's.
 */
#pragma once

#ifdef __bpf__
#include "vmlinux/vmlinux.h"
#else
#include <linux/types.h>
#include <unistd.h>
#endif

/* The least that a page can be, and so the unit in which a process's memory is copied. */
#define SMALL_PAGE_BYTES 4096ULL

/* Of the running kernel. arm64 also has 16 and 64 KiB. */
#if defined(__TARGET_ARCH_arm64)
extern const volatile __u64 page_bytes;
#define PAGE_BYTES page_bytes
#elif defined(__aarch64__)
#define PAGE_BYTES ((__u64)getpagesize())
#else
#define PAGE_BYTES SMALL_PAGE_BYTES
#endif

/* A transparent huge page takes the place of one page table. */
#define HUGE_PAGE_PAGES (PAGE_BYTES / sizeof(__u64))
#define HUGE_PAGE_BYTES (HUGE_PAGE_PAGES * PAGE_BYTES)

#define COMM_SIZE 16
#define FILE_NAME_SIZE 32
#define PATH_SIZE 1016
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define REGISTER_COUNT 32
#else
#define REGISTER_COUNT 17
#endif
#define MAX_TARGETS 256
#define MAX_AT_FULL 64 /* with --detail auto */
#define MAX_GROWERS 8 /* of those, how many top may ask for */
#define RELAYED_HOOKS 3 /* the first of the hooks' table: see relays.bpf.c */
#define RELAYS 4
#define MAX_CGROUPS 4096
#define UNLIMITED (~0ULL)

/* The kernel's vm_flags. */
#define VM_READ 0x1
#define VM_WRITE 0x2
#define VM_EXEC 0x4
#define VM_SHARED 0x8
#define VM_GROWSDOWN 0x100
#define VM_PFNMAP 0x400
#define VM_LOCKED 0x2000
#define VM_DONTCOPY 0x20000
#define VM_ACCOUNT 0x100000
#define VM_NORESERVE 0x200000
#define VM_HUGETLB 0x400000

enum detail {
	DETAIL_LIGHT,
	DETAIL_FULL,
	DETAIL_AUTO,
};

enum scope {
	SCOPE_PIDS,
	SCOPE_CGROUP,
	SCOPE_ALL,
};
