#!/usr/bin/env bats
# memtrace top, in tmux and without a terminal. The whole machine's is in guest/once/top.bats.
# bats file_tags=any_kernel
load helpers

@test "top ranks processes by nearness, obeys its keys and the window, and ends with them" {
	there <<-'EOF'
		. "$E2E/terminal.bash"
		dripping 70 middle
		pids=$target
		dripping 90 日本語
		pids+=,$target
		dripping 60 $'\e[2J\xff\n%n'
		pids+=,$target
		open_terminal 130 24
		enter "'$M' top --interval 0.3 -p $pids"
		shows '3 processes, 1 past 85%; by USE%.*\n +PID COMMAND +LIMIT +USE% +USED +MAX GROW/s LEFT +RES +RES/s MIN/s MAJ/s CONTAINER KEEPER'
		shows '^ +\d+ 日本語 +rlimit_as +9\d\.\d +9\d\dM 1000M +\+\S+K +\d+[smh] +\S+[KM] +\+\S+K +[1-9]\d* +\d+ \S+ +\S.*\n.* middle .*\n.* \\x1b\[2J\\xff\\x0a%n +rlimit_as +6\d\.\d'
		shows '^Recent findings.*\n\S+ 日本語\[\d+\] has used 9\d% of its address-space limit'
		pane capture-pane -pe | grep -P '\e\[33m.*日本語'

		press R
		shows 'reversed.*\n.*\n.*%n .*\n.* middle .*\n.* 日本語'
		press R '<' '<'
		shows 'by COMMAND;.*\n.*\n.*%n .*\n.* middle '
		press '>'
		shows 'by LIMIT;'
		press N
		shows 'by PID;'
		press M
		shows 'by RES;'
		press T
		shows 'by LEFT;'
		press h
		shows 'move the sort column'
		press x f
		shows '^ +Used +9\d\d MiB of 1000 MiB'
		press x P
		shows 'by USE%'

		resize 30 4
		shows '^ +PID COMMAND +USE%\n +\d+ 日本語 +9\d\.\d\n.* middle .*\n\z'
		press End
		shows '^.* middle .*\n.* \\x1b.*\n\z'
		resize 3 1
		shows '\A\d\d\+?\n\z'
		resize 130 24
		shows 'KEEPER\n.* 日本語 '

		touch crash
		shows 'Crash +SIGSEGV writing 0x0 .*\n(.*\n)*memtrace: every traced process has ended'
		prompt_is_back
		[ "$(grep -c 'crashed: a write through a null pointer' screen)" -eq 3 ]
	EOF
}

@test "top gives the terminal back after Ctrl-Z, q, Ctrl-C and a deadly signal" {
	there <<-'EOF'
		. "$E2E/terminal.bash"
		dripping 90
		top="'$M' top -p $target"
		open_terminal 80 24
		enter "NO_COLOR=1 $top"
		shows 'has used 9\d%'
		pane capture-pane -pe >screen
		lacks '\e\[(\d+;)*3[0-7]m'
		press C-z
		shows Stopped
		prompt_is_back
		enter fg
		shows 'growth +rlimit_as'
		press q
		prompt_is_back
		shows 'growth\[\d+\] has used'
		enter 'echo status $?'
		shows '^status 0'

		enter "$top"
		shows 'growth +rlimit_as'
		press C-c
		prompt_is_back
		enter 'echo status $?'
		shows '^status 0'

		enter "$top"
		shows 'growth +rlimit_as'
		signal_foreground ABRT
		prompt_is_back
	EOF
}

@test "top says in one line why it cannot start, or cannot draw" {
	there <<-'EOF'
		. "$E2E/terminal.bash"
		dripping 70
		open_terminal 200 24
		enter "'$M' top -p 4194305"
		shows 'memtrace: .*4194305.*; .*\nready>'
		prompt_is_back
		enter "TERM=absent '$M' top --interval 0.3 -p $target"
		shows 'memtrace: terminfo has no usable entry for TERM=absent.*; set TERM=xterm.*\n.*1 process.*\n +PID .*\n.* growth +rlimit_as'
		prompt_is_back
	EOF
}

@test "without a terminal, top prints one table and the findings" {
	there <<-'EOF'
		. "$E2E/terminal.bash"
		dripping 90
		"$M" top --interval 0.3 -p $target >table 2>errors
	EOF
	cat table
	[ "$(wc -l <table)" -eq 6 ]
	[ ! -s errors ]
	grep -E '^ +[0-9]+ growth +rlimit_as +9[0-9]\.[0-9] +9[0-9]{2}M 1000M +[+0]' table
	says "has used 9" table
	run ! grep -q $'\e' table
}

@test "top names the keeper of a process that grows far from any limit, and nobody for one that does not" {
	there <<-'EOF'
		. "$E2E/terminal.bash"
		"$W/keeps" steady 400 &
		pids=$!
		sleep 100 &
		pids+=,$!
		open_terminal 80 20
		enter "'$M' top --interval 0.5 -p $pids"
		shows 'RES/s .*KEEPER\n +\d+ keeps .* \+\S+[KM] remember.*\n +\d+ sleep .* 0 -\n'
		resize 140 20
		press G
		shows 'by RES/s.*\n.*\n +\d+ keeps .* remember \(keeps.c:\d+\)\n'
		press q
		prompt_is_back
	EOF
}
