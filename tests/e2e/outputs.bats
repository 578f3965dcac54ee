#!/usr/bin/env bats
# Text, JSON Lines and the Prometheus textfile.
load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	printf '{"kept":true}' >leak.json
	there <<<'ends_with 139 "$M" --json -o leak.json --append --textfile leak.prom -- "$W/leak32"'
	tail -n +2 leak.json >out.json
}

metric() {
	awk -v name="$1" '$1 == name { print $2 }' "$BATS_FILE_TMPDIR/leak.prom"
}

@test "the text report begins with the answer, and tells holder, failure and crash apart" {
	# At full speed, a memtrace that is off its CPU for 2 ms samples the stacks, and says "about".
	there <<<'ends_with 139 "$M" -- "$W/leak32" paced 2>report'
	sed -n '/crashed: /,/ended by/p' report >crash
	cat report
	head -n 1 report | grep 'memtrace: tracing leak32\['
	head -n 1 crash | grep -E '^[0-9:]{8} leak32\[[0-9]+\] crashed: out of 32-bit address space, not out of RAM$'
	grep -E '^  Used +3\.9[0-9] GiB of 4 GiB, .* resident; largest free gap' crash
	grep -E '^  Held by +3\.9[0-9] GiB from 25[0-9] calls +interop_copy_frame \(leak32.c:[0-9]+\) < main \(leak32.c:[0-9]+\)$' crash
	grep -E '^  Failed +mmap .* ENOMEM, [0-9]+ times, the last .* before the crash' crash
	grep -E '^  Crash +SIGSEGV writing 0x4 +drv_fence_create' crash
	says "Release what interop_copy_frame maps" crash
	tail -n 1 report | grep '1 critical finding'
	run ! grep -q $'\e' report
}

# bats test_tags=any_kernel
@test "a healthy run says what it saw, and -v adds the notices" {
	there <<-'EOF'
		"$M" -o quiet -- "$W/healthy_brk"
		"$M" -v --events -o verbose -- "$W/healthy_brk"
	EOF
	says "exited with status 0" quiet
	says "-v shows 1 notice (heap_blocked)" quiet
	run ! grep -q "keeps the heap from growing" quiet
	says "keeps the heap from growing (notice)" verbose
	grep -E 'mmap\(NULL, [0-9]+, PROT_READ\|PROT_WRITE, MAP_PRIVATE\|MAP_ANONYMOUS\) = 0x' verbose
	grep -E 'brk\(0x[0-9a-f]+\) = 0x[0-9a-f]+ \(refused\)' verbose
}

# bats test_tags=any_kernel
@test "a terminal gets colour, unless NO_COLOR is set" {
	[ -z "${GUEST:-}" ] || there <<<'mkdir -p /dev/pts; mount -t devpts devpts /dev/pts'
	there <<-'EOF'
		export TERM=xterm SHELL=/bin/sh
		ends_with 139 script -qec '"$M" -- "$W/endings" null' /dev/null >coloured
		NO_COLOR=1 ends_with 139 script -qec '"$M" -- "$W/endings" null' /dev/null >plain
	EOF
	grep $'\e\[1;31mendings.*null pointer' coloured
	says "null pointer" plain
	run ! grep -q $'\e' plain
}

@test "JSON lines keep the contract" {
	cd "$BATS_FILE_TMPDIR"
	expect 'first.type == "ready" and (first.probes | index("sys_exit") or index("fexit")) and last.type == "end"'
	expect 'all(.[]; .schema == 1 and (.time | test("^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d+Z$")))'
	expect '[.. | objects | .address?, .ip?, .offset? | values] | length > 5
		and all(.[]; test("^0x(0|[1-9a-f][0-9a-f]*)$"))'
	expect '[findings[].id] | length == (unique | length)'
	expect '[.[].id] as $ids | death as $death | ($ids | index($death.caused_by)) < ($ids | index($death.id))'
	expect 'summaries | one | .signal == "SIGSEGV" and .peak_virtual_bytes > 4e9 and .peak_rss_bytes > 0
		and .peak_mappings > 10 and .minor_faults > 250 and held_by("interop_copy_frame")'
}

@test "every field of a stored schema 1 file is still written, with its type" {
	shape='.type as $type | paths(scalars) as $path
		| "\($type) \($path | map(strings) | join(".")) \(getpath($path) | type)"'
	jq -r "$shape" "$E2E/../fixtures/schema-1.jsonl" | grep -v '^ready degraded' | sort -u >stored
	jq -r "$shape" "$BATS_FILE_TMPDIR/out.json" | sort -u >today
	[ "$(wc -l <stored)" -gt 80 ]
	diff <(comm -23 stored today) /dev/null
}

# bats test_tags=any_kernel
@test "the stored file keeps to the schema, which lets readers take what is new, and the tests not" {
	local stored=$E2E/../fixtures/schema-1.jsonl check=$E2E/../check-schema change
	"$check" "$stored"
	for change in '.new = 1' '.type = "new"' '.kind = "new"' '.cause = "new"' '.evidence.new = 1' '.layout.ranges[-1].new = 1'; do
		jq -c "select(.kind == \"crash\") | $change" "$stored" >changed
		"$check" --as-reader changed
		run -1 "$check" changed
		[[ $output == *"'new'"* ]]
	done
	for change in 'del(.id)' '.count = "1"' '.sites[0].bytes = 1e17' '.evidence.ip = "0x01"' '.history.samples[1].value = 0.5'; do
		jq -c "select(.kind == \"crash\") | ., ($change)" "$stored" >changed
		run -1 "$check" --as-reader changed
		[[ $output == changed:2:* ]]
	done
}

@test "what the tests record is kept for the check against the schema" {
	grep -qxF -- "$(tail -n 1 "$BATS_FILE_TMPDIR/leak.json")" "$(dirname "$(kept_file)")"/outputs-*
}

@test "--append keeps what the file held, and ends a line that was cut short" {
	[ "$(head -n 1 "$BATS_FILE_TMPDIR/leak.json")" = '{"kept":true}' ]
}

@test "the textfile counts findings with their repeats, calls and faults, and starts at 0" {
	cd "$BATS_FILE_TMPDIR"
	expect "total(behind_death.id) == $(metric 'memtrace_findings_total{kind="map_failed",cause="address_space",severity="warning"}')"
	[ "$(metric 'memtrace_findings_total{kind="crash",cause="null_pointer",severity="critical"}')" = 1 ]
	[ "$(metric 'memtrace_findings_total{kind="oom_kill",cause="cgroup",severity="critical"}')" = 0 ]
	[ "$(metric 'memtrace_mapping_calls_total{call="mmap",result="ok"}')" -gt 250 ]
	[ "$(metric 'memtrace_mapping_calls_total{call="mmap",result="failed"}')" -ge 2 ]
	[ "$(metric 'memtrace_page_faults_total{type="minor"}')" -gt 250 ]
	[ "$(metric memtrace_events_lost_total)" = 0 ]
	[ "$(metric 'memtrace_probe_attached{probe="sys_exit"}')$(metric 'memtrace_probe_attached{probe="fexit"}')" = 1 ]
	[ "$(stat -c %a leak.prom)" = 644 ]
	[ "$(echo leak.prom*)" = leak.prom ]
}

# bats test_tags=any_kernel
@test "the textfile is rewritten on a timer" {
	there <<-'EOF'
		watch --textfile live.prom --interval 0.2 -- sh -c '"$W/endings" null; while [ ! -e go ]; do sleep 0.1; done'
		until_true grep -q 'cause="null_pointer",severity="critical"} 1' live.prom
		touch go
		wait $tracer
	EOF
}

@test "records that are dropped are counted, and the death still arrives" {
	there <<-'EOF'
		sh -c 'while [ ! -e go ]; do sleep 0.1; done; "$W/calls" timed_loop 60000; "$W/endings" null' &
		target=$!
		watch -p $target
		kill -STOP $tracer
		touch go
		ends_with 139 wait $target
		kill -CONT $tracer
		wait $tracer
	EOF
	expect 'last.lost > 10000 and (death | .cause == "null_pointer" and through("write_through_null"))'
}
