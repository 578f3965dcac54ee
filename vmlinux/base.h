/* Scalar types and constants. All of them are ABI, or unchanged since Linux 5.10. */
#pragma once

/* Tells bpf_tracing.h that struct pt_regs has the kernel's field names. */
#define __VMLINUX_H__

#include <stdbool.h>

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

typedef struct {
	int counter;
} atomic_t;

enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PROG_ARRAY = 3,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_CGROUP_ARRAY = 8,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_RINGBUF = 27,
};

#define BPF_ANY 0
#define BPF_NOEXIST 1
#define BPF_RB_NO_WAKEUP 1
#define BPF_RB_FORCE_WAKEUP 2
#define BPF_RB_AVAIL_DATA 0
#define BPF_RB_PROD_POS 3

#define E2BIG 7
#define ENOMEM 12
#define EAGAIN 11
#define EPERM 1
#define EACCES 13
#define EFAULT 14
#define EINVAL 22
#define ENOSPC 28
#define ENOSYS 38
#define MAX_ERRNO 4095

#define PROT_WRITE 0x2
#define PROT_EXEC 0x4
#define MAP_SHARED 0x1
#define MAP_FIXED 0x10
#define MAP_ANONYMOUS 0x20
#define MAP_NORESERVE 0x4000
#define MAP_FIXED_NOREPLACE 0x100000

#define SIGILL 4
#define SIGABRT 6
#define SIGBUS 7
#define SIGFPE 8
#define SIGKILL 9
#define SIGSEGV 11
#define SIGTRAP 5
#define SIGTERM 15
#define SIG_IGN 1
#define SA_ONSTACK 0x08000000
#define SEND_SIG_NOINFO 0
#define SEND_SIG_PRIV 1
#define SEGV_ACCERR 2
#define SI_KERNEL 0x80
#define SI_TIMER (-2)
#define SI_SIGIO (-5)

#define RLIMIT_DATA 2
#define RLIMIT_STACK 3
#define RLIMIT_NPROC 6
#define RLIMIT_MEMLOCK 8
#define RLIMIT_AS 9
#define CAP_IPC_LOCK 14
#define CAP_SYS_ADMIN 21
#define CAP_SYS_RESOURCE 24

#define CLONE_VM 0x100
#define CLONE_VFORK 0x4000
#define SECCOMP_MODE_FILTER 2
#define MMF_HAS_MDWE 28
#define IPC_SHM_IDS 2

#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000
#define SIGNAL_GROUP_EXIT 0x4

#define MM_FILEPAGES 0
#define MM_ANONPAGES 1
#define MM_SHMEMPAGES 3

#define S_IFMT 0170000
#define S_IFCHR 0020000
#define S_IFREG 0100000
#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define MNT_NOEXEC 0x4
#define SB_I_NOEXEC 0x2

#define HUGETLBFS_MAGIC 0x958458f6
#define OVERLAYFS_SUPER_MAGIC 0x794c7630
#define TMPFS_MAGIC 0x01021994
