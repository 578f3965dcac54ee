/* Why a mapping call failed. */
#pragma once

#include "user/model/finding/finding.h"

/* A limit counts as really used up from here. */
#define USED_UP_PERCENT 85

/* Fills in the verdict and the evidence. */
void diagnose_map_failed(const struct failure_event *failure, const struct machine *machine,
			 struct finding *finding);

/* False for a plain mistake such as EINVAL, which is a finding only if a crash follows from it. */
bool map_failed_is_news(const struct finding *finding);
