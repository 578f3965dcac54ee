/* The words of the status line. */
#pragma once

#include "user/diagnose/limit/standing.h"

#define STATUS_LINE_SIZE 768

/* About the process that is nearest to a limit, in at most `width` columns. */
void status_line(char line[STATUS_LINE_SIZE], const struct standings *standings, unsigned width);
