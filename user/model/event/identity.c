#include "user/model/event/identity.h"

#include "user/base/base.h"

void identity_set_task(struct identity *identity, const struct task_ids *task)
{
	identity->pid = task->pid;
	identity->host_pid = task->host_pid;
	identity->ns_pid = task->ns_pid;
	text_clean(identity->comm, sizeof(identity->comm), task->comm, sizeof(task->comm));
}

void identity_set_thread(struct identity *identity, const struct event *event)
{
	identity->tid = event->tid;
	text_clean(identity->thread, sizeof(identity->thread), event->thread, sizeof(event->thread));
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
