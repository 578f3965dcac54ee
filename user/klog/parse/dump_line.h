/* The lines with which the kernel follows a warning or a crash: the running thread, its registers and its
 * stack. */
#pragma once

#include "user/model/event/identity.h"

/* "CPU: 8 PID: 30 Comm: dockerd Not tainted 5.15.0" */
bool dump_line_thread(const char *message, uint32_t *tid, char name[NAME_SIZE]);

/* These take only a program's own registers, and not the kernel's. */
bool dump_line_ip(const char *message, uint64_t *ip);
bool dump_line_sp(const char *message, uint64_t *sp);

/* "veth_alloc_queues [veth]", of a frame that the kernel is sure of. */
bool dump_line_frame(const char *message, char *function, size_t size);
