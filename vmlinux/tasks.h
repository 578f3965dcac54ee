/* Tasks, their namespaces and their signals. */
#pragma once

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	unsigned int pid_allocated;
	int pid_max;
	struct pid_namespace *parent;
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct user_namespace {
	int level;
	struct ucounts *ucounts;
	long ucount_max[1];
	long rlimit_max[1];
};

struct ucounts {
	struct user_namespace *ns;
	atomic_long_t ucount[1];
	atomic_long_t rlimit[1];
};

enum ucount_type {
	UCOUNT_RLIMIT_NPROC,
};

struct user_struct {
	atomic_t processes;
};

struct pids_cgroup {
	struct cgroup_subsys_state css;
	atomic_long_t counter;
	atomic_long_t limit;
};

typedef struct {
	__u32 val;
} kuid_t;

struct cred {
	kuid_t uid;
	kuid_t fsuid;
	struct user_struct *user;
	struct ucounts *ucounts;
	struct user_namespace *user_ns;
};

/* cap_effective has been an array and a number; either way the first 32 bits are the same. */
typedef struct {
	__u64 val;
} kernel_cap_t;

struct cred___capabilities {
	kernel_cap_t cap_effective;
};

struct mnt_namespace {
	struct ns_common ns;
};

struct nsproxy {
	struct mnt_namespace *mnt_ns;
	struct ipc_namespace *ipc_ns;
	struct pid_namespace *pid_ns_for_children;
};

struct rlimit {
	unsigned long rlim_cur;
	unsigned long rlim_max;
};

struct signal_struct {
	atomic_t live;
	int group_exit_code;
	unsigned int flags;
	unsigned long min_flt;
	unsigned long maj_flt;
	unsigned long maxrss;
	struct rlimit rlim[16];
};

typedef struct {
	unsigned long sig[1];
} sigset_t;

struct sigpending {
	sigset_t signal;
};

struct seccomp {
	int mode;
};

struct task_struct {
	struct thread_info thread_info;
	void *stack;
	unsigned int flags;
	struct mm_struct *mm;
	int exit_code;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	unsigned long min_flt;
	unsigned long maj_flt;
	const struct cred *cred;
	char comm[16];
	struct fs_struct *fs;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	struct sigpending pending;
	struct seccomp seccomp;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	struct css_set *cgroups;
	__u64 self_exec_id;
	struct thread_struct thread;
};

struct sigaction {
	void *sa_handler;
	unsigned long sa_flags;
};

struct k_sigaction {
	struct sigaction sa;
};

union __sifields {
	struct {
		void *_addr;
	} _sigfault;
};

struct kernel_siginfo {
	int si_code;
	union __sifields _sifields;
};
