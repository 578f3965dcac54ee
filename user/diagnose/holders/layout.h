/* The map of the address space that a finding is about. */
#pragma once

#include "user/diagnose/holders/sites.h"
#include "user/model/finding/pictures.h"

/* What `layout->sites` should count, for a finding that has no sites of its own. */
enum resource layout_resource(const struct finding *finding);

/* `layout->sites` must have been found. */
void draw_layout(const struct process *process, const struct finding *finding, struct layout *layout);
