/* What text, top and the page all say of growth and keepers. */
#pragma once

#include "user/words/sheet.h"

/* The keeper of most of the growth, if that is code that can be changed. */
const struct site *main_keeper(const struct finding *finding);

/* Its growth, keepers and census. Returns whether they account for the memory. */
bool add_heap_rows(struct sheet *sheet, const struct finding *finding);
