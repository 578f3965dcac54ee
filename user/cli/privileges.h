#pragma once

/* Once the probes are attached: gives up every capability that the rest of the trace does not use. */
void privileges_drop(void);
