#!/usr/bin/env bats
# What a service manager and logrotate expect.
# bats file_tags=any_kernel
load helpers

@test "SIGHUP reopens a rotated output, which starts as a trace does" {
	there <<-'EOF'
		mkfifo go
		bash -c 'read <go; exec "$W/leak32"' 2>/dev/null &
		watch -p $!
		mv out.json rotated.json
		kill -HUP "$tracer"
		until_true grep -q '"ready"' out.json
		echo >go
		wait "$tracer"
	EOF
	expect 'map(.type) == ["ready"]' rotated.json
	expect '.[0].type == "ready" and .[-1].type == "end" and death.kind == "crash"'
}

@test "the service manager hears of readiness, life and the stop" {
	there <<-'EOF'
		sleep 100 &
		python3 - "$M" $! >heard <<-'END'
			import os, socket, subprocess, sys
			listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
			listener.bind(f"\0memtrace-test-{os.getpid()}")
			listener.settimeout(30)
			settings = {"NOTIFY_SOCKET": f"@memtrace-test-{os.getpid()}", "WATCHDOG_USEC": "600000"}
			tracer = subprocess.Popen([sys.argv[1], "-p", sys.argv[2], "-o", "out"], env=os.environ | settings)
			heard = [listener.recv(99) for _ in range(4)]
			tracer.terminate()
			while heard[-1] != b"STOPPING=1":
			    heard.append(listener.recv(99))
			print(b" ".join(heard).decode(), tracer.wait())
		END
	EOF
	grep -E '^READY=1( WATCHDOG=1){3,} STOPPING=1 0$' heard
}

@test "--state leaves another's file alone" {
	echo precious >notes
	refuses 1 'not a state file' <<<'"$M" --state notes -p $$'
	[ "$(cat notes)" = precious ]
}

@test "the first state file opens, and the metrics beside it come back whole, whatever else that file holds" {
	cp "$E2E/../fixtures/state-1" state
	cat "$E2E/../fixtures/state-1.metrics" - >state.metrics <<-'EOF'
		memtrace_deaths_total{kind="new_kind",cause="cgroup",workload="a"} 1
		memtrace_xid_errors_total{pci="\"} 1",xid="79"} 1
		memtrace_deaths_total{kind="crash",cause="abort",workload="cut
	EOF
	there <<<'"$M" --state state --textfile out.prom -o out -- true'
	diff "$E2E/../fixtures/state-1.metrics" <(grep -E 'memtrace_(deaths|last_death|xid)' out.prom)
}

@test "after an upgrade the deaths are taken from the old textfile, but not without --state" {
	grep -v 'last_death_\(info\|limit\)' "$E2E/../fixtures/state-1.metrics" | tee kept.prom >fresh.prom
	there <<<'"$M" --state state --textfile kept.prom -o out -- true; "$M" --textfile fresh.prom -o out -- true'
	says 'workload="shop/web-1/api"} 3' kept.prom
	says 'workload="shop/web-1/api"} 3' state.metrics
	run ! grep shop fresh.prom
}
