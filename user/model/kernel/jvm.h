/* Where one build of HotSpot keeps things. */
#pragma once

#include "user/model/kernel/runtimes.h"

/* The parts of a method. Its names are in the class file's modified UTF-8. */
enum jvm_part {
	JVM_CLASS, /* with slashes */
	JVM_METHOD,
	JVM_FILE,
	JVM_LINES, /* its trait is the layout's `number_bias` */
};

/* The position of a frame is the index of a bytecode, or this. */
#define JVM_NO_POSITION (~0ULL)

/* A number's bytes hold six bits each, and all but the last are at least this. */
#define JVM_NUMBER_GOES_ON 192
#define JVM_NUMBER_BYTES 5

/* The places that belong to a blob of compiled code. */
enum jvm_section {
	JVM_CODE,
	JVM_STUBS,
	JVM_PCS,
	JVM_PCS_END,
	JVM_SCOPES,
	JVM_METADATA,
	JVM_SECTIONS,
};

/* The offsets of two fields of the blob, whose sum is the place. Either may be 0, for none. */
struct jvm_place {
	__u32 pointer; /* without one, the blob's own address */
	__u32 distance;
};

enum jvm_flag {
	JVM_MAX_HEAP,
	JVM_MAX_DIRECT_MEMORY,
	JVM_MAX_METASPACE,
	JVM_THREAD_STACK,
	JVM_FLAGS,
};

/* The ELF addresses of the JVM's variables and functions. */
struct jvm_addresses {
	__u64 thread_list;
	__u64 thread_count;
	__u64 code_heaps;
	__u64 interpreter;
	__u64 call_stub_return;
	__u64 perf_data;
	__u64 flag_pointer;
	__u64 flag_table; /* what that points to, once the library has been relocated */
	__u64 flags[JVM_FLAGS];
	__u64 collect; /* JVM_GC */
	__u64 fill_in_stack_trace;
	/* A stripped build has none of the rest. */
	__u64 memory_pools;
	__u64 heap_errors;
	__u64 metaspace_errors;
	__u64 class_space_errors;
	__u64 has_reported;
	__u64 report_out_of_memory;
};

/* `is_used` is the ELF address of the collector's flag, or 0 if the build has no such collector. */
struct jvm_g1_layout {
	__u32 is_used;
	__u32 manager; /* in the heap */
	__u32 table; /* in that */
	__u32 regions;
	__u32 count;
	__u32 bottom; /* of a region */
	__u32 top;
	__u32 tag;
};

struct jvm_generations {
	__u32 is_used;
	__u32 young; /* in Serial's heap. Parallel's two are variables. */
	__u32 old;
	__u32 eden;
	__u32 survivors;
	__u32 tenured;
	__u32 bottom; /* of a space */
	__u32 top;
};

/* For a census. `heap` is 0 if the tables lack any of what all collectors need. */
struct jvm_heap_layout {
	/* ELF addresses. */
	__u32 heap;
	__u32 object_class;
	__u32 class_base;
	__u32 class_shift;
	__u32 mirror_size_offset;
	__u32 alignment;
	__u32 narrow_references;
	__u32 narrow_classes;
	__u32 compact_headers; /* 0 before they came in */
	/* Offsets. */
	__u32 collections;
	__u32 class_helper;
	__u32 class_supers;
	__u32 class_own_place;
	__u32 class_super_cache;
	struct jvm_g1_layout g1;
	struct jvm_generations serial;
	struct jvm_generations parallel;
};

/* Each is an offset, but for the first two and the sizes. */
struct jvm_layout {
	struct jvm_addresses at;
	__u32 version;
	__u32 number_bias; /* what has been added to each byte of a number */
	__u32 list_length;
	__u32 list_threads;
	__u32 thread_stack_base;
	__u32 thread_stack_size;
	__u32 thread_anchor;
	__u32 thread_buffer;
	__u32 buffer_top; /* in the buffer that a thread allocates from */
	__u32 anchor_sp;
	__u32 anchor_pc;
	__u32 anchor_fp;
	__u32 wrapper_anchor;
	__u32 array_length;
	__u32 array_data;
	__u32 queue_buffer;
	__u32 queue_limit;
	__u32 heap_memory;
	__u32 heap_map;
	__u32 heap_shift;
	__u32 space_low;
	__u32 space_high;
	__u32 size_of_block;
	__u32 blob_name;
	__u32 blob_header_size;
	__u32 blob_frame_complete;
	__u32 blob_frame_size;
	__u32 size_of_nmethod;
	__u32 nmethod_method;
	__u32 nmethod_original_pc;
	__u32 size_of_pc;
	__u32 pc_offset;
	__u32 pc_scope;
	__u32 method_body; /* which HotSpot calls its ConstMethod */
	__u32 size_of_body;
	__u32 body_pool;
	__u32 body_words;
	__u32 body_flags;
	__u32 body_code_size;
	__u32 body_name;
	__u32 size_of_pool;
	__u32 pool_cache;
	__u32 pool_class;
	__u32 pool_file;
	__u32 cache_pool;
	__u32 class_name;
	__u32 class_flags;
	__u32 symbol_length;
	__u32 symbol_text;
	__u32 reserved;
	struct jvm_place sections[JVM_SECTIONS];
	struct jvm_heap_layout heap;
};
_Static_assert(sizeof(struct jvm_layout) <= LAYOUT_BYTES, "it fits");
