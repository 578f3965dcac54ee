/* Puts a finding into words. */
#pragma once

#include "user/words/sheet.h"

/* Makes its sentences. It must be settled, and its sites must be in. */
void describe(struct finding *finding);

enum length {
	LENGTH_FULL,
	LENGTH_FORETOLD, /* an earlier report has said the rest */
	LENGTH_HEADLINE,
};

/* From its facts and its sentences alone, so it serves a finding that was read back too. A death and the
 * failure behind it are one sheet. */
void finding_sheet(struct sheet *sheet, const struct finding *finding, enum length length);
