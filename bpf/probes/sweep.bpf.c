/*
 * Every few seconds the loader has each traced process looked at. That finds what no hook of the process's
 * own would: a limit that another has lowered, a cgroup that others fill, a process that has long been quiet.
 */
#include "bpf/lib/paths.h"
#include "bpf/probes/limits.h"

/* Each cgroup is listed once a sweep. */
DEFINE_MAP(swept_cgroups, LRU_HASH, __u64, __u64, MAX_CGROUPS);

/* Too large for the BPF stack; only the loader's own thread sweeps. */
static struct wire_levels levels;
static struct wire_cgroup cgroup_entry;

/* Returns whether `cgroup_entry` is to be listed. */
__noinline int note_cgroup(__u64 memcg, __u64 sweep)
{
	__u64 id = BPF_CORE_READ((struct mem_cgroup *)memcg, css.cgroup, kn, id);
	__u64 *last_sweep = bpf_map_lookup_elem(&swept_cgroups, &id);

	if (last_sweep && *last_sweep == sweep)
		return false;
	bpf_map_update_elem(&swept_cgroups, &id, &sweep, BPF_ANY);
	cgroup_entry.header = (struct wire_header){.kind = WIRE_CGROUP, .time_ns = bpf_ktime_get_ns()};
	read_cgroup((void *)memcg, &cgroup_entry);
	return true;
}

SEC("iter/task")
int sweep(struct bpf_iter__task *context)
{
	struct task_struct *task = process_of_iterator(context);
	__u32 host_pid = BPF_CORE_READ(task, tgid);
	struct process *process = task ? find_process(host_pid) : NULL;

	if (!process)
		return 0;
	read_usage(task, &levels.usage);
	check_limits_of(process, (__u64)task, &levels.usage);
	process->cgroup_level = cgroup_level_of((__u64)task);
	reconsider_full_detail((__u64)task, host_pid, highest_level(process));
	levels.header = (struct wire_header){
		.kind = WIRE_LEVELS, .host_pid = host_pid, .time_ns = bpf_ktime_get_ns()};
	levels.moved = process->known_cgroup != cgroup_stamp(task);
	if (levels.moved || process->known_name != name_stamp(task))
		announce((__u64)task, ARRIVAL_UPDATE);
	levels.own = own_bytes(BPF_CORE_READ(task, mm));

	__u64 memcg = (__u64)memory_css(task);

	for (int i = 0; i < LIMITED_ANCESTORS; i++) {
		struct mem_cgroup *limited = (void *)limited_cgroup_from(memcg);

		levels.cgroup_ids[i] = limited ? BPF_CORE_READ(limited, css.cgroup, kn, id) : 0;
		if (limited && note_cgroup((__u64)limited, context->meta->session_id))
			bpf_seq_write(context->meta->seq, &cgroup_entry, sizeof(cgroup_entry));
		memcg = (__u64)BPF_CORE_READ(limited, css.parent);
	}
	bpf_seq_write(context->meta->seq, &levels, sizeof(levels));
	return 0;
}
