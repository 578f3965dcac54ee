#include "user/model/event/identity.h"

#include <string.h>

#include "user/base/memory.h"
#include "user/base/text.h"
#include "user/base/units.h"

void identity_set_task(struct identity *identity, const struct wire_task *task)
{
	identity->pid = task->pid;
	identity->host_pid = task->host_pid;
	identity->ns_pid = task->ns_pid;
	text_clean(identity->comm, sizeof(identity->comm), task->comm, sizeof(task->comm));
}

void identity_set_thread(struct identity *identity, const struct wire_header *header,
			 const struct wire_origin *origin)
{
	identity->tid = header->tid;
	text_clean(identity->thread, sizeof(identity->thread), origin->thread, sizeof(origin->thread));
}

struct identity_label identity_label(const struct identity *identity)
{
	struct identity_label label;

	set_text(label.text, "%s",
		 identity->comm[0]     ? identity->comm
		 : identity->thread[0] ? identity->thread
				       : "process");
	if (identity->pid)
		add_text(label.text, "[%u]", identity->pid);
	else if (identity->host_pid)
		add_text(label.text, "[host pid %u]", identity->host_pid);
	else if (identity->tid)
		add_text(label.text, "[%u]", identity->tid);
	return label;
}

char *path_from_wire(const struct wire_path *path)
{
	size_t end = smaller(path->length, sizeof(path->names));
	char *joined = must_calloc(end + sizeof(".../"), 1);
	char *out = path->complete ? joined : stpcpy(joined, "...");

	if (!end)
		*out = '/';
	while (end) {
		size_t start = end - 1;

		while (start && path->names[start - 1])
			start--;
		*out++ = '/';
		out = mempcpy(out, path->names + start, end - 1 - start);
		end = start;
	}
	return joined;
}

void clean_path_from_wire(char *out, size_t size, const struct wire_path *path)
{
	auto_free char *untrusted = path_from_wire(path);

	text_clean(out, size, untrusted, WIRE_PATH_SIZE);
}
