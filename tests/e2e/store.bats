#!/usr/bin/env bats
# The incident store, and list, show and report on it and on saved files.
# bats file_tags=any_kernel
load helpers

FIXTURES=$E2E/../fixtures

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<-'EOF'
		ends_with 139 "$M" --store store -o leak.txt -- "$W/leak32"
		ends_with 134 "$M" --store store -o jit.txt -- "$W/refusals" jit_aborts seccomp
		"$M" --store store -o coped.txt -- "$W/limits" oversize
		cp store/findings.jsonl stored.json
	EOF
	STORE=$PWD/store
	export STORE
}

# ids ARG...: of what list gives.
ids() {
	"$MEMTRACE" list --json "$@" | jq -r .id
}

@test "list has a line for each incident, the earliest first, and the store has no notice that killed nobody" {
	"$MEMTRACE" list -v --store "$STORE" >lines
	[ "$(wc -l <lines)" -eq 3 ]
	sed -n 2p lines | grep -E '^[0-9-]{10} [0-9:]{8}  [0-9a-f]{16}-[0-9]+ +crash/null_pointer .*out of 32-bit address space'
	sed -n 3p lines | grep -F crash/abort
}

@test "show gives the latest as it was told, with the notice behind it" {
	"$MEMTRACE" show --store "$STORE" >shown
	says 'failed to mmap: its seccomp filter forbids' shown
	sed -n '/crashed/,/^[0-9].* ended by/p' "$BATS_FILE_TMPDIR/jit.txt" >told
	[ "$(wc -l <told)" -gt 5 ]
	run ! grep -vxFf shown told
}

@test "show finds an incident by the id of any of its findings or by its pid, and has whole stacks" {
	for key in .id .process.pid; do
		"$MEMTRACE" show --store "$STORE" "$(jq -r "select(.kind == \"near_limit\") | $key" "$STORE/findings.jsonl")" >shown
		head -n 1 shown | grep -F crash/null_pointer
		grep -E '^  #[0-9]+ +interop_copy_frame at .*leak32.c:[0-9]+$' shown
	done
	run -1 "$MEMTRACE" show --store "$STORE" 0123456789abcdef-1
	[[ $output == *'no incident has the id'*'memtrace list'* ]]
}

@test "report draws one incident, with its pictures" {
	id=$(ids --store "$STORE" --workload leak32)
	"$MEMTRACE" report --store "$STORE" "$id" -o page.html
	says '<svg' page.html
	says interop_copy_frame page.html
	run ! grep jit_aborts page.html
	"$MEMTRACE" report --store "$STORE" "$id" --folded | grep interop_copy_frame
	"$MEMTRACE" report --store "$STORE" | grep -q jit_aborts
}

@test "--since, --kind and --workload choose, and a wrong one is refused" {
	[ "$(ids --store "$STORE" --since 1h | wc -l)" -eq 2 ]
	[ "$(ids --store "$STORE" --since yesterday | wc -l)" -eq 2 ]
	[ -z "$(ids --store "$STORE" --since '2200-01-01 10:00')" ]
	[ "$("$MEMTRACE" list --json --store "$STORE" --kind near_limit | jq -r .cause)" = address_space ]
	[ "$("$MEMTRACE" list --json --store "$STORE" --workload 'refus*' | jq -r .cause)" = abort ]
	run -2 "$MEMTRACE" list --store "$STORE" --kind oom
	[[ $output == *oom_kill* ]]
	run -2 "$MEMTRACE" list --store "$STORE" --since soon
}

@test "the last release's file is listed and shown with its own sentences, gzipped too" {
	jq -c 'if .kind == "crash" then .advice = "Words of an older release." else . end' "$FIXTURES/schema-1.jsonl" | gzip >old.gz
	id=$(jq -r 'select(.kind == "crash").id' "$FIXTURES/schema-1.jsonl")
	[ "$(ids old.gz)" = "$id" ]
	"$MEMTRACE" show "$id" old.gz "$FIXTURES/traces/oom_kill.jsonl" >shown
	says 'Words of an older release.' shown
	"$MEMTRACE" report "$id" old.gz | grep -q 'Words of an older release.'
}

@test "list and show reach every incident of a file that has more than a page holds" {
	jq -c 'select(.kind == "crash") | del(.history, .layout, .caused_by) | . as $crash
		| range(1; 2501) | . as $n | $crash | .id = "run-\($n)" | .process.pid = $n' "$FIXTURES/schema-1.jsonl" >many.jsonl
	diff <(ids many.jsonl) <(seq -f run-%g 2500)
	"$MEMTRACE" show run-3 many.jsonl | grep '^Incident run-3:'
	"$MEMTRACE" show many.jsonl | grep '^Incident run-2500:'
}

@test "after kill -9 and a cut last line, what was stored is still there and more is added" {
	there <<-'EOF'
		mkfifo go
		bash -c 'read <go; "$W/leak32"; exec sleep 100' 2>/dev/null &
		watch -p $! --store store
		echo >go
		until_true grep -q '"kind":"crash"' store/findings.jsonl
		ends_with 1 "$M" --store store -p $$ 2>second
		kill -9 "$tracer"
		ends_with 137 wait "$tracer"
		printf '{"schema":1,"type":"finding","id":"cut' >>store/findings.jsonl
		"$M" list --store store >before 2>&1
		ends_with 139 "$M" --store store -o /dev/null -- "$W/endings" null
	EOF
	says 'another memtrace is storing' second
	[ "$(wc -l <before)" -eq 2 ]
	[ "$("$MEMTRACE" list --json --store store | jq -r .process.comm | paste -sd' ')" = 'leak32 endings' ]
}

@test "a full store drops its oldest file, and stays within its size" {
	mkdir store
	for age in .7 .6 .5 .4 .3 .2 .1 ''; do
		jq -c --arg id "old$age" 'select(.kind == "crash") | .id = $id' "$FIXTURES/schema-1.jsonl" >"store/findings$age.jsonl"
	done
	head -c 4M /dev/zero | tr '\0' '\n' >>store/findings.jsonl
	there <<<'ends_with 139 "$M" --store store -o /dev/null -- "$W/endings" null'
	[ "$(ids --store store | head -n 7 | paste -sd' ')" = 'old.6 old.5 old.4 old.3 old.2 old.1 old' ]
	[ "$(ids --store store | wc -l)" -eq 8 ]
	[ "$(find store -type f | wc -l)" -eq 8 ]
	expect '.[0].type == "ready" and death.cause == "null_pointer"' store/findings.jsonl
}

@test "only root and the group memtrace can read it" {
	there <<-'EOF'
		grep -v ^memtrace: /etc/group | tee without >with
		echo memtrace:x:64999: >>with
		for groups in with without; do
			unshare -m sh -c "mount --bind $groups /etc/group && exec '$M' --store $groups.store -o /dev/null -- true"
		done
		stat -c '%a %u %g' {with,without}.store{,/findings.jsonl} >modes
		cp "$M" memtrace
		chmod 755 .
		ends_with 1 setpriv --reuid 65534 --regid 65534 --clear-groups ./memtrace list --store with.store 2>refused
		setpriv --reuid 65534 --regid 65534 --groups 64999 ./memtrace list --store with.store
	EOF
	[ "$(paste -sd, modes)" = '2750 0 64999,640 0 64999,700 0 0,600 0 0' ]
	says 'join the group memtrace' refused
}

@test "a store that cannot be used is refused before anything runs, and a link in it is not followed" {
	refuses 125 'cannot use no/store: .*--store' <<<'"$M" --store no/store -- touch ran'
	mkdir store
	echo precious >notes
	ln -s ../notes store/findings.jsonl
	refuses 125 'must be a plain file' <<<'"$M" --store store -- touch ran'
	[ ! -e ran ]
	[ "$(cat notes)" = precious ]
}
