/* The best that can be said of a crash from its line in the kernel log. */
#pragma once

#include "user/model/finding/finding.h"

void diagnose_logged_crash(const struct crash_line *line, struct finding *finding);
