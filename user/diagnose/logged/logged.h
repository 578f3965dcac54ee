/* The best that can be said of a refusal or of a daemon's kill from its lines in a log. */
#pragma once

#include "user/model/finding/finding.h"

void diagnose_logged_refusal(const struct refusal_line *line, struct finding *finding);
void diagnose_daemon_kill(const struct daemon_kill *kill, struct finding *finding);

/* Whether the second is only the first again, as when malloc asks in three ways. Either can be an OOM report
 * with nobody to kill. */
bool is_same_refusal(const struct finding *first, const struct finding *second);

/* Whether a crash right after the refusal is of the same thread, and of a sort that a failed allocation leads
 * to. */
bool refusal_explains(const struct finding *refusal, const struct finding *crash);

/* The lines name a thread. For most programs that is the process, and no line says otherwise. */
static inline void name_logged_thread(struct identity *process, uint32_t tid, const char *name)
{
	process->pid = process->host_pid = process->tid = tid;
	set_text(process->comm, "%s", name);
	set_text(process->thread, "%s", name);
}
