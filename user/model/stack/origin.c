#include "user/model/stack/origin.h"

#include "user/model/stack/backtrace.h"

static struct call_site *sites;

static struct call_site *site_ref(uint64_t key)
{
	struct call_site *site;

	HASH_FIND(hh, sites, &key, sizeof(key), site);
	if (!site) {
		site = must_calloc(1, sizeof(*site));
		site->key = key;
		HASH_ADD(hh, sites, key, sizeof(key), site);
	}
	site->references++;
	return site;
}

static void site_unref(struct call_site *site)
{
	if (!site || --site->references)
		return;
	HASH_DEL(sites, site);
	stack_unref(site->first);
	stack_unref(site->latest);
	free(site);
}

struct origin *origin_new(const struct event *event)
{
	struct stack *stack = event->stack;
	struct origin *origin = must_calloc(1, sizeof(*origin));
	struct call_site *site = site_ref(event->site);

	origin->references = 1;
	origin->tid = event->tid;
	origin->host_tid = event->host_tid;
	origin->time_ns = event->time_ns;
	origin->stack = stack_ref(stack);
	origin->site = site;
	memcpy(origin->thread, event->thread, sizeof(origin->thread));
	site->unsampled++;
	if (stack) {
		origin->stands_for = site->unsampled;
		site->unsampled = 0;
		site->first = site->first ?: stack_ref(stack);
		stack_unref(site->latest);
		site->latest = stack_ref(stack);
	}
	return origin;
}

struct origin *origin_listed(const char *name, bool before_trace, uint64_t time_ns)
{
	struct origin *origin = must_calloc(1, sizeof(*origin));

	origin->references = 1;
	origin->before_trace = before_trace;
	origin->time_ns = time_ns;
	memcpy(origin->name, name, strnlen(name, sizeof(origin->name) - 1));
	return origin;
}

struct origin *origin_ref(struct origin *origin)
{
	if (origin)
		origin->references++;
	return origin;
}

void origin_unref(struct origin *origin)
{
	if (!origin || --origin->references)
		return;
	stack_unref(origin->stack);
	site_unref(origin->site);
	free(origin);
}

void origin_replace(struct origin **slot, struct origin *origin)
{
	origin_ref(origin);
	origin_unref(*slot);
	*slot = origin;
}

struct stack *origin_stack(const struct origin *origin)
{
	const struct call_site *site = origin->site;

	if (origin->stack || !site || !site->first)
		return origin->stack;
	/* The probe's hash of a page fault leaves a runtime's frames out, so two alike say nothing of a
	 * third. */
	if (origin->call == CALL_NONE && stack_runtime(site->latest))
		return NULL;
	return stack_shared_depth(site->first, site->latest) == site->latest->depth ? site->latest : NULL;
}
