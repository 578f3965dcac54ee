/* The only way that anything is written to the page, so that no name can become markup. */
#pragma once

#include <stdio.h>

#include "user/base/error.h"

/* The format is markup, and each %s is text. It also knows %c, %d, %zu, %f (three decimals) and %%. */
printf_like(2, 3) void markup(FILE *out, const char *format, ...);
