#!/usr/bin/env bats
# SOAK_MINUTES of churn in a guest, under --all.
load ../e2e/helpers
load samples

setup_file() {
	local minutes=${SOAK_MINUTES:-30} status=0
	cd "$BATS_FILE_TMPDIR" || return
	OUT=$PWD GUEST_S=$((minutes * 60 + 300)) "$E2E/../lab/guest" 6.1 "cd /out && E2E=$E2E M=$MEMTRACE \
		W=$BUILD/workloads minutes=$minutes bpftool=$(bpftool_path) bash $BATS_TEST_DIRNAME/churn.bash" || status=$?
	cp samples "$RESULTS/soak-samples.jsonl"
	cat round.log errors
	return $status
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "resident memory stays flat" {
	stays_flat resident_kib 1024
}

@test "open files stay flat" {
	stays_flat files 3
}

@test "the probes' tables stay flat" {
	tail -n 1 samples
	stays_flat 'entries | add' 5
}

@test "every death of every round is reported and counted" {
	rounds=$(wc -l <samples)
	expect "(findings(\"crash\"; \"null_pointer\") | length == 3 * $rounds)
		and (findings(\"oom_kill\"; \"cgroup\") | length == $rounds) and last.type == \"end\""
	[ "$(awk '/^memtrace_deaths_total/ { sum += $2 } END { print sum }' m.prom)" -eq $((4 * rounds)) ]
	[ ! -s errors ]
}

@test "leaks are still followed at full detail in the end" {
	expect 'findings("map_failed"; "address_space") | .[-5:] | any(held_by("interop_copy_frame"))'
}
