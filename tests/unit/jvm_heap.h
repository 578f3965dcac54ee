/* The memory of a made-up JVM with Serial's heap, from address 0, for the unit test and the fuzzer to spoil.
 */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "user/symbols/runtime/jvm/jvm.h"

#define MADE_UP_OLD 0x1000

enum made_up_class {
	MADE_UP_ORDER = 0x200,
	MADE_UP_BYTES = 0x300,
	MADE_UP_FILLER = 0x400
};

struct made_up_jvm {
	struct jvm_layout layout;
	size_t size;
	unsigned char *memory;
};

static inline void put_word(struct made_up_jvm *jvm, uint64_t address, uint64_t value)
{
	memcpy(jvm->memory + address, &value, sizeof(value));
}

static inline void put_class(struct made_up_jvm *jvm, uint64_t klass, uint32_t helper, const char *name)
{
	put_word(jvm, klass + jvm->layout.heap.class_helper, helper);
	put_word(jvm, klass + jvm->layout.heap.class_own_place, jvm->layout.heap.class_supers + 8);
	put_word(jvm, klass + jvm->layout.heap.class_supers, 0x100);
	put_word(jvm, klass + jvm->layout.heap.class_supers + 8, klass);
	put_word(jvm, klass + jvm->layout.class_name, klass + 0x80);
	put_word(jvm, klass + 0x80, strlen(name));
	memcpy(jvm->memory + klass + 0x88, name, strlen(name) + 1);
}

/* Each round is 1,024 orders of 32 bytes, an array of 88 KiB and a gap of 8 KiB. The caller frees the memory.
 */
static inline struct made_up_jvm make_up_jvm(size_t rounds)
{
	struct made_up_jvm jvm = {
		{.version = 21,
		 .class_name = 0x18,
		 .symbol_text = 8,
		 .heap = {8, 0x10, 0x18, 0x18, 0x18, 0x20, 0x28, 0x28, .collections = 0x10, .class_helper = 8,
			  .class_supers = 0x20, .class_own_place = 0x10, .class_super_cache = 0x60,
			  .serial = {0x28, .old = 8, .tenured = 8, .top = 8}}},
		MADE_UP_OLD + rounds * 128 * KIB,
		NULL};
	const uint64_t variables[][2] = {{8, 0x40},	      {0x10, 0x100},   {0x20, 8}, {0x28, 1},
					 {0x40, 0x80},	      {0x48, 0x60},    {0x50, 1}, {0x68, 0x70},
					 {0x70, MADE_UP_OLD}, {0x78, jvm.size}};

	jvm.memory = must_calloc(1, jvm.size);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		put_word(&jvm, variables[i][0], variables[i][1]);
	put_class(&jvm, MADE_UP_ORDER, 32, "com/shop/Order");
	put_class(&jvm, MADE_UP_BYTES, 0xc0100800, "[B");
	put_class(&jvm, MADE_UP_FILLER, 0xc0100a02, "[Ljdk/internal/vm/FillerElement;");
	for (uint64_t round = MADE_UP_OLD; round < jvm.size; round += 128 * KIB) {
		for (uint64_t at = round; at <= round + 32 * KIB; at += 32) {
			put_word(&jvm, at, 1);
			put_word(&jvm, at + 8, MADE_UP_ORDER);
		}
		put_word(&jvm, round + 32 * KIB + 8, (uint64_t)(88 * KIB - 16) << 32 | MADE_UP_BYTES);
		put_word(&jvm, round + 120 * KIB, 1);
		put_word(&jvm, round + 120 * KIB + 8, (uint64_t)(2 * KIB - 4) << 32 | MADE_UP_FILLER);
	}
	return jvm;
}

static inline struct census census_of(const struct made_up_jvm *jvm)
{
	auto_close int memory = memfd_create("memory", 0);
	struct runtime_layout layout = {0};
	struct census census = {0};

	memcpy(layout.words, &jvm->layout, sizeof(jvm->layout));
	if (pwrite(memory, jvm->memory, jvm->size, 0) == (ssize_t)jvm->size)
		jvm_census(&(struct inspection){NULL, -1, memory, .base = 0}, &layout,
			   &(struct runtime_reading){0}, &census);
	return census;
}
