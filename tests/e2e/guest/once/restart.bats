#!/usr/bin/env bats
# A monitor that is restarted, or whose disk hangs.
load ../../helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<-'EOF'
		export MEMTRACE_NO_FEXIT=1
		for name in before gap after; do
			mkdir /sys/fs/cgroup/$name.service && echo 32M >/sys/fs/cgroup/$name.service/memory.max
		done
		load_ext4
		truncate -s 16M /tmp/frozen.img && mkfs.ext4 -q /tmp/frozen.img
		mkdir /tmp/frozen && mount -o loop /tmp/frozen.img /tmp/frozen
		"$W/pressure" touch 1

		watch --all --store /tmp/frozen/store --textfile /tmp/frozen/out.prom
		ends_with 137 in_cgroup before.service "$W/pressure" touch 60
		until_true grep -q '"oom_kill"' out.json
		sleep 0.5
		kill -9 "$tracer"
		ends_with 137 wait "$tracer"
		mv out.json first.json
		rm /tmp/frozen/out.prom
		ends_with 137 in_cgroup gap.service "$W/pressure" touch 60

		watch --all --store /tmp/frozen/store --textfile /tmp/frozen/out.prom --interval 1
		until_true grep -q gap.service /tmp/frozen/out.prom
		fsfreeze -f /tmp/frozen
		ends_with 137 in_cgroup after.service "$W/pressure" touch 60
		sleep 2
		ends_with 139 "$W/endings" null
		until_true grep -q null_pointer out.json && touch told_while_frozen
		fsfreeze -u /tmp/frozen
		stop_watching
		"$M" list --json --store /tmp/frozen/store >listed.json
		cp /tmp/frozen/out.prom .
		umount /tmp/frozen
	EOF
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "an OOM kill between two runs is read from the log, and one that was told is not told again" {
	expect '[findings("oom_kill")[].process.unit] == ["before.service"]' first.json
	expect '[findings("oom_kill")[].process.unit] == ["gap.service", "after.service"]'
	expect 'findings("oom_kill")[0] | .cause == "cgroup" and .evidence.limit_bytes == 33554432 and .process.comm == "pressure"
		and (.missing | contains("not running"))'
}

@test "the metrics of a death outlast kill -9, with its limit" {
	for name in before gap after; do
		labels="kind=\"oom_kill\",cause=\"cgroup\",workload=\"$name.service\""
		says "memtrace_deaths_total{$labels} 1" out.prom
		says "memtrace_last_death_info{$labels,limit=\"cgroup\"} 1" out.prom
		says "memtrace_last_death_limit_bytes{$labels} 33554432" out.prom
	done
}

@test "a disk that hangs holds up neither the trace nor the other outputs, and loses nothing" {
	[ -e told_while_frozen ]
	expect 'map(.process.unit // .process.comm) == ["before.service", "gap.service", "after.service", "endings"]' listed.json
}
