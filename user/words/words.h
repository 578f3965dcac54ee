/* Puts a finding into words. Its stacks must have their names, and its sites must be in. */
#pragma once

#include "user/model/finding/finding.h"

void describe(struct finding *finding);

/* The parts, one file a subject. `limit` is `finding` itself, or the failure behind its crash. */
void describe_limit_cause(const struct finding *limit, struct words *words);
void describe_limit_advice(const struct finding *limit, const struct sites *sites, struct words *words);
void describe_time_left(const struct limit_evidence *evidence, struct words *words);
void describe_filling_cgroup(struct finding *finding);
void describe_limit(struct finding *finding);
void describe_crash(struct finding *finding);
void describe_logged_crash(struct finding *finding);
void describe_command(struct finding *finding);
void describe_bad_access(struct finding *finding);
void describe_oom_kill(struct finding *finding);
void describe_killed(struct finding *finding);
void describe_thrashing(struct finding *finding);
void describe_gpu(struct finding *finding);
void describe_gpu_behind_death(struct finding *finding);

/* "write", "read", "jump" or "access". */
const char *access_noun(enum access access);

/* The site that holds most of what ran out and can be named, if one stands out. */
const struct site *dominant_site(const struct sites *sites, bool by_mappings);

#define SITE_NAME(site)                                                                                      \
	(backtrace_short_name((site)->stack, backtrace_culprit((site)->stack, (site)->depth)).text)
