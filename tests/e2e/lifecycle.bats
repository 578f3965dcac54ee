#!/usr/bin/env bats
# How processes come and go, memtrace among them.
load helpers

setup_file() {
	# Only in a guest may a test choose among the machine's own pids.
	local own_pids='unshare -pf'
	export storm=300
	[ -z "${GUEST:-}" ] || own_pids='' storm=8
	record <<-EOF
		storms \$W/lifecycle storms $storm
		chain \$W/lifecycle exec_chain $storm
		vfork \$W/lifecycle vfork_unmaps
		thread \$W/lifecycle exec_from_thread \$W/endings null
		reuse $own_pids \$W/lifecycle reuse_pid
	EOF
}

@test "storms of forks and execs: each process is seen to end, and a crash after them has its names" {
	recorded storms 0
	recorded chain 139
	expect 'death | through("crash_here") and (.process.exe | endswith("/lifecycle"))'
	expect "[summaries[] | select(.process.comm == \"stormer\" and .exit_code == 0)] | length == 2 * $storm" \
		"$BATS_FILE_TMPDIR/all.json"
}

@test "what a vfork child unmaps is unmapped for its parent" {
	recorded vfork 139
	expect 'death | .cause == "use_after_unmap" and (.evidence.freed | through("unmap_in_child"))'
}

@test "an exec from a thread is one process, with the new program's names" {
	recorded thread 139
	expect 'death | .process.comm == "endings" and .process.tid == .process.pid and through("write_through_null")'
	expect 'summaries | length == 1'
}

@test "a reused pid is a new process" {
	recorded reuse 0
	expect '[findings("crash")[] | select(.process.comm | IN("first", "second", "third"))]
		| map(.process.comm) == ["first", "third"] and .[0].process.ns_pid == .[1].process.ns_pid
		and all(.[]; through("crash_here"))' "$BATS_FILE_TMPDIR/all.json"
}

# bats test_tags=any_kernel
@test "an executable that was deleted or replaced before memtrace came still has its names" {
	there <<-'EOF'
		for fate in deleted replaced; do
			mkdir $fate
			cp "$W/lifecycle" $fate/program
			(cd $fate && exec ./program crash_on_cue) &
			targets+=${targets:+,}$!
			until_true test -e $fate/waiting
			rm $fate/program
		done
		cp "$W/endings" replaced/program
		watch -p $targets
		touch {deleted,replaced}/go
		wait $tracer
	EOF
	expect 'findings("crash") | length == 2 and all(.[]; through("crash_here") and through("crash_on_cue"))'
}

# bats test_tags=any_kernel
@test "kill -9 leaves no probe, no broken file, and the command running" {
	bpftool_path >bpftool
	there <<-'EOF'
		is_loaded() { "$(cat bpftool)" "$1" show id "$2" >/dev/null; }
		is_gone() { ! is_loaded "$@"; }
		watch --textfile m.prom --interval 0.1 -- sh -c '"$W/leak32"; until [ -e go ]; do sleep 0.1; done; touch done'
		trap 'touch go' ERR
		until_true grep -q '"signal":"SIGSEGV","peak' out.json
		for kind in prog map; do bpf_ids $kind $tracer | sed "s/^/$kind /"; done >held
		while read -r kind id; do [ $kind = map ] || is_loaded $kind $id; done <held
		kill -9 $tracer
		ends_with 137 wait $tracer
		while read -r kind id; do until_true is_gone $kind $id; done <held
		touch go
		until_true test -e done
		cp m.prom killed.prom
		touch m.prom.draft-1a2B3c m.prom.backup
		"$M" --textfile m.prom -- true
	EOF
	[ "$(grep -c prog held)" -gt 5 ]
	expect 'death.cause == "null_pointer"'
	tail -n 1 killed.prom | grep '^memtrace_build_info.* 1$'
	[ "$(echo m.prom*)" = "m.prom m.prom.backup" ]
}

# bats test_tags=any_kernel
@test "two instances tell the same story, and one goes on when the other is killed" {
	there <<-'EOF'
		sh -c 'until [ -e go ]; do sleep 0.1; done; "$W/leak32"; until [ -e again ]; do sleep 0.1; done; "$W/endings" null' &
		target=$!
		"$M" --json -o other.json -p $target &
		other=$!
		watch -p $target
		until_true grep -q '"ready"' other.json
		touch go
		until_true grep -q '"signal":"SIGSEGV","peak' other.json
		kill -9 $other
		touch again
		wait $tracer
	EOF
	story='select(.type == "finding" and .process.comm == "leak32") | [.kind, .cause, .stack[0].function, .sites[0].bytes]'
	diff <(jq -c "$story" out.json) <(jq -c "$story" other.json)
	expect 'findings("crash") | map(.process.comm) == ["leak32", "endings"]'
}

# bats test_tags=any_kernel
@test "a closed pipe ends it quietly, whether or not it has more to say" {
	there <<-'EOF'
		set -o pipefail
		sleep 600 &
		timeout 60 "$M" -p $! 2>errors | head -n 1 >idle
		"$W/calls" timed_loop 1000000000 &
		timeout 60 "$M" --events -p $! 2>>errors | head -n 100 >busy
		kill $!
	EOF
	says "memtrace: tracing sleep" idle
	[ "$(wc -l <busy)" -eq 100 ]
	[ ! -s errors ]
}

@test "no process goes unseen while many start and end at once, though the kernel may preempt a probe" {
	there <<-'EOF'
		"$M" --json --detail light -o out.json -- bash -c 'for _ in {1..6}; do for _ in {1..40}; do /bin/true; done & done; wait'
	EOF
	expect 'summaries | map(select(.process.comm == "true" and .exit_code == 0)) | length == 240'
}
