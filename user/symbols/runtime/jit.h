/* Names for frames in code that has no file, from the perf map of any runtime that writes one. */
#pragma once

#include "user/symbols/runtime/runtime.h"

extern const struct runtime_namer perf_map_namer;
