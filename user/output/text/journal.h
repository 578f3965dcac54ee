/* A report as one entry of systemd's journal, with fields that journalctl can match. */
#pragma once

#include "user/model/finding/finding.h"

/* Never waits. Returns false if the journal did not take it. */
bool journal_send(const struct finding *finding, int priority, const char *report);
