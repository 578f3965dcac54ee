/* Reports for people. */
#pragma once

#include "user/output/output.h"

output_opener text_open;

/* The parts that have a file to themselves. */
void text_tally(const struct output *output, const struct log_tally *tally);
void text_call(const struct output *output, const struct identity *process, const struct call_event *call);
