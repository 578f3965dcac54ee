/* What nearly every file outside this folder needs. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/units.h"
