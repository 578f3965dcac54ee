/* Libraries and programs that have none of a user's own code, by their usual paths. */
#pragma once

#include <stdbool.h>

#include "user/model/kernel/runtimes.h"

/* The C or C++ library, the dynamic loader or the vDSO. */
bool is_system_library(const char *path);

bool is_allocator_library(const char *path);

/* Either of those, or CUDA's. */
bool is_system_file(const char *path);

/* The runtime whose interpreter or virtual machine this is, or RUNTIME_NATIVE. */
enum runtime runtime_of_file(const char *path);

/* Of a runtime whose collector moves objects. */
bool is_collector_file(const char *path);

/* An interpreter or virtual machine that memtrace knows, or a library that comes with it. */
bool is_runtime_file(const char *path);
