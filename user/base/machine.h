/* What memtrace was built for. A constant, so that the code for either is compiled and checked on both. */
#pragma once

#ifdef __aarch64__
#define ON_ARM64 1
#else
#define ON_ARM64 0
#endif
