/* Takes what the probes and /proc say is mapped into the model, and finds the files of the code among it. */
#pragma once

#include "user/model/process.h"
#include "user/probes/probes.h"

/* The executable files of all traced processes. */
struct code_files {
	struct binaries binaries;
	const struct probes *probes; /* they have the 32-bit vDSO */
};

void mappings_add(struct code_files *files, struct process *process, const struct mapping_event *event);

/* Reads them all again from /proc. */
void mappings_list(struct code_files *files, struct process *process);
