#!/usr/bin/env bats
# The package, built from a fresh clone, on a Debian whose first process is systemd.
load ../e2e/helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	git clone -q "$E2E/../.." clone
	env -u BUILD -u MAKEFLAGS make -C clone deb >build.log 2>&1 || { tail -n 30 build.log && false; }
	mkdir out
	cp clone/build/memtrace_*.deb "$BUILD"/workloads/{portable,pressure} out
	cat >out/script <<-'EOF'
		set -e
		cd /out
		cp portable pressure /tmp
		journal() { journalctl -u memtrace -o cat "$@"; }
		await() { for _ in $(seq 120); do "$@" && return; sleep 0.5; done; false; }
		logged() { [ "$(journal | grep -c "$2")" -ge "$1" ]; }
		trap 'journal >journal; journal -p err >errors' EXIT

		dpkg -i memtrace_*.deb
		systemctl is-active memtrace >active
		systemd-run -q --wait -u viewer -p User=nobody /tmp/portable unchecked || true
		await logged 1 crashed
		kill -9 "$(systemctl show -P MainPID memtrace)"
		await logged 2 'Started'
		systemctl reload memtrace
		systemd-run -q --wait -u hog -p MemoryMax=64M /tmp/pressure creep 100 20 || true
		await grep -q 'deaths_total.*hog' /var/lib/prometheus/node-exporter/memtrace.prom
		journalctl -o json MEMTRACE_KIND=oom_kill >entries
		useradd -G memtrace oncall
		runuser -u oncall memtrace list >listed
		runuser -u oncall -- memtrace show --kind oom_kill --workload hog.service >shown
		runuser -u nobody memtrace list 2>refused || true
		cp /var/lib/prometheus/node-exporter/memtrace.prom .
		systemctl show memtrace -p NRestarts -p WatchdogTimestampMonotonic >state
		systemd-analyze security memtrace | tail -n 1 >exposure
		dpkg -P memtrace
		[ "$(systemctl is-active memtrace)" != active ]
	EOF
	root=$("$E2E/../lab/debian-root")
	OUT=$PWD/out GUEST_S=600 GUEST_APPEND=systemd_root=$root "$E2E/../lab/guest" 6.1 'bash /out/script' ||
		{ cat out/journal && false; }
}

setup() {
	cd "$BATS_FILE_TMPDIR/out" || return
}

@test "lintian finds nothing in the package" {
	run lintian --fail-on error,warning memtrace_*.deb
	echo "$output"
	[ "$status" -eq 0 ]
}

@test "the service starts at install, with every probe, and is confined" {
	says active active
	run ! grep '^memtrace_probe_attached.* 0$' memtrace.prom
	says ' OK ' exposure
}

@test "another user's crash is in the journal as an error, with its unit and its stacks" {
	grep 'crashed.*address' errors
	run ! grep 'has used' errors
	says viewer.service journal
	says 'leak (portable.c:' journal
}

@test "after kill -9 it comes back, survives a reload, and explains an OOM kill" {
	says NRestarts=1 state
	says 'memtrace_deaths_total{kind="oom_kill",cause="cgroup",workload="hog.service"} 1' memtrace.prom
	says fill_pool journal
}

@test "the death from before the restart is still counted" {
	grep '^memtrace_deaths_total{.*workload="viewer.service"} 1$' memtrace.prom
}

@test "the journal finds a death by its fields, and a member of the group finds it in the store" {
	expect 'one | .MEMTRACE_CAUSE == "cgroup" and .MEMTRACE_WORKLOAD == "hog.service" and ._SYSTEMD_UNIT == "memtrace.service"' entries
	grep -F "$(jq -r .MEMTRACE_ID entries)" listed
	says viewer.service listed
	says fill_pool shown
	says 'join the group memtrace' refused
}
