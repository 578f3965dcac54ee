#!/usr/bin/env bats
# Who keeps a growing heap. In each workload, other code touches the memory first and frees ten times as much.
# bats file_tags=any_kernel
load helpers
load languages/marks

SOURCES=$E2E/../workloads

setup_file() {
	local name
	{
		for name in small threads forked tidy by_kernel blocks own_pool fragments healthy unfilled; do
			echo "$name \$W/keeps $name 64"
		done
		for name in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2; do
			echo "$name env LD_PRELOAD=$name \$W/keeps small 64"
		done
		echo "limited prlimit --as=100000000 \$W/keeps small 200"
		echo "python python3 \$W/failures.py leak_and_exit"
		echo "python_limited python3 \$W/failures.py leak_to_limit"
	} >"$BATS_FILE_TMPDIR/lines"
	record <"$BATS_FILE_TMPDIR/lines"
}

# keeps FUNCTION: a jq filter over a finding or a summary.
keeps() {
	echo "(.keepers[0].bytes >= 0.7 * .keepers_total.bytes and .keepers_total.bytes >= 0.7 * (.growth | .end_bytes - .start_bytes)
		and (.keepers[0] | .basis == \"${2:-last_write}\" and .samples >= 12 and $(leads_to "$1"))
		and (.advice | contains(\"$1\")))"
}

@test "the keeper is first, with its line and most of the growth, though another touched the memory" {
	recorded small 0
	expect "summaries[0] | $(keeps remember) and (.growth | .end_bytes - .start_bytes > 60e6 and .bytes_per_second > 0)"
	expect 'alarms == []'
}

@test "so it is with threads, and with jemalloc, tcmalloc and mimalloc" {
	recorded threads 0
	expect "summaries[0] | $(keeps remember) and .missing == null"
	for name in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2; do
		recorded $name 0
		expect "summaries[0] | $(keeps remember) and (.missing | contains(\"freed and never used again\"))"
	done
}

@test "each forked worker has its own keeper" {
	expect "[summaries[] | select(any(.keepers[0].stack[]?; .function == \"forked\"))] | length == 2 and all(.[]; $(keeps remember))" \
		"$BATS_FILE_TMPDIR/all.json"
}

@test "a program that frees everything as it ends keeps its keeper" {
	recorded tidy 0
	expect "summaries[0] | $(keeps remember) and .keepers_total.freed_bytes == null"
}

@test "memory that the kernel fills is kept by the caller of read" {
	recorded by_kernel 0
	expect "summaries[0] | $(keeps receive)"
}

@test "blocks with a mapping of their own are counted exactly" {
	recorded blocks 0
	expect "summaries[0] | $(keeps keep_frame mapping) and (.keepers[0] | .samples == 32 and .bytes == 32 * (2097152 + 4096))"
}

@test "a program's own pool is not put down to whoever made it grow" {
	recorded own_pool 0
	expect "summaries[0] | $(keeps own_pool) and all(.keepers[]; .basis != \"mapping\")"
}

@test "a fragmented heap is called that, and nobody is accused" {
	recorded fragments 0
	expect 'summaries[0] | .keepers == null and .keepers_total.freed_bytes > 50e6 and (.reading | contains("fragmentation"))'
}

@test "bytes that an innocent writer left in a block that its owner never filled accuse nobody" {
	recorded unfilled 0
	expect 'summaries[0] | .keepers == null and .advice == null and (.missing | contains("has not filled"))'
}

@test "a full cache under heavy churn has no keeper and no warning" {
	recorded healthy 0
	expect 'alarms == [] and (summaries[0] | .keepers == null and .growth.levelled and .advice == null)'
}

@test "the warning before a limit and the death both name the keeper" {
	recorded limited 139
	expect "(findings(\"near_limit\") | one | $(keeps remember)) and (death | $(keeps remember) and (.summary | contains(\"remember (keeps.c:\")))"
	expect 'all(findings[]; .summary + .advice | contains("parse") | not)'
}

@test "CPython's small objects have the Python line, also after a MemoryError has freed them" {
	SOURCES=$SOURCES/python
	recorded python 0
	expect "summaries[0] | $(keeps remember)"
	recorded python_limited 1
	expect "death | $(keeps remember)"
}

@test "-p and Ctrl-C: the growth, the time left and the keeper, in place of an all-clear" {
	there <<-'EOF'
		prlimit --as=4000000000 "$W/keeps" attached 40 &
		target=$!
		until_true test -e waiting
		"$M" -p $target -o text &
		tracer=$!
		until_true grep -q tracing text
		touch go
		until_true test -e grown
		stop_watching
	EOF
	cat text
	grep -E '^  Grew +4[0-9.]+ MiB to [0-9.]+ MiB in .*, .*iB a (second|minute)$' text
	grep -E '^ +at its latest rate it reaches its address-space limit \(ulimit -v\) in ' text
	grep -E '^  Kept by +[0-9.]+ MiB \([0-9]+ of [0-9]+ samples\) +remember \(keeps.c:[0-9]+\) < serve' text
	says 'but it grew' text
}

@test "text has a summary of each child that grew" {
	there <<<'"$M" -o text -- "$W/keeps" forked 64'
	[ "$(grep -c '^  Kept by .* remember ' text)" -eq 2 ]
}

@test "with --no-watchpoints it says so, and with too little growth it names nobody" {
	there <<-'EOF'
		"$M" --json -o out.json --no-watchpoints -- "$W/keeps" small 32
		"$M" --json -o few.json -- "$W/keeps" small 4
	EOF
	expect 'summaries[0] | .growth != null and .keepers == null and (.missing | contains("--no-watchpoints"))'
	expect 'summaries[0] | .growth != null and .keepers == null' few.json
}

@test "a debugger can still set a watchpoint, and a stopped memtrace leaves no trap behind" {
	there <<-'EOF'
		"$W/keeps" busy_edge 64 &
		target=$!
		until_true test -e waiting
		watch -p $target
		touch go
		until_true test -e grown
		stop_tracer
		touch stopped
		wait $target
		kill -CONT $tracer
		wait $tracer
	EOF
	expect 'last.events < 20000 and last.lost == 0'
}
