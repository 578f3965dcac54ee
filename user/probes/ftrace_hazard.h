/*
 * When a pid namespace's init dies, it kills the other processes there and waits for them. Removing an fexit
 * takes ftrace's lock and waits for an RCU-tasks grace period, and on older kernels that waits for the dying
 * init. So a process in there that holds an fexit closes a cycle. So does one that holds a kprobe, and needs
 * the lock while anyone else removes an fexit. Nothing on the machine can use ftrace again until a reboot.
 */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>

#define FTRACE_HAZARD "in a pid namespace other than the host's (--pid=host) it can hang this kernel"

/* Whether memtrace or its children are in such a namespace, on such a kernel. */
bool ftrace_is_hazardous(const struct btf *kernel);
