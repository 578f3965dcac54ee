#!/usr/bin/env bats
# One death is one critical finding, and a healthy program is none.
load helpers

setup_file() {
	local name lines=()
	for name in null plain_abort tcmalloc empty_file map_failed_field coped_then_exit coped_then_null handler_aborts \
		handler_reraises recovered_then_abort thread_crashes threads_exit_cleanly segv_from_child hostile_name \
		mistake_then_null other_thread_failed later_handler_aborts slow_exit probed_then_worked probed_then_waited \
		probed_then_missed exhausted_then_missed complained_then_waited kills_its_own segv_from_timer \
		handler_exits_among_threads; do
		lines+=("$name \$W/endings $name")
	done
	for name in null plain_abort handler_aborts; do lines+=("${name}32 \$W/endings32 $name"); done
	record <<-EOF
		$(printf '%s\n' "${lines[@]}")
		by_daemon \$W/endings terminated earlyoom plain
		by_pidfd \$W/endings terminated nohang pidfd
		by_group \$W/endings terminated earlyoom group
		by_operator \$W/endings terminated operator plain
		shuts_down \$W/endings shuts_down earlyoom
		stopped \$W/endings shuts_down operator
		lingers \$W/endings lingers earlyoom
	EOF
}

@test "a plain null pointer has no cause behind it, in 64 and 32 bits" {
	for name in null null32; do
		recorded $name 139
		expect 'death | .cause == "null_pointer" and .confidence == "certain" and .caused_by == null
			and .evidence.address == "0x8" and through("write_through_null") and through("main")'
	done
}

@test "a plain abort is unwound through the C library and the vDSO, in 64 and 32 bits" {
	for name in plain_abort plain_abort32; do
		recorded $name 134
		expect 'death | .cause == "abort" and .caused_by == null and through("plain_abort") and through("main")'
	done
}

@test "tcmalloc: the abort mentions the ignored hints, and no call failed" {
	recorded tcmalloc 134
	expect '(findings | one) | .cause == "abort" and .evidence.ignored_hints == 1000 and (.summary | contains("hints"))'
}

@test "MAP_FAILED from a mistaken call brings that call to light" {
	recorded empty_file 139
	expect 'death.cause == "map_failed_used" and behind_death.evidence.errno == "EINVAL"'
}

@test "a field of MAP_FAILED is not taken for a null pointer" {
	recorded map_failed_field 139
	expect 'death.cause == "map_failed_used" and death.evidence.address == "0xf" and behind_death.cause == "rlimit_as"'
}

@test "a failure that was coped with is not blamed for what follows" {
	recorded coped_then_exit 1
	expect 'no_death and (findings | length == 1)'
	for name in coped_then_null mistake_then_null; do
		recorded $name 139
		expect 'death | .cause == "null_pointer" and .caused_by == null'
	done
}

@test "a refusal that was coped with is not blamed for an exit, by what the program did or said since" {
	for name in probed_then_worked probed_then_waited probed_then_missed exhausted_then_missed; do
		recorded $name 1
		expect 'no_death and failure("rlimit_as") != null'
	done
}

@test "a slow shutdown does not hide an exhaustion, or a refusal that was the program's last word" {
	recorded slow_exit 1
	expect 'behind_death.cause == "rlimit_as" and (death | .cause == "gave_up" and held_by("add_segment"))'
	recorded complained_then_waited 1
	expect 'behind_death.cause == "rlimit_as" and death.cause == "gave_up"'
}

@test "a kill by a parent, a former ancestor, a tracer or a parent's kill command is only a notice" {
	recorded kills_its_own 0
	expect 'findings | map(select(.process.comm | startswith("own_")))
		| (map(.process.comm) | sort) == ["own_by_command", "own_child", "own_orphan", "own_tracee"]
		and all(.[]; .kind == "killed" and .severity == "notice" and .evidence.by_parent)' "$BATS_FILE_TMPDIR/all.json"
}

@test "an OOM daemon's SIGTERM is a memory death, however it is sent" {
	for run in "by_daemon earlyoom" "by_pidfd nohang" "by_group earlyoom"; do
		recorded "${run% *}" 143
		expect "death | .kind == \"killed\" and .evidence.signal == \"SIGTERM\" and .confidence == \"certain\"
			and .evidence.sender.comm == \"${run#* }\" and held_by(\"load_dataset\")"
	done
}

@test "an OOM daemon's victim is reported with its holders, though it frees them and exits with 0" {
	recorded shuts_down 0
	expect 'death | .kind == "killed" and .evidence.signal == "SIGTERM" and .evidence.exit_code == 0
		and held_by("load_dataset") and .sites[0].bytes > 16e6'
}

@test "an OOM daemon's SIGTERM and then its SIGKILL are one death" {
	recorded lingers 137
	expect 'death | .evidence.signal == "SIGKILL" and .evidence.after_sigterm and held_by("load_dataset")'
}

@test "an ordinary SIGTERM is no finding" {
	for run in "by_operator 143" "stopped 0"; do
		recorded "${run% *}" "${run#* }"
		expect 'findings | length == 0'
	done
}

@test "a SIGSEGV from a timer has no sender" {
	recorded segv_from_timer 139
	expect 'death | .kind == "crash" and (.summary | contains("timer"))'
}

@test "a handler that exits does not hide the fault, whichever thread ends last" {
	recorded handler_exits_among_threads 1
	expect 'death | .cause == "null_pointer" and through("write_through_null")'
}

@test "a failure on another thread is a likely cause" {
	recorded other_thread_failed 139
	expect 'death | .confidence == "likely" and .caused_by != null and (.reading | contains("another thread"))'
}

@test "a handler that aborts or raises again does not hide the fault" {
	for run in "handler_aborts 134" "handler_aborts32 134" "handler_reraises 139"; do
		recorded "${run% *}" "${run#* }"
		expect 'death | .cause == "null_pointer" and .evidence.signal == "SIGSEGV" and through("write_through_null")'
	done
}

@test "a fault that was recovered from is not blamed for a later abort" {
	for name in recovered_then_abort later_handler_aborts; do
		recorded $name 134
		expect 'death.cause == "abort"'
	done
}

@test "a crash in one thread of many is one death, with that thread's name" {
	recorded thread_crashes 139
	expect 'death.process | .thread == "worker" and .comm == "endings" and .tid != .pid'
	expect 'summaries | one | .signal == "SIGSEGV"'
}

@test "threads that are cut short by a clean exit are no death" {
	recorded threads_exit_cleanly 0
	expect '(findings | length == 0) and (summaries | one | .exit_code == 0)'
}

@test "a SIGSEGV that another process sent is no crash" {
	recorded segv_from_child 139
	expect 'death | .kind == "killed" and .evidence.signal == "SIGSEGV" and .evidence.sender.comm == "endings"'
}

@test "a hostile name stays text" {
	recorded hostile_name 139
	expect 'death.process.thread == "a\"\\x1b[2J\\x0a\\xff\\"'
	iconv -f UTF-8 -t UTF-8 "$BATS_FILE_TMPDIR/all.json" >/dev/null
}
