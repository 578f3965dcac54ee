#!/usr/bin/env bats
# Go's frames, by its own table and across its switches of stack. ALL_VERSIONS=1 builds in every way with every release.
load ../helpers
load marks

SOURCES=$E2E/../workloads/go

# build RELEASE KIND
build() {
	local go flags=() cgo=0 files=(failures.go)
	go=$(printf '%s\n' /usr/lib/go-*/bin/go | head -n 1)
	[ "$1" = debian ] || go=$("$E2E/../lab/runtime" "go-$1")/bin/go
	[[ $2 != *stripped* ]] || flags+=(-ldflags "-s -w")
	[[ $2 != *pie* ]] || flags+=(-buildmode=pie)
	[[ $2 != *cgo* ]] || { cgo=1 && files+=(with_c.go); }
	CGO_ENABLED=$cgo CC=gcc "$go" build "${flags[@]}" -o "$1-$2" "${files[@]/#/$SOURCES/}"
}

setup_file() {
	local builds=(debian-stripped debian-cgo_pie 1.26-stripped_pie 1.26-cgo) name scenario scenarios
	[ -z "${ALL_VERSIONS:-}" ] || builds=({debian,1.22,1.26}-{plain,stripped,stripped_pie,cgo,cgo_pie,cgo_stripped_pie})
	cd "$BATS_FILE_TMPDIR" || return
	export BUILDS=${builds[*]}
	for name in "${builds[@]}"; do
		build "${name%-*}" "${name#*-}"
		scenarios=(nil nil_{elsewhere,moves,aborts} recovers{,_exits,_fails} quit)
		scenarios+=(unmapped exhaust two_callers deepen overflow touch)
		[[ $name != *cgo* ]] || scenarios+=(crash_in_c leak_in_c)
		for scenario in "${scenarios[@]}"; do echo "$name-$scenario ./$name $scenario"; done
	done >lines
	# The runtime needs no sections, so it still runs.
	python3 "$SOURCES/hide_table.py" debian-stripped unknown
	echo "unknown ./unknown exhaust" >>lines
	record <lines
}

# each SCENARIO STATUS FILTER [PATTERN]: of every build whose name matches.
each() {
	local name count=0
	for name in $BUILDS; do
		[[ $name =~ ${4:-.} ]] || continue
		recorded "$name-$1" "$2"
		expect "$3"
		count=$((count + 1))
	done
	[ "$count" -gt 0 ]
}

@test "a nil dereference has the inlined method and its caller, on any thread and however the panic ends" {
	local crash
	crash="death | .cause == \"null_pointer\" and .confidence == \"certain\" and .stack_end == null
		and (.stack[0] | .function == \"main.(*account).credit\" and .inlined and $(at credit))
		and (.stack[1] | .function == \"main.settle\" and $(at settle))"
	each nil 2 "$crash"
	each nil_elsewhere 2 "$crash"
	each nil_moves 2 "$crash"
	each nil_aborts 134 "$crash"
}

@test "a nil dereference that was recovered from is no crash, even before another failure" {
	each recovers 0 'alarms == []'
	each recovers_exits 2 'alarms == []'
	each recovers_fails 2 'alarms == []'
}

@test "a read of unmapped memory, which the runtime calls a fatal error, has both lines" {
	each unmapped 2 "death | .cause == \"use_after_unmap\" and $(leads_to main.readUnmapped)
		and any(.evidence[] | objects; $(leads_to main.readUnmapped unmap))"
}

@test "the runtime's message comes with the goroutine's frames" {
	each overflow 2 "behind_death | .kind == \"runtime_limit\" and $(leads_to main.descend recursion)"
	each exhaust 2 "death | (.evidence.last_words | contains(\"out of memory\")) and $(leads_to main.hoard)"
}

@test "the heap's failed mmap, and its holder, lead across systemstack to the goroutine" {
	each exhaust 2 "failure(\"rlimit_as\") | through(\"runtime.systemstack\") and $(leads_to main.hoard)
		and $(leads_to main.exhaust) and .stack_end == null and (.sites[0] | $(leads_to main.hoard) and .bytes > 800e6)"
	each exhaust 2 'failure("rlimit_as").advice | contains("pprof") and (contains("main.hoard") | not)'
}

@test "a stack that cannot grow leads across morestack to the recursion" {
	each deepen 2 "failure(\"rlimit_as\") | through(\"runtime.morestack\") and $(leads_to main.descend)
		and $(leads_to main.descend recursion)"
}

# Older releases abort on whichever thread reports last.
@test "an abort in the runtime's handler leads to what the signal interrupted" {
	each quit 134 'death | through("runtime.sigtramp") and .stack_end == null'
	each quit 134 "death | $(leads_to main.quit)" '^1.26'
}

@test "of two callers far above the same call, only the one that keeps its memory is a holder" {
	each two_callers 1 "failure(\"rlimit_as\") | any(.sites[]; $(leads_to main.keep) and .bytes > 200e6 and .estimated == null)
		and all(.sites[]; through(\"main.borrow\") and through(\"syscall.mmap\") | not)"
}

@test "page faults have the line that touched the memory" {
	each touch 137 "death.sites[0] | (.stack[0] | $(at fill)) and $(leads_to main.touch)"
}

@test "C's frames lead to the goroutine that called, and get none of Go's names" {
	each crash_in_c 2 "death | .cause == \"null_pointer\" and $(leads_to main.crashInC)
		and (.stack[0] | (.function | IN(null, \"scribble\")) and (.line == null or $(at scribble)))" cgo
	each crash_in_c 2 "death | $(leads_to scribble)" 'cgo(_pie)?$'
	each leak_in_c 1 "failure(\"rlimit_as\").sites[0] | $(leads_to main.leakInC)" cgo
	each leak_in_c 1 "failure(\"rlimit_as\").sites[0] | $(leads_to take_block)" 'cgo(_pie)?$'
}

@test "a table that is not understood gives no names, and a line that says so" {
	recorded unknown 2
	expect 'failure("rlimit_as") | (.missing | contains("Go that built it is not a version")) and (functions | unique == [null])'
}
