#pragma once

#include "user/model/finding.h"

void diagnose_near_limit(const struct wire_near_limit *crossing, struct finding *finding);
