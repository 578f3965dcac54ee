/* Why an address that is neither NULL nor MAP_FAILED could not be used. */
#pragma once

#include "user/model/finding/finding.h"
#include "user/model/space/fault.h"

/* For a SIGSEGV or SIGBUS from the processor. Leaves the cause unknown if it is. */
void diagnose_bad_access(const struct fault *fault, const struct space *space, struct finding *finding);
