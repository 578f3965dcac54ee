#include "user/output/json/value.h"

#include "user/base/text.h"
#include "user/base/units.h"
#include "user/model/space/calls.h"

/* Past this, readers that use doubles would round. */
#define LARGEST_EXACT_NUMBER (1ULL << 53)

void put(json_object *object, const char *key, json_object *value)
{
	if (value)
		(void)json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

void put_text(json_object *object, const char *key, const char *clean)
{
	if (clean && clean[0])
		put(object, key, json_object_new_string(clean));
}

void put_number(json_object *object, const char *key, uint64_t number)
{
	put(object, key, json_object_new_int64((int64_t)smaller(number, LARGEST_EXACT_NUMBER)));
}

void put_nonzero(json_object *object, const char *key, uint64_t number)
{
	if (number)
		put_number(object, key, number);
}

void put_seconds(json_object *object, const char *key, uint64_t nanoseconds)
{
	char text[32];

	set_text(text, "%.6f", (double)nanoseconds / SECOND);
	put(object, key, json_object_new_double_s((double)nanoseconds / SECOND, text));
}

void put_flag(json_object *object, const char *key, bool flag)
{
	if (flag)
		put(object, key, json_object_new_boolean(true));
}

void put_address(json_object *object, const char *key, uint64_t address)
{
	put_text(object, key, ADDRESS(address));
}

static json_object *json_frame(const struct frame *frame, const struct frame_name *name)
{
	json_object *object = json_object_new_object();

	put_text(object, "module", name->module);
	if (frame->has_offset)
		put_address(object, "offset", frame->offset);
	else if (frame->address || !name->module)
		put_address(object, "address", frame->address);
	put_text(object, "build_id", name->build_id);
	put_text(object, "function", name->function);
	put_text(object, "file", name->file);
	put_nonzero(object, "line", name->line);
	put_flag(object, "inlined", name->inlined);
	put_flag(object, "jit", name->jit);
	return object;
}

void put_stack(json_object *object, const struct stack *stack, size_t depth)
{
	if (!stack || !stack->name_count)
		return;

	json_object *frames = json_object_new_array();

	for (size_t i = 0; i < stack->name_count && stack->names[i].frame < depth; i++)
		(void)json_object_array_add(
			frames, json_frame(&stack->frames[stack->names[i].frame], &stack->names[i]));
	put(object, "stack", frames);
	if (depth < stack->depth)
		put_text(object, "stack_end", "callers_differ");
	else if (stack->end != STACK_COMPLETE)
		put_text(object, "stack_end", stack_end_name(stack->end));
}

void put_sites(json_object *object, const struct sites *sites)
{
	if (!sites->count)
		return;

	json_object *array = json_object_new_array();

	for (const struct site *site = sites->site; site < sites->site + sites->count; site++) {
		json_object *entry = json_object_new_object();

		put_number(entry, "bytes", site->bytes);
		put_nonzero(entry, "mappings", site->mappings);
		if (site->call != CALL_NONE)
			put_text(entry, "call", call_name(site->call));
		put_text(entry, "name", site->name);
		put_flag(entry, "grew_heap", site->grew_heap);
		put_flag(entry, "estimated", site->estimated);
		put_flag(entry, "before_trace", site->before_trace);
		put_stack(entry, site->stack, site->depth);
		(void)json_object_array_add(array, entry);
	}
	put(object, "sites", array);
}

void put_identity(json_object *object, const char *key, const struct identity *identity,
		  const struct workload *workload)
{
	if (!identity->host_pid && !identity->tid && !identity->comm[0])
		return;

	json_object *process = json_object_new_object();

	put_nonzero(process, "pid", identity->pid);
	put_nonzero(process, "host_pid", identity->host_pid);
	put_nonzero(process, "ns_pid", identity->ns_pid);
	put_nonzero(process, "tid", identity->tid);
	put_text(process, "comm", identity->comm);
	put_text(process, "thread", identity->thread);
	put_text(process, "exe", identity->exe);
	put_nonzero(process, "bits", identity->bits);
	put_text(process, "cgroup", identity->cgroup);
	if (workload) {
		put_text(process, "unit", workload->unit);
		put_text(process, "container_id", workload->container_id);
		put_text(process, "container_name", workload->names.container);
		put_text(process, "pod_uid", workload->pod_uid);
		put_text(process, "pod_name", workload->names.pod);
		put_text(process, "pod_namespace", workload->names.namespace);
	}
	put(object, key, process);
}
