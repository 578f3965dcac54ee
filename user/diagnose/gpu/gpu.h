/* What a GPU driver's report means. */
#pragma once

#include "user/model/process.h"

/* From the report alone. The finding gets the process that the report names, unless it has one. */
void diagnose_gpu_event(const struct gpu_event *event, struct finding *finding);

/* Reads a gpu_fault's address against what `holder` had given to the GPU. */
void diagnose_gpu_address(const struct process *holder, struct finding *finding);

void diagnose_gpu_shortage(const struct gpu_call *call, struct finding *finding);

/* Whether every user of the machine's GPUs should hear of it, and not only the process named. */
bool gpu_error_concerns_everyone(const struct finding *finding);
