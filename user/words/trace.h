/* What is said of a trace or a saved log as a whole, between its findings. */
#pragma once

#include "user/model/finding/tally.h"
#include "user/model/finding/trace.h"
#include "user/words/sheet.h"

void start_sheet(struct sheet *sheet, const struct trace_start *start, bool verbose);
void repeat_sheet(struct sheet *sheet, const struct finding *finding);
void remark_sheet(struct sheet *sheet, const char *remark);
void end_sheet(struct sheet *sheet, const struct trace_end *end, bool verbose);
void tally_sheet(struct sheet *sheet, const struct log_tally *tally);

struct remark {
	char text[256];
};

struct remark unknown_runtime_remark(const char *version);

/* These are on what SIGUSR1 could not tell. */
struct remark holders_left_out(size_t count);
struct remark holders_unknown(enum detail detail, bool told_any);
