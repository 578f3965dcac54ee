#!/usr/bin/env bats
# Outputs that fill up or block while a trace runs, and what a command's caller must not notice.
# bats file_tags=any_kernel
load helpers

@test "a disk that fills up ends no trace: events are lost and counted, and the death is written when there is room" {
	cat >script <<-'EOF'
		. "$E2E/there.bash"
		mount -t tmpfs -o size=1m small disk
		cd disk
		bash -c 'read <../go; "$W/leak32"; read <../go; "$W/endings" null; exec sleep 100' 2>/dev/null &
		watch -p $! --events --store store --textfile ../out.prom 2>../errors
		ends_with 1 cat /dev/zero >filler
		echo >../go
		until_true grep -q '^memtrace_deaths_total' ../out.prom
		rm filler
		until_true grep -q 'out.json is being written again' ../errors
		echo >../go
		until_true grep -q '"kind":"crash".*"comm":"endings"' store/findings.jsonl
		stop_watching
		cp -r out.json store ..
	EOF
	there <<<'mkdir disk; mkfifo go; unshare -m bash script'
	[ "$(grep -c 'cannot write to out.json: No space' errors)" -eq 1 ]
	expect '[findings("crash")[].process.comm] == ["leak32", "endings"] and last.lost > 0'
	expect '[findings("crash")[].process.comm] == ["leak32", "endings"]' store/findings.jsonl
	grep '^memtrace_events_lost_total [1-9]' out.prom
}

@test "a file that never takes more keeps whole lines, and the command keeps its status" {
	there <<<'prlimit --fsize=4000 "$M" --json --events -o out.json -- sh -c "ls -lR /etc >/dev/null; exit 0" 2>errors'
	expect '.[0].type == "ready" and last.type == "event"'
	grep -E 'out.json could not be written to the end: File too large; lines lost: [1-9]' errors
}

@test "a stderr that nobody reads does not hold the loop" {
	there <<-'EOF'
		mkfifo go blocked
		exec 5<>blocked
		dd if=/dev/zero of=blocked bs=4096 oflag=nonblock 2>/dev/null || true
		mkdir metrics
		bash -c 'read <go; "$W/leak32"; exec sleep 100' 2>/dev/null &
		watch -p $! --textfile metrics/out.prom --interval 100ms 2>blocked
		mv metrics gone
		sleep 1
		echo >go
		until_true grep -q '"kind":"crash"' out.json
		tr -d '\0' <blocked >errors 5>&- &
		exec 5>&-
		stop_watching
		wait $!
	EOF
	says 'cannot write metrics/out.prom' errors
}

@test "memtrace dies of SIGINT when its command does, and of no other signal" {
	there <<-'EOF'
		python3 - "$M" >statuses <<-'END'
			import signal, subprocess, sys
			signal.signal(signal.SIGINT, signal.SIG_DFL)
			for script in ["kill -INT $$", "exit 130", "kill -TERM $$"]:
			    print(subprocess.call([sys.argv[1], "--append", "--json", "-o", "out.json", "--", "sh", "-c", script]))
		END
	EOF
	[ "$(paste -sd' ' statuses)" = '-2 130 143' ]
	expect 'map(select(.type == "end")) | length == 3'
}

@test "a pipe ends when the command closes it, though the command runs on" {
	there <<-'EOF'
		mkfifo other
		(cat other && touch other_ended) &
		"$M" -o out -- sh -c 'exec >&- 7>&-; for _ in $(seq 300); do [ -e ended -a -e other_ended ] && exit; sleep 0.1; done; false' 7>other |
			(cat && touch ended)
	EOF
}

@test "under systemd a finding is one entry of the journal, with its fields" {
	there <<-'EOF'
		unshare -m python3 - "$M" "$W" <<-'END'
			import os, socket, subprocess, sys
			subprocess.check_call(["mount", "-t", "tmpfs", "own", "/run"])
			os.makedirs("/run/systemd/journal")
			journal = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
			journal.bind("/run/systemd/journal/socket")
			journal.settimeout(30)
			with open("stream", "w") as stream:
			    status = os.fstat(stream.fileno())
			    settings = os.environ | {"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}
			    subprocess.call([sys.argv[1], "--", sys.argv[2] + "/endings", "null"], stderr=stream, env=settings)
			fields, message = journal.recv(99999).split(b"MESSAGE\n", 1)
			assert int.from_bytes(message[:8], "little") == len(message) - 9
			open("entry", "wb").write(fields + message[8:])
		END
	EOF
	for field in PRIORITY=3 MEMTRACE_KIND=crash MEMTRACE_CAUSE=null_pointer 'MEMTRACE_ID=[0-9a-f]*-1' 'MEMTRACE_WORKLOAD=..*'; do
		grep -x "$field" entry
	done
	says 'crashed: a write through a null pointer' entry
	run ! grep crashed stream
}
