#include "user/diagnose/words.h"

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/model/backtrace.h"

#define DOMINANT_PERCENT 40

const struct site *dominant_site(const struct sites *sites, bool by_mappings)
{
	const struct site *top = sites->site;

	if (!sites->count)
		return NULL;

	unsigned share = by_mappings ? percent(top->mappings, sites->total_mappings)
				     : percent(top->bytes, sites->total_bytes);

	return top->stack && share >= DOMINANT_PERCENT ? top : NULL;
}

static void describe_oom_kill(struct finding *finding)
{
	const struct oom_evidence *oom = &finding->oom;
	const struct site *toucher = dominant_site(&finding->sites, false);
	struct words *words = &finding->words;
	const char *cure = "add memory or swap, or give the largest services a memory limit";

	set_text(words->headline, "was killed by the OOM killer");
	if (finding->cause == CAUSE_CGROUP) {
		add_text(words->headline, " at its cgroup's memory limit of %s", BYTES(oom->limit));
		cure = "raise that cgroup's memory.max (the container's memory limit)";
	} else if (finding->cause == CAUSE_GLOBAL) {
		add_text(words->headline, ": the whole machine ran out of memory");
	} else if (finding->cause != CAUSE_UNKNOWN) {
		add_text(words->headline, ": the NUMA nodes that its %s allows ran out of memory",
			 finding->cause == CAUSE_CPUSET ? "cpuset" : "memory policy");
		cure = "allow more nodes (cpuset.mems, or numactl --preferred in place of --membind)";
	}
	set_text(words->reading, "It did not segfault: the kernel sent it signal 9 to free memory.");
	if (toucher)
		set_text(words->advice, "Make %s use less memory, or %s.", SITE_NAME(toucher), cure);
	else
		set_text(words->advice, "Use less memory, or %s.", cure);
}

static void describe_gaps(struct finding *finding)
{
	static const struct {
		enum gap gap;
		const char *text;
	} sentences[] = {
		{GAP_LIGHT_DETAIL, "With --detail full, memtrace would name the code responsible."},
		{GAP_LOST_EVENTS, "Some of its calls were lost under load, so the shares are incomplete."},
		{GAP_TOO_MANY_REGIONS, "There were too many mappings to keep track of who made them."},
		{GAP_INFERRED_LIMIT, "Without kprobes, the limit is inferred from the cgroups' counters."},
	};
	char *missing = finding->words.missing;

	for (size_t i = 0; i < ARRAY_SIZE(sentences); i++)
		if (finding->gaps & sentences[i].gap)
			text_append(missing, sizeof(finding->words.missing), "%s%s", missing[0] ? " " : "",
				    sentences[i].text);
}

void describe(struct finding *finding)
{
	struct words *words = &finding->words;

	*words = (struct words){0};
	switch (finding->kind) {
	case KIND_MAP_FAILED:
	case KIND_NEAR_LIMIT:
		describe_limit(finding);
		break;
	case KIND_CRASH:
		describe_crash(finding);
		break;
	case KIND_OOM_KILL:
		describe_oom_kill(finding);
		break;
	case KIND_GPU_FAULT:
	case KIND_GPU_ERROR:
		describe_gpu(finding);
		break;
	case KIND_COUNT:
		break;
	}
	describe_gaps(finding);
	/* Each sentence was added with a space after it. */
	if (ends_with(words->reading, " "))
		words->reading[strlen(words->reading) - 1] = '\0';
	if (finding->process.host_pid)
		set_text(words->summary, "%s %s.", LABEL(&finding->process), words->headline);
	else
		set_text(words->summary, "%s.", words->headline);
}
