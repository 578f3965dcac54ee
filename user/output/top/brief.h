/* Figures of at most five characters, for columns. */
#pragma once

#include "user/base/units.h"

struct figure brief_bytes(uint64_t bytes); /* 3.97G, in powers of 1,024 */
struct figure brief_count(uint64_t count); /* 65530, 262k */
struct figure brief_duration(uint64_t nanoseconds); /* 45s, 12m, 3h, 9d */
