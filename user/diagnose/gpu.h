/* What an NVIDIA Xid means. */
#pragma once

#include "user/model/finding.h"

void diagnose_xid(const struct xid_event *event, struct finding *finding);

/* Whether every user of the GPU is affected, and not only the process named. */
bool xid_concerns_everyone(const struct finding *finding);
