#include "user/engine/gpu_holders.h"

#include "user/base/file.h"
#include "user/base/scan.h"
#include "user/diagnose/gpu/card.h"
#include "user/diagnose/pressure/filling.h"
#include "user/engine/complete.h"

static struct process *find_living(const struct tracker *tracker, uint32_t host_pid)
{
	struct process *process = process_find(tracker->processes, host_pid);

	return process && !process->exited_ns ? process : NULL;
}

/* Copies the rest of the line of one of its files in /proc that has `marker`. False if it has gone. */
static bool read_line_of(uint32_t host_pid, const char *file, const char *marker, char *line, size_t size)
{
	char path[64], text[4096];

	set_text(path, "/proc/%u/%s", host_pid, file);
	if (read_small_file(path, text, sizeof(text)) <= 0)
		return false;
	copy_until(line, size, text_after(text, marker), "\n");
	return true;
}

static struct fillers list_holders(const struct tracker *tracker, const struct gpu_card *known,
				   const struct card_filling *card)
{
	struct fillers holders = {0};

	for (const struct process *user = tracker->gpu_users; user; user = user->gpu.next) {
		struct filler holder = {user->identity.pid, user->host_pid,
					.bytes = held_on_card(user, card)};

		set_text(holder.comm, "%s", user->identity.comm);
		if (holder.bytes && !user->exited_ns)
			fillers_add(&holders, &holder);
	}
	for (size_t i = 0; known && i < known->memory.tenant_count; i++) {
		const struct gpu_tenant *tenant = &known->memory.tenants[i];
		struct filler holder = {tenant->host_pid, tenant->host_pid, .bytes = tenant->bytes};

		if (holder.bytes && !process_find(tracker->processes, tenant->host_pid) &&
		    read_line_of(tenant->host_pid, "comm", "", holder.comm, sizeof(holder.comm)))
			fillers_add(&holders, &holder);
	}
	return holders;
}

static void label_workload(struct known_container **containers, const char *cgroup,
			   char label[WORKLOAD_LABEL_SIZE])
{
	struct workload workload = workload_named(containers, cgroup, false);

	workload_label(&workload, label);
}

/* `process` is NULL for one that is not traced. */
static struct card_holder describe_holder(struct process *process, uint32_t host_pid,
					  struct known_container **containers, const struct finding *refusal)
{
	struct card_holder holder = {.untraced = !process};
	char cgroup[PATH_SIZE] = "";

	if (!process)
		(void)read_line_of(host_pid, "cgroup", "0::", cgroup, sizeof(cgroup));

	struct workload workload = workload_named(containers, process ? process->cgroup : cgroup, true);

	if (workload_is_worth_naming(&workload))
		workload_label(&workload, holder.workload);
	if (!process)
		return holder;
	holder.managed = refusal->card.of_managed ? process->gpu.ranges.managed_bytes : 0;
	find_gpu_sites(process, refusal, &holder.sites);
	while (holder.sites.count > SITES_OF_HOLDER)
		stack_unref(holder.sites.site[--holder.sites.count].stack);
	return holder;
}

void find_card_holders(const struct tracker *tracker, const struct gpu_cards *cards,
		       struct known_container **containers, uint64_t refused_ns, struct finding *refusal)
{
	struct card_filling *card = &refusal->card;
	const struct gpu_card *known = card->is_only ? cards->card : gpu_cards_find_uuid(cards, card->uuid);
	struct fillers holders = list_holders(tracker, known, card);

	finding_drop_card(refusal);
	memset(card->holders, 0, sizeof(card->holders));
	fill_card(holders.each, holders.count, known, refused_ns, refusal);
	for (size_t i = 0; i < smaller(holders.count, FILLERS); i++)
		card->holders[i] = describe_holder(find_living(tracker, holders.each[i].host_pid),
						   holders.each[i].host_pid, containers, refusal);
	free(holders.each);
}

void tally_gpu_holdings(const struct tracker *tracker, struct known_container **containers,
			struct gpu_holdings *holdings)
{
	*holdings = (struct gpu_holdings){0};
	for (const struct process *user = tracker->gpu_users; user; user = user->gpu.next) {
		const struct gpu_ranges *ranges = &user->gpu.ranges;
		const char *uuids[GPU_SHARES_CAP];
		char workload[WORKLOAD_LABEL_SIZE];

		if (user->exited_ns || !gpu_ranges_held(ranges))
			continue;
		label_workload(containers, user->cgroup, workload);
		gpu_holdings_add(holdings, GPU_MANAGED, workload, ranges->managed_bytes);
		for (size_t i = gpu_blocks_cards(&ranges->blocks, uuids); i--;)
			gpu_holdings_add(holdings, uuids[i], workload,
					 gpu_blocks_held(&ranges->blocks, uuids[i]));
	}
	gpu_holdings_bound(holdings);
}
