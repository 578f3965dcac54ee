/* Which V8 a file holds, and where that keeps things. */
#include "user/base/scan.h"
#include "user/symbols/runtime/v8/parts.h"

#define METADATA_PREFIX "v8dbg_"
#define GETTER_BYTES 48

static const struct version {
	uint32_t major, minor;
	struct v8_layout layout;
	const char *bytecode_sizes; /* 'A' is 1 */
} versions[] = {
#include "user/symbols/runtime/v8/layouts.inc"
};

/* A name that ends in two underscores goes on with the field's type, whose spelling changes. */
static const struct fact {
	const char *name, *other_name;
	size_t field; /* 0 if it must be `expected` */
	int32_t expected;
	bool is_optional;
} facts[] = {
#define INTO(member) .field = offsetof(struct v8_layout, member)
	{"class_JSFunction__shared__", INTO(function_shared)},
	{"class_SharedFunctionInfo__name_or_scope_info__", INTO(shared_name)},
	{"class_SharedFunctionInfo__script__", "class_SharedFunctionInfo__script_or_debug_info__",
	 INTO(shared_script)},
	{"class_SharedFunctionInfo__flags__", INTO(shared_flags)},
	{"scopeinfo_idx_first_vars", INTO(scope_first_local)},
	{"DeoptimizationDataLiteralArrayIndex", INTO(data_literals)},
	{"DeoptimizationDataOptimizationIdIndex", INTO(data_id)},
	{"DeoptimizationDataSharedFunctionInfoIndex", "DeoptimizationDataWrappedSharedFunctionInfoIndex",
	 INTO(data_shared)},
	{"DeoptimizationDataInliningPositionsIndex", INTO(data_inlinings)},
	{"class_BytecodeArray__data__", INTO(bytecode_data)},
	{"class_Code__flags__", INTO(code_flags), .is_optional = true},
	{"CodeKindBaseline", INTO(baseline_kind)},
	{"type_SharedFunctionInfo__", INTO(shared_type)},
	{"type_Script__", INTO(script_type)},
	{"type_DebugInfo__", INTO(debug_info_type)},
	{"type_ScopeInfo__", INTO(scope_type)},
	{"type_BytecodeArray__", INTO(bytecode_type)},
	{"type_InstructionStream__", INTO(stream_type)},
	{"type_Map__", INTO(map_type)},
	{"type_FixedArray__", INTO(array_type)},
	{"type_ByteArray__", INTO(bytes_type)},
	{"type_FixedDoubleArray__", INTO(doubles_type)},
	{"type_PropertyArray__", INTO(properties_type)},
	{"FirstContextType", INTO(first_context_type)},
	{"LastContextType", INTO(last_context_type)},
	{"type_JSProxy__", INTO(first_object_type)},
	{"type_Symbol__", .expected = V8_SYMBOL_TYPE},
	{"type_HeapNumber__", .expected = V8_NUMBER_TYPE},
	{"type_Oddball__", .expected = V8_ODDBALL_TYPE},
	{"class_Map__instance_size_in_words__", .expected = V8_MAP_WORDS},
	{"class_Map__bit_field__", .expected = V8_MAP_BITS},
	{"class_Map__prototype__", .expected = V8_MAP_PROTOTYPE},
	{"class_Map__constructor_or_back_pointer__", .expected = V8_MAP_CONSTRUCTOR},
	{"class_Map__instance_descriptors__", .expected = V8_MAP_DESCRIPTORS},
	{"class_JSReceiver__raw_properties_or_hash__", .expected = V8_OBJECT_PROPERTIES},
	{"class_JSObject__elements__", .expected = V8_OBJECT_ELEMENTS},
	{"class_JSFunction__prototype_or_initial_map__", .expected = V8_FUNCTION_PROTOTYPE},
	{"TaggedSize", .expected = V8_WORD},
	{"HeapObjectTag", .expected = V8_OBJECT_TAG},
	{"class_Map__instance_type__", .expected = V8_MAP_TYPE},
	{"class_FixedArrayBase__length__SMI", .expected = V8_ARRAY_LENGTH},
	{"class_FixedArray__data__", .expected = V8_ARRAY_DATA},
	{"off_fp_context_or_frame_type", .expected = V8_FRAME_MARKER},
	{"off_fp_function", .expected = V8_FRAME_FUNCTION},
	{"off_fp_bytecode_array", .expected = V8_FRAME_BYTECODE},
	{"off_fp_bytecode_offset", .expected = V8_FRAME_OFFSET},
	{"frametype_EntryFrame", .expected = V8_ENTRY_FRAME},
	{"frametype_ConstructEntryFrame", .expected = V8_CONSTRUCT_ENTRY_FRAME},
	{"class_Script__source__", .expected = V8_SCRIPT_SOURCE},
	{"class_Script__name__", .expected = V8_SCRIPT_NAME},
	{"class_Script__line_ends__", .expected = V8_SCRIPT_LINE_ENDS},
	{"scopeinfo_idx_ncontextlocals", .expected = V8_SCOPE_LOCAL_COUNT},
	{"class_String__length__", .expected = V8_STRING_LENGTH},
	{"class_ConsString__first__", .expected = V8_STRING_FIRST},
	{"class_ConsString__second__", .expected = V8_STRING_SECOND},
	{"FirstNonstringType", .expected = V8_STRING_TYPES},
	{"StringRepresentationMask", .expected = V8_STRING_FORM},
	{"ConsStringTag", .expected = V8_STRING_CONS},
	{"ExternalStringTag", .expected = V8_STRING_EXTERNAL},
	{"SlicedStringTag", .expected = V8_STRING_SLICED},
	{"ThinStringTag", .expected = V8_STRING_THIN},
	{"OneByteStringTag", .expected = V8_STRING_ONE_BYTE},
};

/* Addresses, or 0. */
struct exports {
	uint64_t major, minor, isolate_getter;
	uint64_t facts[ARRAY_SIZE(facts)];
};

static bool is_named(const char *symbol, const char *name)
{
	return name && starts_with(symbol, name) && (!symbol[strlen(name)] || ends_with(name, "__"));
}

static bool note_export(const char *name, const GElf_Sym *symbol, void *context)
{
	struct exports *exports = context;

	if (scan_literal(&name, METADATA_PREFIX)) {
		for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
			if (is_named(name, facts[i].name) || is_named(name, facts[i].other_name))
				exports->facts[i] = symbol->st_value;
	} else if (strcmp(name, "_ZN2v88internal7Version6major_E") == 0) {
		exports->major = symbol->st_value;
	} else if (strcmp(name, "_ZN2v88internal7Version6minor_E") == 0) {
		exports->minor = symbol->st_value;
	} else if (strcmp(name, "_ZN2v87Isolate13TryGetCurrentEv") == 0) {
		exports->isolate_getter = symbol->st_value;
	}
	return true;
}

/* A zero is not in the file. */
static int32_t integer_at(const struct inspection *inspection, uint64_t address)
{
	int32_t value = 0;

	if (address)
		(void)inspect_file(inspection, address, &value, sizeof(value));
	return value;
}

static bool take_facts(const struct inspection *inspection, const struct exports *exports,
		       struct v8_layout *layout)
{
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		int32_t value = integer_at(inspection, exports->facts[i]);

		if (facts[i].field ? !value && !facts[i].is_optional : value != facts[i].expected)
			return false;
		if (facts[i].field)
			memcpy((char *)layout + facts[i].field, &value, sizeof(value));
	}
	return true;
}

/* The variable has no exported symbol from V8 13 on, but the code of its getter says where it is. */
static bool find_isolate_variable(const struct inspection *inspection, uint64_t getter,
				  struct v8_layout *layout)
{
	static const char *const openings[] = {
		[V8_TLS_FIXED] = "\x64\x48\x8b\x04\x25", /* mov %fs:DISTANCE, %rax */
		[V8_TLS_INDIRECT] = "\x48\x8b\x05", /* mov SLOT(%rip), %rax */
		[V8_TLS_DYNAMIC] = "\x66\x48\x8d\x3d", /* lea SLOT(%rip), %rdi */
	};
	const unsigned char jump = 0xe9;
	unsigned char code[GETTER_BYTES];

	if (getter && inspect_file(inspection, getter, code, 1) && code[0] == jump)
		getter += 5 + integer_at(inspection, getter + 1);
	if (!getter || !inspect_file(inspection, getter, code, sizeof(code)))
		return false;
	for (size_t at = 0; at + V8_WORD < sizeof(code); at++) {
		for (size_t model = 0; model < ARRAY_SIZE(openings); model++) {
			uint64_t operand = getter + at + strlen(openings[model]);

			if (memcmp(code + at, openings[model], strlen(openings[model])) != 0)
				continue;
			layout->tls_model = model;
			layout->tls = (model == V8_TLS_FIXED ? 0 : operand + 4) +
				      (int64_t)integer_at(inspection, operand);
			return true;
		}
	}
	return false;
}

static void find_text(const struct inspection *inspection, const struct runtime_build *build,
		      struct v8_layout *layout)
{
	GElf_Phdr segment;

	layout->text_address = build->code_address;
	for (int i = 0; i < UINT8_MAX && gelf_getphdr(inspection->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			layout->text_size = segment.p_vaddr + segment.p_memsz - layout->text_address;
}

static struct v8_layout layout_of(const struct version *version)
{
	struct v8_layout layout = version->layout;
	size_t count = strlen(version->bytecode_sizes) / V8_OPERAND_WIDTHS;

	layout.allocations_lack_positions = version->major < 12;
	for (size_t i = 0; i < count * V8_OPERAND_WIDTHS; i++)
		layout.bytecode_sizes[i / count][i % count] = version->bytecode_sizes[i] - 'A' + 1;
	return layout;
}

static enum recognition inspect(const struct inspection *inspection, struct runtime_build *build)
{
	struct exports exports = {0};
	GElf_Ehdr header;

	inspect_symbols(inspection, EXPORTED_SYMBOLS, note_export, &exports);
	if (!exports.major)
		return RUNTIME_ABSENT;

	uint32_t major = integer_at(inspection, exports.major), minor = integer_at(inspection, exports.minor);

	set_text(build->version, "V8 %u.%u", major, minor);
	if (!gelf_getehdr(inspection->elf, &header) || header.e_machine != EM_X86_64)
		return RUNTIME_UNKNOWN_VERSION;
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		struct v8_layout layout = layout_of(&versions[i]);

		if (versions[i].major != major || versions[i].minor != minor ||
		    !take_facts(inspection, &exports, &layout) ||
		    !find_isolate_variable(inspection, exports.isolate_getter, &layout))
			continue;
		find_text(inspection, build, &layout);
		memcpy(build->layout.words, &layout, sizeof(layout));
		return RUNTIME_KNOWN;
	}
	return RUNTIME_UNKNOWN_VERSION;
}

const struct language v8_language = {inspect, v8_name, v8_read_heap, v8_census};
