/* What stands between memtrace and this kernel, each obstacle as one sentence with its cure. */
#pragma once

#include <stdbool.h>

#define BTF_FILE "/sys/kernel/btf/vmlinux"

/* These return NULL when all is well. */
const char *preflight_privilege(void);
const char *preflight_btf(void);
const char *preflight_lockdown(void);
const char *preflight_proc(void);
const char *preflight_page_size(void);

/* The first obstacle of all. */
const char *preflight(void);

/* Why the probes would not load, when preflight() saw nothing wrong. */
const char *preflight_after_refusal(int error);

/* MEMTRACE_NO_KPROBES=1 makes it false, to try the fallbacks. */
bool kernel_has_kprobes(void);

/* Whether it can switch tasks in the middle of a probe, as with preempt=full. */
bool kernel_preempts(void);
