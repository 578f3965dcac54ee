/* Mappings, and what lay around a fault. */
#pragma once

#include "user/model/kernel/basics.h"

#define AREA_LAYOUT 0x1 /* part of a listing of the whole address space */
#define AREA_EXE 0x2
#define AREA_VDSO 0x4
#define AREA_STACK 0x8
#define AREA_FILE 0x10
#define AREA_PATHS 0x20 /* the record goes on past `area`, as for every executable file */
#define AREA_FAULTED 0x40 /* not news of code: the file that the next signal is about */

/* The most mappings that one listing holds. */
#define LISTED_MAPPINGS_CAP 256

struct area {
	__u64 start;
	__u64 end;
	__u64 vm_flags;
	__u32 traits; /* AREA_* */
	__u32 reserved;
	char name[FILE_NAME_SIZE]; /* of the file, without its folders */
};

enum backing {
	BACKING_NONE,
	BACKING_DISK,
	BACKING_TMPFS,
	BACKING_HUGE_PAGES,
};

/* What lay around the address of a fault. */
struct surroundings {
	struct area at; /* the mapping that holds the address, or else the next one up */
	struct area below; /* the one before that, if it is near */
	struct area stack; /* the first writable one from the stack pointer up */
	__u64 rlimit_stack;
	__u64 rlimit_memlock;
	__u64 heap_start;
	__u64 program_start; /* where exec put the executable's code */
	__u64 thread_pointer; /* 0 if unknown */
	__u64 signal_stack; /* its start; 0 for none */
	__u64 file_offset; /* of the address, in the file of `at` */
	__u64 file_size;
	__u64 tmpfs_size; /* 0 for no limit */
	__u64 tmpfs_used;
	__u64 tmpfs_lag; /* how much more the CPUs may have counted by themselves */
	__u32 backing;
	__u8 at_rlimit_as; /* too near it for the stack to reach the address */
	__u8 filled_below; /* the last bytes of `below` are not zero, as after a loop that ran through them */
	__u8 at_rlimit_memlock; /* like `at_rlimit_as`, for a stack that is locked */
	__u8 known; /* the rest is not filled in for a write barrier's routine faults */
	__u8 in_stack_gap; /* the address is too near to a mapping below for a stack to grow there */
	__u8 only_thread;
	__u8 only_forked; /* it has not called exec */
	__u8 reserved[5];
};

/*
 * The usual vm.mmap_min_addr. Nothing is mapped below it, so such an address is NULL plus an offset. That
 * holds for a GPU too, which reports only the page.
 */
#define NULL_PAGES_END (64 * 1024ULL)

/* SEGV_CPERR, which older C libraries do not name. */
#define SEGV_SHADOW_STACK 10

#define TRAP_STACK_SEGMENT 12
#define TRAP_GENERAL_PROTECTION 13
#define TRAP_PAGE_FAULT 14

/* Of a fault's error code, which is in x86's form everywhere. */
#define PAGE_FAULT_PRESENT 0x1
#define PAGE_FAULT_WRITE 0x2
#define PAGE_FAULT_USER 0x4
#define PAGE_FAULT_EXECUTE 0x10

/* Stands for an exit with a status other than 0, or a SIGKILL or SIGTERM to itself, by a thread that has
 * taken a fault. */
#define QUIT_SIGNAL 0

struct mapping_figures {
	struct area area;
	/* The rest only with AREA_PATHS. */
	__u64 file_offset;
	__u64 device;
	__u64 inode;
	__u64 file_size;
};
