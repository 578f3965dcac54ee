#!/usr/bin/env bats
# The kernel skips a probe while another task on the CPU is preempted inside it.
load ../helpers

@test "calls that break in on another's probe are seen, and none twice, by fexit and by sys_exit" {
	local rounds=2000 way made seen
	there <<-EOF
		env -u MEMTRACE_NO_FEXIT "\$M" --json -o fexit.json --detail light --textfile fexit.prom \
			-- "\$W/load" preempting $rounds >fexit.made
		MEMTRACE_NO_FEXIT=1 "\$M" --json -o sys_exit.json --detail light --textfile sys_exit.prom \
			-- "\$W/load" preempting $rounds >sys_exit.made
	EOF
	for way in sys_exit fexit; do
		made=$(cat $way.made)
		seen=$(awk '/call="mprotect",result="failed"/ { print $2 }' $way.prom)
		echo "$way saw $seen of $made"
		expect "first.probes | index(\"$way\")" $way.json
		[ "$seen" -le "$made" ]
		# Without relays, most of those that break in are missed.
		[ $((made - seen)) -lt $((rounds / 20)) ]
	done
	expect "last.lost | . >= $((made - seen)) and . < $((rounds / 20))" fexit.json
}
