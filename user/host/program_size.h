/* How much memory a program takes before it has run, by its ELF headers. */
#pragma once

#include "user/model/process.h"

/* All zero unless `path`, for the process or else for memtrace, still leads to that very file. */
struct program_size program_size_of(const char *path, const struct file_identity *file,
				    const struct process *process);
