#!/usr/bin/env bats
# One death is one critical finding, and a healthy program is none.
load helpers

setup_file() {
	local name lines=()
	for name in null plain_abort tcmalloc empty_file map_failed_field coped_then_exit coped_then_null handler_aborts \
		handler_reraises recovered_then_abort thread_crashes threads_exit_cleanly segv_from_child hostile_name \
		mistake_then_null other_thread_failed later_handler_aborts; do
		lines+=("$name \$W/endings $name")
	done
	for name in null plain_abort handler_aborts; do lines+=("${name}32 \$W/endings32 $name"); done
	record <<-EOF
		$(printf '%s\n' "${lines[@]}")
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
