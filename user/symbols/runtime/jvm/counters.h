/* The counters that HotSpot keeps for jstat. */
#pragma once

#include "user/symbols/runtime/inspection.h"

/* Each is 0 if the JVM does not keep it. */
struct jvm_counters {
	uint64_t old_used;
	uint64_t young_began; /* when the latest pause of that kind did */
	uint64_t full_began;
	uint64_t full_ended;
	uint64_t full_pauses;
	uint64_t marking_pauses; /* G1's */
	uint64_t metaspace_committed;
	uint64_t class_space_committed;
	uint64_t class_space_limit;
	bool is_g1;
};

/* `start` is the address of the JVM's block of counters. */
struct jvm_counters jvm_counters_read(const struct inspection *inspection, uint64_t start);
