#!/usr/bin/env bats
# Who and what filled the memory, where that is not the victim's plain growth. One memtrace --all sees it all.
load ../helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<-'EOF'
		for name in tables huge zeroed copy_parent copy_child unshared sockets exempt outscored level crowd stuck high cache; do
			mkdir /sys/fs/cgroup/$name && echo 64M >/sys/fs/cgroup/$name/memory.max
		done
		for name in high cache; do echo 16M >/sys/fs/cgroup/$name/memory.high; done
		for name in hog worker; do cp "$W/pressure" /tmp/$name; done
		busybox ip link set lo up
		echo 1 >/proc/sys/vm/compact_memory
		"$W/pressure" touch 1
		# stays CGROUP COMMAND...
		stays() { in_cgroup "$@" & until_true test -e waiting && rm waiting; }
		empty() { xargs -r kill -9 <"/sys/fs/cgroup/$1/cgroup.procs"; }

		watch --all --textfile out.prom
		in_cgroup high "$W/pressure" touch 60 &
		in_cgroup cache cat /usr/bin/perf /usr/bin/python3 /usr/bin/gdb >/dev/null
		stays level "$W/pressure" touch_and_stay 40
		ends_with 137 in_cgroup tables "$W/pressure" scan_sparse_index
		ends_with 137 in_cgroup huge "$W/pressure" mark_buckets
		ends_with 137 in_cgroup zeroed "$W/pressure" clear_buckets
		ends_with 137 in_cgroup copy_parent "$W/pressure" copy_on_write -900
		in_cgroup copy_child "$W/pressure" copy_on_write 900
		ends_with 137 in_cgroup unshared "$W/pressure" read_then_write
		ends_with 137 in_cgroup sockets "$W/pressure" clog_sockets 40

		stays exempt choom -n -1000 -- /tmp/hog touch_and_stay 52
		ends_with 137 in_cgroup exempt "$W/pressure" touch 30
		stays outscored /tmp/hog touch_and_stay 52
		ends_with 137 in_cgroup outscored choom -n 1000 -- "$W/pressure" touch 30
		for _ in 1 2 3 4 5 6; do stays crowd /tmp/worker touch_and_stay 8; done
		ends_with 137 in_cgroup crowd "$W/pressure" touch 30
		until_true grep -q '"thrashing"' out.json
		until_true grep -q /crowd out.json
		for name in exempt outscored crowd high; do empty $name; done

		# By now a sweep has seen the first one stay level.
		sleep 5
		stays level /tmp/hog creep 30 50
		in_cgroup stuck choom -n -1000 -- "$W/pressure" touch 100 &
		until_true grep -q '"nobody_killable"' out.json || true
		empty stuck; empty level
		stop_watching
	EOF
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# kill_in CGROUP FILTER
kill_in() {
	expect "findings(\"oom_kill\") | map(select(.evidence.limit_cgroup == \"/$1\")) | one | $2"
}

@test "page tables are named, with the code that made them" {
	kill_in tables '.evidence.mechanism == "page_tables" and .evidence.mechanism_bytes > 55e6 and held_by("scan_sparse_index")
		and (.summary | contains("page tables that scan_sparse_index"))'
}

@test "huge pages are named when little of each is used, and not when the program filled them with zeros" {
	kill_in huge '.evidence.mechanism == "huge_pages" and held_by("mark_buckets") and (.advice | contains("MADV_NOHUGEPAGE"))'
	kill_in zeroed '.evidence.mechanism == null'
}

@test "copy-on-write is named with the code that wrote, whether parent or child is killed" {
	local copies='.evidence.mechanism == "copy_on_write" and held_by("update_keys") and (.summary | contains("update_keys"))'
	kill_in copy_parent ".process.comm == \"pressure\" and $copies"
	kill_in copy_child ".process.comm == \"snapshot\" and $copies"
	kill_in unshared '.evidence.mechanism == null'
}

@test "socket buffers are named, and have their own cure" {
	kill_in sockets '.evidence.mechanism == "sockets" and (.advice | contains("ss -"))'
}

@test "a bystander is not blamed, and the report says why the kernel passed over the one that filled the memory" {
	local by_hog='.process.comm == "pressure" and .evidence.filled_by[0].comm == "hog" and (.summary | contains("filled by hog"))
		and (.advice | contains("hog"))'
	kill_in exempt "$by_hog and .evidence.passed_over == \"exempt\" and .evidence.filled_by[0].bytes > 52e6"
	kill_in outscored "$by_hog and .evidence.passed_over == \"score_adj\" and (.reading | contains(\"1000\"))"
	kill_in level "$by_hog and .evidence.passed_over == \"smaller\" and .evidence.filled_by[0].gained_bytes > 15e6"
	kill_in crowd '.evidence.passed_over == "smaller" and (.evidence.filled_by[0] | .comm == "worker" and .processes == 6)'
	expect 'findings("near_limit") | map(select(.evidence.limit_cgroup == "/exempt")) | one | .summary | contains("hog")'
	kill_in zeroed '.evidence.passed_over == null and .evidence.filled_by[0].pid == .process.pid'
}

@test "a cgroup in which nothing may be killed is told of once, and is no death" {
	kill_in stuck '.evidence.nobody_killable and .process.comm == "pressure" and .evidence.limit_bytes == 67108864'
	[ "$(awk '/^memtrace_deaths_total.*oom_kill/ { sum += $NF } END { print sum }' out.prom)" -eq \
		"$(jq -s 'map(select(.kind == "oom_kill")) | length - 1' out.json)" ]
}

@test "a process that memory.high throttles is a warning, and page cache at memory.high is none" {
	expect 'findings("thrashing") | one | .cause == "memory_high" and .severity == "warning" and .evidence.throttled
		and .evidence.limit_bytes == 16777216 and .evidence.limit_cgroup == "/high" and held_by("fill_pool")
		and (.advice | contains("MemoryHigh"))'
	expect 'alarms | all(.[]; .process.cgroup != "/cache")'
}

@test "the machine has a series, and no warning while it has room" {
	grep -q '^memtrace_limit_usage_ratio{limit="machine_memory".* 0\.[0-7]' out.prom
	expect 'findings("near_limit"; "machine_memory") == []'
}
