#include "user/probes/fault_events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/memory.h"

static struct bpf_link *attach_on(int cpu, const struct bpf_program *program)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(event),
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_ADDR,
		.disabled = true,
	};
	int fd = (int)syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);

	if (fd >= 0 && !link)
		(void)close(fd);
	return link;
}

bool fault_events_attach(struct fault_events *events, const struct bpf_program *program)
{
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		struct bpf_link *link = attach_on(cpu, program);
		int error = errno;

		if (link) {
			events->links = must_grow(events->links, events->count, sizeof(void *));
			events->links[events->count++] = link;
		} else if (error != ENODEV) {
			fault_events_detach(events);
			errno = error;
			return false;
		}
	}
	return events->count;
}

void fault_events_detach(struct fault_events *events)
{
	while (events->count)
		(void)bpf_link__destroy(events->links[--events->count]);
	free(events->links);
	events->links = NULL;
}
