#!/usr/bin/env bats
# -p and -- COMMAND: what is traced, and that the command cannot tell.
load helpers

@test "-p starts from the present mappings, follows only its targets, and ends with them" {
	there <<-'EOF'
		"$W/calls" leak_on_cue &
		target=$!
		echo $target >pid
		until_true test -e waiting
		prlimit --pid $target --as=115000000:unlimited
		watch -p $target
		until_true grep -q near_limit out.json
		ends_with 139 "$W/endings" null
		touch go
		wait $target
		wait $tracer
	EOF
	expect 'failure("rlimit_as") | held_by("leak_block")
		and (.sites[1] | .name == "memfd:early" and .bytes == 104857600 and .before_trace)'
	expect 'findings[0] | .kind == "near_limit" and .stack == null and .sites[0].name == "memfd:early"'
	expect "no_death and (summaries | one | .process.pid == $(cat pid) and .exit_code == 0) and last.type == \"end\""
}

@test "-p takes in descendants that were running already, and -d leaves the target running" {
	there <<-'EOF'
		sh -c '"$W/calls" leak_on_cue; exec sleep 100' &
		target=$!
		until_true test -e waiting
		watch -p $target -d $((3 ${MEMTRACE_GUEST:+* 4}))
		touch go
		wait $tracer
		kill $target
	EOF
	expect 'failure("rlimit_as").process.comm == "calls"'
	expect 'summaries | last | .exit_code == null and .signal == null and .peak_rss_bytes > 0 and .minor_faults > 0'
}

@test "inside a pid namespace, pids are that namespace's" {
	there <<-'EOF'
		for proc in --mount-proc ""; do
			rm -f waiting go
			unshare -pf $proc bash -ec '
				"$W/calls" leak_on_cue &
				echo $! >pid
				while [ ! -e waiting ]; do sleep 0.1; done
				"$M" --json -o "out$0.json" -p $! &
				until grep -qs ready "out$0.json"; do sleep 0.1; done
				touch go
				wait' "$proc"
		done
	EOF
	for file in out--mount-proc.json out.json; do
		expect "failure(\"rlimit_as\") | held_by(\"leak_block\") and .sites[1].name == \"memfd:early\"
			and (.process | .pid == $(cat pid) and .tid == .pid and .ns_pid == .pid and .host_pid != .pid)" $file
	done
}

@test "a target in a pid namespace of its own has both pids" {
	there <<<'ends_with 139 "$M" --json -o out.json -- unshare -pf sh -c "$W/endings null; exit \$?"'
	expect 'death.process | .ns_pid == 2 and .pid > 2'
}

@test "--detail light still explains, and says what full would add" {
	there <<<'ends_with 139 "$M" --detail light --json -o out.json -- "$W/leak32"'
	expect 'death.stack[0].function == "drv_fence_create" and (behind_death | .cause == "address_space"
		and .sites == null and through("interop_copy_frame") and (.missing | contains("--detail full")))'
	expect 'last.events < 60'
}

@test "--events shows every kind of call, from each ABI" {
	there <<<'"$M" --events --json -o out.json -- sh -c "$W/calls every_call && $W/calls32 every_call"'
	expect '[events | group_by(.pid)[] | map(select(.bytes % 28672 == 0 and .call != "brk") | "\(.call) \(.bytes) \(.errno)")
		| .[index("shmat 28672 null") // empty:]] | length == 2 and all(.[]; . == ["shmat 28672 null",
		"shmdt 0 null", "mprotect 28672 null", "mprotect 28672 null", "madvise 28672 null", "mlock 28672 null",
		"mlock 28672 null", "munlock 28672 null", "mlockall 0 null", "munlockall 0 null", "mmap 28672 EEXIST",
		"mremap 57344 null", "mmap 86016 null", "munmap 86016 null"])'
	expect 'events | map(select(.call == "brk" and .bytes == 28672)) | length == 2'
	expect 'events | map(select(.bytes == 86016)) | group_by(.pid) | all(.[]; .[0].address == .[1].address)'
}

# bats test_tags=any_kernel
@test "the command keeps its input, output, signals, limits, descriptors and status" {
	there <<-'EOF'
		cat >show <<-'SHOW'
			cat
			grep -E '^Sig(Blk|Ign)' /proc/self/status
			cat /proc/self/limits /proc/self/oom_score_adj
			ls /proc/self/fd
			exit 42
		SHOW
		trap '' USR1
		ulimit -Sn 500
		echo input | ends_with 42 sh show >plain
		echo input | ends_with 42 "$M" -- sh show >traced 2>report
	EOF
	diff plain traced
	says "exited with status 42" report
}

# bats test_tags=any_kernel
@test "a command that cannot be run ends as in a shell" {
	there <<-'EOF'
		ends_with 127 "$M" -- ./absent 2>absent.err
		ends_with 126 "$M" -- /etc/passwd 2>plain.err
	EOF
	says "cannot run ./absent: not found" absent.err
	says "cannot run /etc/passwd: Permission denied" plain.err
}

# bats test_tags=any_kernel
@test "the command runs as --user, or else as whoever called sudo" {
	there <<-'EOF'
		cd /
		"$M" --user nobody -- sh -c 'echo $(id -u) $(id -G) $USER' >"$OLDPWD/named" 2>/dev/null
		SUDO_UID=1 SUDO_GID=1 "$M" -- id -u >"$OLDPWD/caller" 2>/dev/null
	EOF
	[ "$(cat named)" = "65534 65534 nobody" ]
	[ "$(cat caller)" = 1 ]
}

# bats test_tags=any_kernel
@test "closed standard descriptors stay closed for the command, and harm nothing" {
	there <<<'ends_with 7 "$M" -- sh -c "test ! -e /proc/self/fd/2 && exit 7" 2>&-'
}

# bats test_tags=any_kernel
@test "a reader that takes nothing does not keep memtrace from stopping" {
	there <<-'EOF'
		pipe=$(mktemp -u /tmp/pipe.XXXXXX)
		mkfifo "$pipe"
		exec 7<>"$pipe"
		"$M" --events -o "$pipe" -- sh -c '"$W/calls" timed_loop 3000 >done' &
		until_true test -s done
		kill -TERM $!
		wait $!
		rm "$pipe"
	EOF
}

# bats test_tags=any_kernel
@test "stopping memtrace does not stop the command" {
	there <<-'EOF'
		watch -- sh -c 'echo $$ >pid; exec sleep 100' 2>errors
		until_true test -s pid
		kill -TERM $tracer
		ends_with 143 wait $tracer
		kill "$(cat pid)"
	EOF
	says "the command runs on as pid $(cat pid)" errors
	expect 'last.type == "end"'
}
