#!/usr/bin/env bats
# fexit and sys_exit, side by side on one workload.
load ../helpers

@test "fexit and sys_exit see the same calls and the same crash, and fexit's stubs are removed" {
	there <<-'EOF'
		bash -c 'until [ -e go ]; do sleep 0.1; done; "$W/calls" every_call; "$W/calls32" every_call; "$W/leak32"' &
		target=$!
		env -u MEMTRACE_NO_FEXIT "$M" --events --json -o fexit.json -p $target &
		first=$!
		MEMTRACE_NO_FEXIT=1 "$M" --events --json -o sys_exit.json -p $target &
		second=$!
		until_true grep -q '"ready"' fexit.json
		until_true grep -q '"ready"' sys_exit.json
		touch go
		wait $first
		wait $second
		until_true eval '! grep -qs "^prog_id" /proc/[0-9]*/fdinfo/*'
	EOF
	expect 'first.probes | index("fexit") and (index("sys_exit") | not)' fexit.json
	expect 'first.probes | index("sys_exit") and (index("fexit") | not)' sys_exit.json
	for way in fexit sys_exit; do
		jq -sc '[.[] | select(.type == "process" and (.process.comm | test("^calls|^leak32"))).process.pid] as $pids
			| .[] | select(.type == "event" and (.pid | IN($pids[]))) | del(.time)' $way.json >$way.calls
		expect 'first.degraded == [] and last.lost == 0 and any(.[]; .cause == "null_pointer" and .caused_by)' $way.json
	done
	[ "$(wc -l <fexit.calls)" -gt 300 ]
	diff fexit.calls sys_exit.calls
}

@test "a container that ends with memtrace in it, while another's stubs are removed, does not hang the kernel" {
	there <<-'EOF'
		unset MEMTRACE_NO_FEXIT
		watch -p $$
		unshare -pf --mount-proc bash -c '"$M" --json -o inside.json -p 1 & until [ -e go ]; do sleep 0.1; done' &
		container=$!
		until_true grep -q '"ready"' inside.json
		stop_watching
		until_true eval '! grep -qs "^prog_id" /proc/[0-9]*/fdinfo/0'
		touch go
		until_true test ! -e /proc/$container
		until_true eval '! pgrep -r D,R,S -x memtrace-detach'
	EOF
	expect 'first.probes | index("fexit") and index("out_of_memory")'
	if [ "$GUEST" = 6.1 ]; then
		expect 'first | (.probes | index("sys_exit")) and (.degraded | one
			| .probe == "out_of_memory" and (.reason | contains("--pid=host")))' inside.json
	else
		expect 'first | (.probes | index("fexit")) and .degraded == []' inside.json
	fi
}
