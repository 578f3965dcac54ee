#!/usr/bin/env bats
# One memtrace, and FUSE servers that answer their users but not root.
load ../../helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<-'EOF'
		modprobe -d "$MODULES" fuse
		place=/run/stalls
		mkdir -p $place/{healthy,getattr,read,flush,lookup}
		cp "$W/hostile" $place/app
		cp "$W/hostile" $place/jit
		"$W/stalling_fs" $place/healthy $place/app &
		for request in getattr read flush lookup; do "$W/stalling_fs" $place/$request $place/app $request & done
		for name in healthy getattr read flush lookup; do until_true grep -q "$place/$name" /proc/mounts; done
		crash() { ends_with 139 setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"; }
		reported() { until_true grep -q "\"kind\":\"crash\".*\"comm\":\"$1\"" out.json; }

		mkfifo $place/cue
		odd=$'odd\e[2J\xff.service'
		mkdir "/sys/fs/cgroup/$odd"
		(
			read -r <$place/cue
			crash 1001 $place/healthy/healthy null
			reported healthy
			crash 1002 $place/getattr/getattr null
			crash 1002 $place/getattr/again null
			crash 1003 $place/read/read null
			crash 1005 $place/flush/flush null
			ends_with 139 unshare -m sh -ec "mount --bind $place/lookup /tmp
				exec setpriv --reuid=1004 $place/jit jit $place/go" &
			until_true grep -q /tmp/perf- errors
			touch $place/go
			wait $!
			ends_with 139 in_cgroup "$odd" $place/app null
			reported app
			touch finished
			exec sleep 600
		) &
		watch -p $! --textfile out.prom 2> >(cat >errors; touch pipe_closed)
		echo >$place/cue
		until_true test -e finished
		pgrep -cx memtrace-files -r D >stuck
		stop_watching
		until_true test -e pipe_closed
		rmdir "/sys/fs/cgroup/$odd"
		umount -l $place/{healthy,getattr,read,flush,lookup}
	EOF
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

crash_of() {
	expect "findings(\"crash\"; \"null_pointer\") | map(select(.process.comm == \"$1\")) | one | $2"
}

@test "a program on a healthy FUSE filesystem has its names" {
	crash_of healthy 'through("secret_function") and through("main")'
}

@test "a death on a stalled filesystem is reported, with module and offset" {
	for name in getattr again read; do
		crash_of $name '.stack_end == "unreadable_file" and (.stack[0] | .module != null and .offset != null)'
	done
	says 'gave up reading /run/stalls/read/read: there is no answer' errors
}

@test "a file that cannot be closed holds nothing up" {
	crash_of flush '.stack[0].module != null'
	says 'gave up reading /run/stalls/flush/flush' errors
}

@test "a filesystem that has stalled is left alone" {
	[ "$(grep -c /run/stalls/getattr/ errors)" -eq 1 ]
}

@test "a stalled /tmp costs only the names of JIT code" {
	crash_of jit '.stack[0].address != null'
	says 'gave up reading /tmp/perf-' errors
}

@test "with workers stuck in the kernel, other deaths have their names and SIGTERM ends the trace" {
	[ "$(cat stuck)" -ge 1 ]
	crash_of app 'through("secret_function") and through("main")'
	expect 'last.type == "end"'
}

@test "a cgroup's name stays text" {
	crash_of app '.process.cgroup == "/odd\\x1b[2J\\xff.service"'
	says 'workload="odd\\x1b[2J\\xff.service"' out.prom
}
