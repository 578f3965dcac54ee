/* For the worker: many small reads of a few places in a file, without a system call for each. */
#pragma once

#include "user/base/base.h"

/* Returns how many bytes there are, up to `size`. */
size_t file_cache_read(int fd, uint64_t offset, void *bytes, size_t size);

/* Before a descriptor that has been read this way is closed. */
void file_cache_forget(int fd);
