/* Reports for people. */
#pragma once

#include "user/output/output.h"

output_opener text_open;

/* The parts that have a file to themselves. */
void text_tally(const struct output *output, const struct log_tally *tally);
void text_call(const struct output *output, const struct identity *process, const struct call_event *call);

/* For stored findings. */
void text_list_line(const struct output *output, const struct finding *finding, bool is_first);
void text_incident_heading(const struct output *output, const struct finding *lead,
			   uint64_t findings_left_out);
void text_whole_stacks(const struct output *output, const struct finding *finding);
