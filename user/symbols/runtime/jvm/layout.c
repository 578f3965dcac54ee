/* Which HotSpot it is, and where it keeps things. */
#include "user/symbols/runtime/jvm/jvm.h"
#include "user/symbols/runtime/jvm/tables.h"

#define LARGEST_OFFSET 65536

#define FIRST_WITH_BIASED_NUMBERS 20
#define FIRST_WITH_DATA_APART 25

/* The tables say where a field is, but not what it means, so each version has to be tried. */
static const unsigned known_versions[] = {17, 21, 25};

struct wanted {
	size_t place; /* in the layout */
	const char *names;
};

#define WANT(member, names)                                                                                  \
	{                                                                                                    \
		offsetof(struct jvm_layout, member), names                                                   \
	}

static const struct wanted variables[] = {
	WANT(at.thread_list, "ThreadsSMRSupport::_java_thread_list"),
	WANT(at.thread_count, "Threads::_number_of_threads"),
	WANT(at.code_heaps, "CodeCache::_heaps"),
	WANT(at.interpreter, "AbstractInterpreter::_code"),
	WANT(at.call_stub_return, "StubRoutines::_call_stub_return_address"),
	WANT(at.perf_data, "PerfMemory::_start"),
	WANT(at.flag_pointer, "JVMFlag::flags"),
	WANT(at.flags[JVM_MAX_HEAP], "-XX:MaxHeapSize"),
	WANT(at.flags[JVM_MAX_DIRECT_MEMORY], "-XX:MaxDirectMemorySize"),
	WANT(at.flags[JVM_MAX_METASPACE], "-XX:MaxMetaspaceSize"),
	WANT(at.flags[JVM_THREAD_STACK], "-XX:ThreadStackSize"),
};

static const struct wanted fields[] = {
	WANT(list_length, "ThreadsList::_length"),
	WANT(list_threads, "ThreadsList::_threads"),
	WANT(thread_stack_base, "JavaThread::_stack_base"),
	WANT(thread_stack_size, "JavaThread::_stack_size"),
	WANT(thread_anchor, "JavaThread::_anchor"),
	WANT(thread_buffer, "Thread::_tlab"),
	WANT(buffer_top, "ThreadLocalAllocBuffer::_top"),
	WANT(anchor_sp, "JavaFrameAnchor::_last_Java_sp"),
	WANT(anchor_pc, "JavaFrameAnchor::_last_Java_pc"),
	WANT(anchor_fp, "JavaFrameAnchor::_last_Java_fp"),
	WANT(wrapper_anchor, "JavaCallWrapper::_anchor"),
	WANT(array_length, "GrowableArrayBase::_len"),
	WANT(array_data, "GrowableArray<int>::_data"),
	WANT(queue_buffer, "StubQueue::_stub_buffer"),
	WANT(queue_limit, "StubQueue::_buffer_limit"),
	WANT(heap_memory, "CodeHeap::_memory"),
	WANT(heap_map, "CodeHeap::_segmap"),
	WANT(heap_shift, "CodeHeap::_log2_segment_size"),
	WANT(space_low, "VirtualSpace::_low"),
	WANT(space_high, "VirtualSpace::_high"),
	WANT(size_of_block, "HeapBlock"),
	WANT(blob_name, "CodeBlob::_name"),
	WANT(blob_header_size, "CodeBlob::_header_size"),
	WANT(blob_frame_complete, "CodeBlob::_frame_complete_offset"),
	WANT(blob_frame_size, "CodeBlob::_frame_size"),
	WANT(size_of_nmethod, "nmethod"),
	WANT(nmethod_method, "nmethod::_method CompiledMethod::_method"),
	WANT(nmethod_original_pc, "nmethod::_orig_pc_offset"),
	WANT(sections[JVM_STUBS].distance, "nmethod::_stub_offset"),
	WANT(sections[JVM_PCS].distance, "nmethod::_scopes_pcs_offset"),
	WANT(size_of_pc, "PcDesc"),
	WANT(pc_offset, "PcDesc::_pc_offset"),
	WANT(pc_scope, "PcDesc::_scope_decode_offset"),
	WANT(method_body, "Method::_constMethod"),
	WANT(size_of_body, "ConstMethod"),
	WANT(body_pool, "ConstMethod::_constants"),
	WANT(body_words, "ConstMethod::_constMethod_size"),
	WANT(body_flags, "ConstMethod::_flags._flags ConstMethod::_flags"),
	WANT(body_code_size, "ConstMethod::_code_size"),
	WANT(body_name, "ConstMethod::_name_index"),
	WANT(size_of_pool, "ConstantPool"),
	WANT(pool_cache, "ConstantPool::_cache"),
	WANT(pool_class, "ConstantPool::_pool_holder"),
	WANT(pool_file, "ConstantPool::_source_file_name_index"),
	WANT(cache_pool, "ConstantPoolCache::_constant_pool"),
	WANT(class_name, "Klass::_name"),
	WANT(class_flags, "Klass::_access_flags"),
	WANT(symbol_length, "Symbol::_length"),
	WANT(symbol_text, "Symbol::_body"),
};

static const struct wanted data_in_blob[] = {
	WANT(sections[JVM_CODE].pointer, "CodeBlob::_code_begin"),
	WANT(sections[JVM_PCS_END].distance, "nmethod::_dependencies_offset"),
	WANT(sections[JVM_SCOPES].pointer, "CompiledMethod::_scopes_data_begin"),
	WANT(sections[JVM_METADATA].distance, "nmethod::_metadata_offset"),
};

static const struct wanted data_apart[] = {
	WANT(sections[JVM_CODE].distance, "CodeBlob::_code_offset"),
	WANT(sections[JVM_PCS].pointer, "nmethod::_immutable_data"),
	WANT(sections[JVM_PCS_END].pointer, "nmethod::_immutable_data"),
	WANT(sections[JVM_PCS_END].distance, "nmethod::_scopes_data_offset"),
	WANT(sections[JVM_SCOPES].pointer, "nmethod::_immutable_data"),
	WANT(sections[JVM_SCOPES].distance, "nmethod::_scopes_data_offset"),
	WANT(sections[JVM_METADATA].pointer, "CodeBlob::_mutable_data"),
	WANT(sections[JVM_METADATA].distance, "CodeBlob::_relocation_size"),
};

/* The first of each of the next four is looked up last, and says that the rest are there. */
static const struct wanted heap_parts[] = {
	WANT(heap.heap, "Universe::_collectedHeap"),
	WANT(heap.object_class, "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"),
	WANT(heap.class_base, "CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base"),
	WANT(heap.class_shift,
	     "CompressedKlassPointers::_shift CompressedKlassPointers::_narrow_klass._shift"),
	WANT(heap.mirror_size_offset, "java_lang_Class::_oop_size_offset"),
	WANT(heap.alignment, "-XX:ObjectAlignmentInBytes"),
	WANT(heap.narrow_references, "-XX:UseCompressedOops"),
	WANT(heap.narrow_classes, "-XX:UseCompressedClassPointers"),
	WANT(heap.collections, "CollectedHeap::_total_collections"),
	WANT(heap.class_helper, "Klass::_layout_helper"),
	WANT(heap.class_supers, "Klass::_primary_supers[0]"),
	WANT(heap.class_own_place, "Klass::_super_check_offset"),
	WANT(heap.class_super_cache, "Klass::_secondary_super_cache"),
};

static const struct wanted g1_parts[] = {
	WANT(heap.g1.is_used, "-XX:UseG1GC"),
	WANT(heap.g1.manager, "G1CollectedHeap::_hrm"),
	WANT(heap.g1.table, "G1HeapRegionManager::_regions HeapRegionManager::_regions"),
	WANT(heap.g1.regions, "G1HeapRegionTable::_base"),
	WANT(heap.g1.count, "G1HeapRegionTable::_length"),
	WANT(heap.g1.bottom, "G1HeapRegion::_bottom HeapRegion::_bottom"),
	WANT(heap.g1.top, "G1HeapRegion::_top HeapRegion::_top"),
	WANT(heap.g1.tag, "G1HeapRegion::_type HeapRegion::_type"),
};

static const struct wanted serial_parts[] = {
	WANT(heap.serial.is_used, "-XX:UseSerialGC"),
	WANT(heap.serial.young, "SerialHeap::_young_gen GenCollectedHeap::_young_gen"),
	WANT(heap.serial.old, "SerialHeap::_old_gen GenCollectedHeap::_old_gen"),
	WANT(heap.serial.eden, "DefNewGeneration::_eden_space"),
	WANT(heap.serial.survivors, "DefNewGeneration::_from_space"),
	WANT(heap.serial.tenured, "TenuredGeneration::_the_space"),
	WANT(heap.serial.bottom, "ContiguousSpace::_bottom Space::_bottom"),
	WANT(heap.serial.top, "ContiguousSpace::_top"),
};

static const struct wanted parallel_parts[] = {
	WANT(heap.parallel.is_used, "-XX:UseParallelGC"),
	WANT(heap.parallel.young, "ParallelScavengeHeap::_young_gen"),
	WANT(heap.parallel.old, "ParallelScavengeHeap::_old_gen"),
	WANT(heap.parallel.eden, "PSYoungGen::_eden_space"),
	WANT(heap.parallel.survivors, "PSYoungGen::_from_space"),
	WANT(heap.parallel.tenured, "PSOldGen::_object_space"),
	WANT(heap.parallel.bottom, "MutableSpace::_bottom"),
	WANT(heap.parallel.top, "MutableSpace::_top"),
};

static const struct wanted compact_headers = WANT(heap.compact_headers, "-XX:UseCompactObjectHeaders");

static const struct wanted symbols[] = {
	WANT(at.collect, "JVM_GC"),
	WANT(at.fill_in_stack_trace, "JVM_FillInStackTrace"),
	WANT(at.memory_pools, "_ZN13MemoryService11_pools_listE"),
	WANT(at.heap_errors, "_ZN10Exceptions37_out_of_memory_error_java_heap_errorsE"),
	WANT(at.metaspace_errors, "_ZN10Exceptions37_out_of_memory_error_metaspace_errorsE"),
	WANT(at.class_space_errors, "_ZN10Exceptions43_out_of_memory_error_class_metaspace_errorsE"),
	WANT(at.has_reported, "_ZZ25report_java_out_of_memoryPKcE22out_of_memory_reported"),
	WANT(at.report_out_of_memory, "_Z25report_java_out_of_memoryPKc"),
};

static bool find_variables(const struct jvm_tables *tables, struct jvm_layout *layout)
{
	for (const struct wanted *wanted = variables; wanted < variables + ARRAY_SIZE(variables); wanted++) {
		uint64_t address;

		if (!jvm_tables_find(tables, wanted->names, &address))
			return false;
		memcpy((char *)layout + wanted->place, &address, sizeof(address));
	}
	return true;
}

static bool find_fields(const struct jvm_tables *tables, const struct wanted *wanted, size_t count,
			struct jvm_layout *layout)
{
	for (; count--; wanted++) {
		uint64_t offset;

		if (!jvm_tables_find(tables, wanted->names, &offset) || offset > LARGEST_OFFSET)
			return false;
		memcpy((char *)layout + wanted->place, &(uint32_t){offset}, sizeof(uint32_t));
	}
	return true;
}

static void find_optional(const struct jvm_tables *tables, const struct wanted *wanted, size_t count,
			  struct jvm_layout *layout)
{
	uint64_t value;

	while (count-- && jvm_tables_find(tables, wanted[count].names, &value) && value <= UINT32_MAX)
		memcpy((char *)layout + wanted[count].place, &(uint32_t){value}, sizeof(uint32_t));
}

static void find_heap(const struct jvm_tables *tables, struct jvm_layout *layout)
{
	find_optional(tables, heap_parts, ARRAY_SIZE(heap_parts), layout);
	find_optional(tables, g1_parts, ARRAY_SIZE(g1_parts), layout);
	find_optional(tables, serial_parts, ARRAY_SIZE(serial_parts), layout);
	find_optional(tables, parallel_parts, ARRAY_SIZE(parallel_parts), layout);
	find_optional(tables, &compact_headers, 1, layout);
}

static bool note_symbol(const char *name, const GElf_Sym *symbol, void *layout)
{
	for (const struct wanted *wanted = symbols; wanted < symbols + ARRAY_SIZE(symbols); wanted++)
		if (strcmp(name, wanted->names) == 0)
			memcpy((char *)layout + wanted->place, &symbol->st_value, sizeof(uint64_t));
	return true;
}

static bool is_known(unsigned version)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_versions); i++)
		if (known_versions[i] == version)
			return true;
	return false;
}

static bool find_layout(const struct jvm_tables *tables, struct jvm_layout *layout)
{
	layout->number_bias = layout->version >= FIRST_WITH_BIASED_NUMBERS;
	return is_known(layout->version) && find_variables(tables, layout) &&
	       find_fields(tables, fields, ARRAY_SIZE(fields), layout) &&
	       (layout->version >= FIRST_WITH_DATA_APART
			? find_fields(tables, data_apart, ARRAY_SIZE(data_apart), layout)
			: find_fields(tables, data_in_blob, ARRAY_SIZE(data_in_blob), layout));
}

enum recognition jvm_inspect(const struct inspection *inspection, struct runtime_build *build)
{
	auto_free struct jvm_tables *tables = jvm_tables_read(inspection);
	struct jvm_layout layout = {0};
	uint64_t started, address;

	if (!tables)
		return RUNTIME_ABSENT;
	if (!jvm_tables_find(tables, "CodeCache::_low_bound Threads::_number_of_threads", &started) ||
	    !inspect_word(inspection, inspection->base + started))
		return RUNTIME_TOO_EARLY;

	/* Only now that it has begun to start are the tables sure to be whole. */
	free(tables);
	tables = jvm_tables_read(inspection);
	if (tables && jvm_tables_find(tables, "Abstract_VM_Version::_vm_major_version", &address))
		layout.version = jvm_read_int(inspection, inspection->base + address);
	if (!layout.version)
		return RUNTIME_TOO_EARLY;

	/* Java 8's HotSpot counts itself as 25, and is the last to have a single heap of code. */
	if (jvm_tables_find(tables, "CodeCache::_heap", &address))
		set_text(build->version, "Java 8 or older");
	else
		set_text(build->version, "Java %u", layout.version);
	if (!find_layout(tables, &layout))
		return RUNTIME_UNKNOWN_VERSION;
	find_heap(tables, &layout);
	layout.at.flag_table =
		inspect_word(inspection, inspection->base + layout.at.flag_pointer) - inspection->base;
	inspect_symbols(inspection, EXPORTED_SYMBOLS, note_symbol, &layout);
	inspect_symbols(inspection, ALL_SYMBOLS, note_symbol, &layout);
	/* A process that has gone meanwhile must not spoil the build for the next. */
	if (!inspect_word(inspection, inspection->base + started))
		return RUNTIME_TOO_EARLY;
	memcpy(build->layout.words, &layout, sizeof(layout));
	return RUNTIME_KNOWN;
}
