/* What has been read of a binary. It is kept on the binary, and can be dropped at any quiet moment. */
#pragma once

#include "user/symbols/elf/elf_reader.h"
#include "user/symbols/elf/native.h"
#include "user/worker/suspects.h"

struct elf_file {
	struct binary *binary;
	struct elf_reader *reader; /* in the worker's memory; NULL if the file cannot be read or is not ELF */
	unsigned generation; /* of that worker */
	uint32_t user; /* the binary's reader, when it was opened */
	struct elf_outline outline;
	uint64_t serial; /* of this opening */
	struct elf_file *prev, *next;
};

/* NULL if it cannot be read. Opening one can lose the worker, and with it the readers of all others. */
struct elf_file *elf_file_of(struct binary *binary);

/* Each failure of the worker's counts against a binary. After one it gets no debug information, after two
 * nothing. */
enum failures {
	FAILURES_FOR_SYMBOLS_ONLY = 1,
	FAILURES_FOR_NOTHING,
};

void elf_file_failed(struct binary *binary, enum failures least);
struct suspect elf_file_suspect(const struct binary *binary, enum place_kind kind);

/* What to subtract from an address in `range` to get its ELF address. */
bool elf_outline_bias(const struct elf_outline *outline, const struct code_range *range, uint64_t *bias);
