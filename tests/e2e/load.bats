#!/usr/bin/env bats
# Storms, floods, crowds and blocked readers. LONG=1 runs the long forms, as `make soak` does.
# A workload that ends while memtrace is stopped or blocked shows that it does not wait for memtrace.
# bats file_tags=any_kernel
load helpers

# explains_storm FAILURES
explains_storm() {
	expect "total(behind_death.id) == $1 and (findings(\"map_failed\") | length == 1)"
	expect '(behind_death | .cause == "rlimit_as" and held_by("hold_pool") and through("ask_too_much"))
		and (death | .cause == "null_pointer" and through("use_unchecked"))'
	[ "$(wc -l <out.json)" -lt 25 ]
}

@test "millions of calls, a third failing, then a crash: an exact count, a short output, the whole chain" {
	rounds=$(((LONG ? 20 : 1) * 175000))
	there <<<"ends_with 139 \"\$M\" --json -o out.json --textfile m.prom -- \"\$W/load\" failing_calls 4 $rounds 1"
	explains_storm $((4 * rounds + 1))
	says "memtrace_mapping_calls_total{call=\"mmap\",result=\"failed\"} $((4 * rounds + 1))" m.prom
	says "cause=\"rlimit_as\",severity=\"warning\"} $((4 * rounds + 1))" m.prom
}

@test "failures at thousands of sites on many threads are counted exactly" {
	rounds=$(((LONG ? 20 : 1) * 6000))
	there <<<"ends_with 139 \"\$M\" --json -o out.json -- \"\$W/load\" failing_calls 16 $rounds 1000"
	explains_storm $((16 * rounds + 1))
}

@test "a storm that memtrace sleeps through is counted exactly" {
	there <<-'EOF'
		unheard -- sh -c 'touch waiting; until [ -e go ]; do sleep 0.1; done; exec "$W/load" failing_calls 8 10000 500'
		ends_with 139 wait $target
		kill -CONT $tracer
		wait $tracer
	EOF
	expect 'last.lost > 0 and total(behind_death.id) == 80001 and behind_death.cause == "rlimit_as"
		and death.cause == "null_pointer"'
}

@test "stopped under a flood: the death arrives, the loss is counted, and the holders are right again" {
	echo $((LONG ? 10 : 0)) >seconds
	there <<-'EOF'
		"$W/load" release_in_flood &
		target=$!
		watch -p $target --textfile m.prom --interval 0.5
		touch hold
		until_true test -e waiting
		stop_tracer
		touch go
		until_true test -e flooded
		sleep "$(cat seconds)"
		touch enough
		until_true test -e quiet
		kill -CONT $tracer
		rewritten 5 m.prom
		touch fail
		ends_with 139 wait $target
		wait $tracer
	EOF
	expect 'findings("crash") | length == 2 and (.[0] | .cause == "null_pointer" and through("die_deep"))'
	expect 'failure("rlimit_as") | held_by("hold_late") and all(.sites[]; through("hold_early") | not)
		and ((.sites | map(.bytes) | add) / .evidence.used_bytes | . > 0.95 and . < 1.05)
		and (.missing | contains("lost"))'
	expect "last.lost > 10000 and last.lost == $(awk '/^memtrace_events_lost_total/ { print $2 }' m.prom)"
}

@test "a blocked output: the textfile goes on, events and warnings give way and are counted, and the deaths arrive" {
	echo $((LONG ? 10 : 0)) >seconds
	there <<-'EOF'
		mkfifo pipe
		sh -c 'until [ -e go ]; do sleep 0.1; done
			until [ -e enough ]; do "$W/calls" timed_loop 10000 >/dev/null; done
			"$W/lifecycle" storms 1500; "$W/endings" null; touch done
			until [ -e leak ]; do sleep 0.1; done; "$W/leak32"' 2>/dev/null &
		"$M" --events --json -o pipe --textfile m.prom --interval 0.2 -p $! &
		tracer=$!
		exec 7<pipe
		read -r _ <&7
		touch go
		until_true awk '/call="munmap",result="ok"/ { exit $2 < 100000 }' m.prom
		sleep "$(cat seconds)"
		touch enough
		until_true test -e done
		until_true grep -q 'cause="null_pointer",severity="critical"} 1' m.prom
		touch leak
		until_true grep -q 'cause="null_pointer",severity="critical"} 2' m.prom
		cat <&7 >out.json
		wait $tracer
	EOF
	calls=$(awk '/^memtrace_mapping_calls_total/ { sum += $2 } END { print sum }' m.prom)
	events=$(grep -c '"type":"event"' out.json)
	grep -v '"type":"event"' out.json >rest.json
	expect "$events > 1000 and last.lost > 1000 and $events + last.lost >= $calls" rest.json
	expect 'findings | map("\(.process.comm) \(.kind)") == ["endings crash", "leak32 map_failed", "leak32 crash"]
		and .[2].caused_by == .[1].id and (.[2] | through("drv_fence_create"))' rest.json
	says 'kind="near_limit",cause="address_space",severity="warning"} 1' m.prom
}

@test "1,000 processes crash at once" {
	there <<<'touch go && "$M" --json -o out.json -- "$W/load" crowd 1000'
	accounts_for_roll
	expect 'findings("crash") | all(.[]; through("die_deep"))'
}

@test "1,000 processes crash while memtrace is stopped, with the ring empty and after a flood" {
	for scenario in crowd crowd_after_flood; do
		there <<-EOF
			unheard --detail light -- "\$W/load" $scenario 1000
			wait \$target
			kill -CONT \$tracer
			wait \$tracer
		EOF
		accounts_for_roll
		expect 'findings("crash") | all(.[]; through("die_deep") and (.process.exe | endswith("/load")))'
	done
	expect 'last.lost > 1000'
}

@test "an exec that was lost does not put the death down to the program before it" {
	there <<-'EOF'
		unheard --detail light -- "$W/lifecycle" exec_in_flood "$W/endings32" null
		ends_with 139 wait $target
		kill -CONT $tracer
		wait $tracer
	EOF
	expect 'last.lost > 0 and (death | .cause == "null_pointer"
		and (.process | .comm == "endings32" and .bits == 32 and (.exe // "" | endswith("/lifecycle") | not)))'
}

@test "-p does not end while a child lives whose fork was lost" {
	there <<-'EOF'
		unheard --detail light --textfile m.prom --interval 0.2 -- "$W/lifecycle" orphan_in_flood
		trap 'touch crash' ERR
		wait $target
		kill -CONT $tracer
		rewritten 3 m.prom
		touch crash
		wait $tracer
	EOF
	expect 'last.lost > 0 and (death | through("crash_here") and through("orphan_in_flood"))'
}
