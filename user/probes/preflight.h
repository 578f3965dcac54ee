/* What stands between memtrace and this kernel, each obstacle as one sentence with its cure. */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>

#define BTF_FILE "/sys/kernel/btf/vmlinux"

/* These return NULL when all is well. */
const char *preflight_privilege(void);
const char *preflight_btf(void);
const char *preflight_lockdown(void);
const char *preflight_proc(void);

/* The first obstacle of all. */
const char *preflight(void);

/* Why the probes would not load, when preflight() saw nothing wrong. */
const char *preflight_after_refusal(int error);

/* MEMTRACE_NO_KPROBES=1 makes it false, to try the fallbacks. */
bool kernel_has_kprobes(void);

/*
 * When a pid namespace's init dies, it kills the other processes there and waits for them. Removing an fexit
 * takes ftrace's lock and waits for an RCU-tasks grace period, and on older kernels that waits for the dying
 * init. So a process in there that holds an fexit closes a cycle. So does one that holds a kprobe, and needs
 * the lock while anyone else removes an fexit. Nothing on the machine can use ftrace again until a reboot.
 */
#define FTRACE_HAZARD "in a pid namespace other than the host's (--pid=host) it can hang this kernel"

/* Whether memtrace or its children are in such a namespace, on such a kernel. */
bool ftrace_is_hazardous(const struct btf *kernel);
