/* Tells a mapping that is one block of its caller's from a pool, which an allocator carves up for all. */
#pragma once

#include "user/model/finding/holders.h"

/* By its named stack. Whoever made an allocator map such memory need not be who keeps it. */
bool site_is_pool(const struct site *site);

/* Address space that glibc's malloc has set aside for a thread, and that is not in use. */
bool site_is_arena_reservation(const struct site *site);
