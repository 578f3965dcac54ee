#pragma once

#include "user/model/finding.h"

void diagnose_oom_kill(const struct wire_oom_kill *kill, const struct machine *machine,
		       struct finding *finding);
