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
