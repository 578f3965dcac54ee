#include "user/probes/preemption.h"

#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include "user/base/base.h"

enum mode {
	FULL,
	NONE,
	VOLUNTARY,
	OTHER, /* lazy, or one that is newer */
	UNSTATED,
};

/* `spellings` has each mode's. The file may be compressed. */
static enum mode mode_in(const char *path, const char *const spellings[UNSTATED])
{
	gzFile file = gzopen(path, "re");
	enum mode found = UNSTATED;
	char line[4096];

	while (file && found == UNSTATED && gzgets(file, line, sizeof(line)))
		for (found = FULL; found < UNSTATED && !strstr(line, spellings[found]);)
			found++;
	if (file)
		(void)gzclose(file);
	return found;
}

/* For a kernel on which it can be chosen. */
static enum mode chosen_mode(const struct utsname *system)
{
	static const char *const now[] = {"(full)", "(none)", "(voluntary)", "("};
	static const char *const at_boot[] = {"preempt=full", "preempt=none", "preempt=voluntary",
					      "preempt="};
	static const char *const by_default[] = {"CONFIG_PREEMPT=y", "CONFIG_PREEMPT_NONE=y",
						 "CONFIG_PREEMPT_VOLUNTARY=y", "CONFIG_PREEMPT_LAZY=y"};
	enum mode mode = mode_in("/sys/kernel/debug/sched/preempt", now);
	char config[128];

	if (mode == UNSTATED)
		mode = mode_in("/proc/cmdline", at_boot);
	if (mode != UNSTATED)
		return mode;
	set_text(config, "/boot/config-%s", system->release);
	return mode_in(access(config, R_OK) == 0 ? config : "/proc/config.gz", by_default);
}

bool kernel_preempts(void)
{
	struct utsname system = {0};

	(void)uname(&system);
	if (!strstr(system.version, "PREEMPT_DYNAMIC"))
		return strstr(system.version, "PREEMPT");
	return chosen_mode(&system) == FULL;
}

bool kernel_has_lazy_preemption(const struct btf *kernel)
{
	return btf__find_by_name_kind(kernel, "preempt_model_lazy", BTF_KIND_FUNC) > 0;
}

/*
 * In 7.0 SRCU took the place of disabling preemption. Tracepoints had it before too, until lazy came in 6.13.
 * Without a choice of mode, BTF has no trace of lazy, so an older kernel then gets a needless relay.
 */
bool kernel_preempts_tracepoints(const struct btf *kernel)
{
	struct utsname system = {0};

	if (btf__find_by_name_kind(kernel, "tracepoint_srcu_srcu_data", BTF_KIND_VAR) < 0)
		return false;
	(void)uname(&system);
	if (!strstr(system.version, "PREEMPT_DYNAMIC"))
		return kernel_preempts();
	if (!kernel_has_lazy_preemption(kernel))
		return false;

	enum mode mode = chosen_mode(&system);

	return mode != NONE && mode != VOLUNTARY;
}
