#!/usr/bin/env bats
# What a trace shows while it waits: the status line, and the holders at SIGUSR1.
# bats file_tags=any_kernel
load helpers

@test "the status line stays one line below the reports, fits the window, and is gone at the end" {
	there <<-'EOF'
		. "$E2E/terminal.bash"
		dripping 70
		open_terminal 140 40
		enter "'$M' -p $target"
		shows '^growth\[\d+\]: address space 7\d\d MiB of 1000 MiB \(.* left\), mappings \d+ of [\d,]+, resident .*iB\s*\z'
		signal_foreground USR1
		shows '^[\d:]+ growth\[\d+\] is still running\n(  .*\n)+growth\[\d+\]: address space.*\s*\z'
		[ "$(grep -c 'address space' screen)" -eq 1 ]
		grep -E '^ +[0-9.]+ [KM]iB from [0-9]+ calls? .* < leak_a_little \(growth.c:[0-9]+\) < ' screen
		resize 75 40
		shows '^growth\[\d+\]: virt 7\d\dM/1000M.*\s*\z'
		resize 140 40
		press C-z
		shows Stopped
		prompt_is_back
		lacks 'mappings \d|maps \d'
		enter fg
		shows ': address space'
		touch crash
		shows '^[\d:]+ growth\[\d+\] crashed: a write through a null pointer$'
		prompt_is_back
		lacks 'address space'
	EOF
}

@test "the status line keeps out of files, JSON and pipes" {
	there <<-'EOF'
		. "$E2E/terminal.bash"
		dripping 70
		trace="'$M' -p $target"
		open_terminal 140 40
		enter "$trace --json -o out.json"
		shows ': address space'
		press C-c
		prompt_is_back
		lacks 'address space'
		TERM=xterm SHELL=/bin/sh script -qec "$trace --json -d 0.3; $trace -d 0.3 | cat" /dev/null >copied
	EOF
	expect 'map(.type) == ["ready", "process", "end"]'
	says '"type":"end"' copied
	says "no memory problem found" copied
	run ! grep -E $'\e|: (address space|virt)' out.json copied
}

@test "SIGUSR1 adds the holders to JSON each time, and the trace goes on" {
	there <<-'EOF'
		. "$E2E/terminal.bash"
		dripping 70
		watch -p $target
		asked_twice() { kill -USR1 "$tracer" && [ "$(grep -c '"type":"process".*leak_a_little' out.json)" -ge 2 ]; }
		until_true asked_twice
		touch crash
		wait "$tracer"
	EOF
	expect 'summaries[:-1] | length >= 2 and all(.[]; has("signal") or has("exit_code") | not)
		and (last.sites | any(through("leak_a_little") and .bytes >= 16384))'
	expect 'death.cause == "null_pointer" and (summaries | last.signal) == "SIGSEGV"'
}

@test "SIGUSR1 at light detail says what full would add, and is not passed on to a command" {
	there <<-'EOF'
		"$M" --detail light -o report -- "$W/growth" drip 40 &
		until_true test -e waiting
		kill -USR1 $!
		until_true grep -q 'would name' report
		touch crash
		ends_with 139 wait $!
	EOF
	says "is still running" report
	says "holders are not kept at light detail; --detail full would name the code" report
}

@test "SIGUSR1 to the whole job acts on the command as it would without memtrace" {
	there <<-'EOF'
		setsid "$M" -o report -- "$W/growth" drip 40 &
		until_true test -e waiting
		kill -USR1 -- -$!
		ends_with 138 wait $!
	EOF
	says "ended by SIGUSR1" report
}
