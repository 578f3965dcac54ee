#!/usr/bin/env bats
# Load under --all, which takes too long under emulation for the guests' own suites.
load ../e2e/helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >script <<-'EOF'
		. "$E2E/there.bash"
		sleep_through() {
			mkdir "/run/$1" && cd "/run/$1"
			unheard --all -- "${@:2}"
			wait $target
			kill -CONT $tracer
			stop_watching
			cp -r "/run/$1" /out
		}
		sleep_through crowd "$W/load" crowd_after_flood 1000
		sleep_through reuse "$W/lifecycle" reuse_pid_in_flood

		mkdir /run/strict && cd /run/strict
		sysctl -qw vm.overcommit_memory=2
		watch --all 2>errors
		"$W/load" exhaust_commit
		stop_watching || true
		cp -r /run/strict /out
	EOF
	OUT=$PWD GUEST_S=900 "$E2E/../lab/guest" 6.1 "E2E=$E2E M=$MEMTRACE W=$BUILD/workloads bash /out/script"
}

@test "--all accounts for 1,000 crashes after a flood that it slept through" {
	cd "$BATS_FILE_TMPDIR/crowd"
	accounts_for_roll
	expect 'last.lost > 1000'
}

@test "a pid that is reused while forks are being lost has a death each time" {
	cd "$BATS_FILE_TMPDIR/reuse"
	expect 'last.lost > 0 and (findings("crash") | map(.process.comm) == ["first", "third"]
		and .[0].process.pid == .[1].process.pid and all(.[]; through("crash_here")))'
}

@test "under strict overcommit, memtrace reports on a process that keeps taking all that it may" {
	cd "$BATS_FILE_TMPDIR/strict"
	cat errors
	expect '(failure("overcommit") | through("commit_all")) and last.type == "end"'
}
