/* The special cases on which the account of a limit and its advice must agree. */
#pragma once

#include "user/words/parts.h"

bool is_map_32bit(const struct limit_evidence *evidence);
bool cannot_grow_in_place(const struct call_request *request);
bool forbids_only_brk(const struct finding *limit);

/* malloc's arenas, if they hold enough to matter; or NULL. */
const struct site *notable_arenas(const struct sites *sites);
