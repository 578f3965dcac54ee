#!/usr/bin/env bats
# Stacks through musl, whose functions have neither unwind tables nor frame pointers.
load ../helpers
load marks

SOURCES=$E2E/../workloads/musl

setup_file() {
	local flags=(-D_GNU_SOURCE -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls) name scenario
	cd "$BATS_FILE_TMPDIR" || return
	musl-gcc "${flags[@]}" -shared -fPIC "$SOURCES/library.c" -o libblocks.so
	musl-gcc "${flags[@]}" "$SOURCES/failures.c" -L. -lblocks "-Wl,-rpath,$PWD" -o dynamic
	musl-gcc "${flags[@]}" -static "$SOURCES"/*.c -o static
	strip static -o stripped
	for name in dynamic static stripped; do
		for scenario in leak_{by_mmap,large,small} keep_records grow_block use_after_{unmap,free} write_protected free_twice \
			raises aborts asserts sorts handles_in_thread two_callers touches; do
			echo "$name-$scenario ./$name $scenario"
		done
	done >lines
	record <lines
}

# each SCENARIO STATUS FILTER
each() {
	local name
	for name in dynamic static; do
		recorded "$name-$1" "$2"
		expect "$3"
	done
}

@test "a failed call and its holder lead past mmap, mremap and malloc, with no guess" {
	for name in leak_by_mmap leak_large leak_small grow_block; do
		each $name 1 "failure(\"rlimit_as\") | all(., .sites[0]; $(leads_to $name) and through(\"main\")
			and .stack_end == null and all(.stack[]; .guessed == null))"
	done
}

@test "a fault in memset or memcpy has its caller, and so has the munmap or the free before it" {
	each use_after_unmap 139 "death | $(leads_to use_after_unmap memset)
		and any(.evidence[] | objects; $(leads_to use_after_unmap munmap))"
	each use_after_free 139 "death | $(leads_to use_after_free memcpy)
		and any(.evidence[] | objects; $(leads_to use_after_free free))"
}

@test "mprotect, printf, a second free, raise and qsort each lead to their caller" {
	each write_protected 139 "death | $(leads_to write_protected snprintf)
		and any(.evidence[] | objects; $(leads_to write_protected mprotect))"
	for name in free_twice raises sorts; do
		each $name 139 "death | $(leads_to $name)"
	done
}

@test "the caller of a function that never returns is found by a scan, and marked as guessed" {
	each aborts 134 "death | (.stack | map(.function) | index(\"abort\")) as \$abort
		| .stack[\$abort].guessed == null and (.stack[\$abort + 1] | .guessed and $(at aborts))"
	each asserts 134 "death | $(leads_to asserts) and through(\"main\")"
}

@test "an abort in a thread's handler is traced back to the fault" {
	each handles_in_thread 134 "death | .cause == \"null_pointer\" and .confidence == \"certain\"
		and $(leads_to measure_nothing) and .stack_end == null"
}

@test "of two callers of mmap, only the one that keeps its memory is a holder" {
	each two_callers 1 "failure(\"rlimit_as\") | (.sites[0] | $(leads_to keep_block) and .bytes > 400e6 and .estimated == null)
		and all(.sites[]; through(\"borrow_block\") | not)"
}

@test "page faults in memset and memcpy have their callers" {
	each touches 137 "death | (.sites[0] | $(leads_to touches fills)) and any(.sites[]; $(leads_to touches copies))"
}

@test "the advice names the program's function, and none of musl's" {
	for name in leak_by_mmap leak_large keep_records; do
		each $name 1 "failure(\"rlimit_as\").advice | contains(\"$name\")"
	done
}

@test "blocks that were never written have no keeper, and musl is not accused in its place" {
	each leak_small 1 'failure("rlimit_as") | .keepers == null and (.advice | test("alloc|mmap|brk") | not)'
}

@test "a stripped static program has the frames that it had with its symbols" {
	local run offsets
	for run in "leak_small 1" "use_after_free 139" "aborts 134" "asserts 134"; do
		recorded "static-${run% *}" "${run#* }"
		offsets=$(jq -sc '[.[] | select(.type == "finding").stack[]? | select(.inlined | not).offset]' out.json)
		recorded "stripped-${run% *}" "${run#* }"
		expect "[findings[].stack[]?.offset] | length > 3 and . == $offsets"
	done
}

@test "in a stripped static program the advice has the place of the user's call" {
	local offset
	recorded static-leak_large 1
	offset=$(jq -r 'select(.kind == "map_failed").stack[] | select(.function == "leak_large").offset' out.json)
	recorded stripped-leak_large 1
	expect "failure(\"rlimit_as\").advice | contains(\"$offset\")"
}
