#include "user/model/finding/holders.h"

struct sites sites_copy(const struct sites *sites)
{
	struct sites copy = *sites;

	copy.site = must_calloc(sites->count, sizeof(*copy.site));
	copy.keys = NULL;
	for (size_t i = 0; i < sites->count; i++) {
		copy.site[i] = sites->site[i];
		copy.site[i].members = 0;
		stack_ref(copy.site[i].stack);
	}
	return copy;
}

void sites_release(struct sites *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		stack_unref(sites->site[i].stack);
	free(sites->site);
	free(sites->keys);
	*sites = (struct sites){0};
}

const char *basis_name(unsigned basis)
{
	return NAME_AMONG(basis, NULL, "mapping", "last_write", "runtime_profile");
}
