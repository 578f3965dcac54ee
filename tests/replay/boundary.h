/*
 * Where memtrace meets the machine. The linker sends the calls to each function that is defined with WRAP to
 * that definition: the recorder's notes what the real one gave, and the player's gives it again.
 *
 * A tape has one JSON object a line, with the time `at` which memtrace began the work that it belongs to:
 *   start     how the trace was set up
 *   read      one pass over the ring; `census` and `sweep` likewise. Their records follow
 *   record    one of the probes' records, without the pages of a stack or what is sent with them
 *   line      one of the kernel log's
 *   question  something that memtrace looked up, and the `answer` from then on
 *
 * Answers are found by their question and not by their order, so a tape outlasts a change to the engine.
 */
#pragma once

#include "tests/replay/wire_json.h"
#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/engine/engine.h"
#include "user/host/binary_file.h"
#include "user/host/disk.h"
#include "user/host/nvidia_driver.h"
#include "user/host/proc.h"
#include "user/host/program_size.h"
#include "user/klog/live/kernel_log.h"
#include "user/probes/decode.h"
#include "user/symbols/elf/native.h"
#include "user/symbols/go/profile.h"
#include "user/symbols/runtime/live.h"
#include "user/symbols/runtime/perf_map.h"

#define WRAP(type, name, ...)                                                                                \
	__typeof__(name) __real_##name, __wrap_##name;                                                       \
	type __wrap_##name(__VA_ARGS__)

#define REAL(name) __real_##name

__typeof__(stack_name) __real_stack_name;

enum survey_kind {
	DESCRIBING = 1,
	MEASURING,
};

#define CARD_QUESTION(kind, place) "card %d %d", kind, place

/* The question that asks for a copied stack's frames. */
#define STACK_QUESTION(copy)                                                                                 \
	"stack %llu %llx", (unsigned long long)(copy)->time_ns, (unsigned long long)(copy)->ip
