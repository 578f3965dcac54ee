#!/usr/bin/env bats
# Why an access was bad.
load helpers

setup_file() {
	local name lines=()
	for name in after_munmap after_free after_move after_shrink after_brk after_shmdt main_overflow musl_overflow \
		overflow_with_handler numpy frozen literal jump_into_data null_call overrun overrun_into_guard wild \
		non_canonical misaligned truncated handler_exits handler_panics handler_kills deep_handler overrun_into_file \
		freed_stack beyond_barrier split_then_unmapped split_then_overrun guarded_overflow overrun_into_marked_guard \
		into_marked_guard coroutine_overflow threads_coroutine_overflow handler_overflow locked_overflow execute_only \
		vsyscall vsyscall_read; do
		lines+=("$name \$W/faults $name")
	done
	for name in after_munmap musl_overflow null_call handler_exits; do lines+=("${name}32 \$W/faults32 $name"); done
	record <<-EOF
		$(printf '%s\n' "${lines[@]}")
		after_dlclose \$W/faults after_dlclose \$W/libvendor.so
		after_churn \$W/faults after_churn 10000
		threads \$W/use_after_unmap
		reuse \$W/use_after_unmap reuse
		tmpfs unshare -m sh -c 'mount -t tmpfs -o size=1m shm /mnt; exec \$W/faults fill_file /mnt/batch'
		shadow_stack \$W/faults forged 11 10
		mirrored timeout 100 \$W/faults wild
		killed sh -c 'sh -c "kill -9 \$\$; exit"; sleep 9'
	EOF
}

# needs NAME REASON: for a workload that could not set its scene.
needs() {
	[ "$(cat "$BATS_FILE_TMPDIR/$1.status")" -ne 99 ] || skip "$2"
}

released_by() {
	expect "death | .cause == \"use_after_unmap\" and .confidence == \"certain\"
		and (.evidence.freed | .call == \"$1\" and through(\"$2\")) and (.summary | contains(\"$2\"))"
}

@test "use after unmap: who mapped it, which thread released it, and how long before" {
	recorded threads 139
	released_by munmap release_buffer
	expect 'death | .process.thread == "worker" and (.evidence.mapped | through("create_buffer"))
		and (.evidence.freed | .thread == "cleanup" and .age_ms >= 50) and .evidence.freed.tid != .process.tid'
}

@test "the layout of a use after unmap has the released range among its neighbours" {
	recorded threads 139
	expect 'death | (at_address | one | .state == "released" and (.end | number) - (.start | number) == 1048576)
		and (.layout.near | length > 8) and drawn_for(0) == .layout.sites[0].bytes'
	recorded reuse 139
	expect 'death | (at_address | map(.state) | sort) == ["mapped", "released"]'
	expect has_sound_pictures "$BATS_FILE_TMPDIR/all.json"
}

@test "use after unmap, when the range was mapped again since" {
	recorded reuse 139
	expect 'death | .cause == "use_after_unmap" and (.evidence.freed | through("release_buffer"))
		and (.evidence.remapped | through("cleanup")) and (.reading | contains("mapped again"))'
}

@test "use after unmap by every route" {
	for run in "after_munmap munmap release_buffer" "after_munmap32 munmap release_buffer" \
		"after_free munmap drop_block" "after_move mremap resize" "after_shrink mremap resize" \
		"after_brk brk trim_heap" "after_shmdt shmdt detach"; do
		read -r name call function <<<"$run"
		recorded "$name" 139
		released_by "$call" "$function"
	done
}

@test "a call into a library that was unloaded names the library and the caller" {
	recorded after_dlclose 139
	released_by munmap unload_plugin
	expect 'death | .evidence.access == "execute" and (.summary | contains("libvendor.so")) and functions[1] == "call"'
}

@test "heavy churn around a release does not cost it its stack" {
	recorded after_churn 139
	released_by munmap release_buffer
	expect 'death.evidence.freed.estimated == null'
}

@test "at light detail a use after unmap is unknown, not wild, and says what full would add" {
	there <<<'ends_with 139 "$M" --detail light --json -o out.json -- "$W/use_after_unmap"'
	expect 'death | .cause == "unknown" and (.missing | contains("--detail full"))'
	expect 'death | .layout.ranges == null and (.layout.near | length == 2) and at_address == []'
}

@test "stack overflow on the main thread, also when a handler cannot run" {
	for name in main_overflow overflow_with_handler; do
		recorded $name 139
		expect 'death | .cause == "stack_overflow" and .evidence.stack_bytes == 1048576 and functions[1] == "recurse"
			and (.advice | contains("ulimit -s"))'
		expect 'any(death.layout.sites[]; .name == "[stack]" and .bytes == 1048576)
			and (death | mapped_bytes == (levels | last)) and (summaries | one | .peak_virtual_bytes) >= (death | mapped_bytes)'
	done
}

@test "musl: a thread's stack overflow gives that stack's size, and ulimit is not the cure" {
	for name in musl_overflow musl_overflow32; do
		recorded $name 139
		expect 'death | .cause == "stack_overflow" and .evidence.stack_bytes == 131072
			and (.advice | contains("ulimit") | not)'
	done
}

@test "a stack overflow into a guard that madvise made has that one stack's size, at any detail" {
	needs guarded_overflow "MADV_GUARD_INSTALL came in Linux 6.13"
	local check='death | .cause == "stack_overflow" and .confidence == "certain"
		and (.evidence | .guard and .stack_kind == "thread" and .stack_bytes == 262144)'
	recorded guarded_overflow 139
	expect "$check"
	there <<<'ends_with 139 "$M" --detail light --json -o out.json -- "$W/faults" guarded_overflow'
	expect "$check"
}

@test "any other access to such a guard is an overrun or a protection fault, and no wild pointer" {
	needs into_marked_guard "MADV_GUARD_INSTALL came in Linux 6.13"
	recorded overrun_into_marked_guard 139
	expect 'death | .cause == "out_of_bounds" and .evidence.mapping.bytes == 16384 and .evidence.guard'
	recorded into_marked_guard 139
	expect 'death | .cause == "protection" and (.evidence.protected | through("install_guard"))'
}

@test "the stack of a coroutine or of a signal handler gets no advice for threads" {
	for name in coroutine_overflow threads_coroutine_overflow; do
		recorded $name 139
		expect 'death | .cause == "stack_overflow" and (.evidence | .stack_kind == "coroutine" and .stack_bytes == 262144)
			and (.evidence.mapped | through("create_stack")) and (.advice | test("pthread|ulimit") | not)'
	done
	recorded handler_overflow 139
	expect 'death | .evidence.stack_kind == "signal" and (.advice | contains("sigaltstack"))'
}

@test "a locked stack that could not grow is put down to RLIMIT_MEMLOCK" {
	recorded locked_overflow 139
	expect 'death | .cause == "stack_overflow" and .evidence.stack_limit == "rlimit_memlock" and (.advice | contains("ulimit -l"))'
}

@test "a buffer that madvise has split is still one buffer" {
	recorded split_then_unmapped 139
	released_by munmap release_buffer
	expect 'death.evidence.mapping.bytes == 80 * 1048576'
	recorded split_then_overrun 139
	expect 'death | .cause == "out_of_bounds" and .evidence.mapping.bytes == 80 * 1048576'
}

@test "a read of execute-only memory is called a read" {
	needs execute_only "this processor has no protection keys"
	recorded execute_only 139
	expect 'death | .cause == "protection" and .evidence.access == "read" and (.summary | contains("read of execute-only"))'
}

@test "a call into the vsyscall page" {
	needs vsyscall "this kernel emulates such calls"
	recorded vsyscall 139
	expect 'death | .cause == "vsyscall" and .confidence == "certain" and functions[1] == "vsyscall"
		and (.advice | contains("vsyscall=xonly"))'
}

@test "a read of the vsyscall page" {
	needs vsyscall_read "this kernel lets it be read"
	recorded vsyscall_read 139
	expect 'death | .cause == "vsyscall" and (.advice | contains("vsyscall=emulate"))'
}

@test "a shadow-stack trap, as forged by the process itself, is no null pointer" {
	recorded shadow_stack 139
	expect 'death | .cause == "protection" and .evidence.address == null and (.summary | contains("shadow stack"))'
}

@test "NumPy: a write to a read-only file names the file, though a buffer was there before" {
	recorded numpy 139
	expect 'death | .cause == "protection" and (.evidence.file | endswith("weights.npy"))
		and (.summary | contains("weights.npy")) and (.evidence.mapped | through("map_file"))'
}

@test "protection: memory that was frozen, a string literal, and a jump into data" {
	recorded frozen 139
	expect 'death | .cause == "protection" and (.evidence.protected | through("freeze"))'
	recorded literal 139
	expect 'death | .cause == "protection" and .evidence.mapping.name == "faults" and (.advice | contains("literal"))
		and (.process.exe | endswith("/faults"))'
	recorded jump_into_data 139
	expect 'death | .cause == "protection" and .evidence.access == "execute" and functions[1] == "call"
		and (.evidence.mapped | through("create_buffer"))'
}

@test "a call through a null pointer has its caller" {
	for name in null_call null_call32; do
		recorded $name 139
		expect 'death | .cause == "null_pointer" and functions[1:3] == ["call", "null_call"]'
	done
}

@test "just past the end of a mapping, or into its guard page" {
	recorded overrun 139
	expect 'death | .cause == "out_of_bounds" and .evidence.mapping.bytes == 16384
		and (.evidence.mapped | through("create_lonely_buffer"))'
	recorded overrun_into_guard 139
	expect 'death | .cause == "out_of_bounds" and .evidence.mapping.bytes == 16384'
}

@test "an overrun into a read-only file is not a mistake about that file" {
	recorded overrun_into_file 139
	expect 'death | .cause == "out_of_bounds" and (.evidence.mapped | through("create_lonely_buffer"))'
}

@test "a stack that was unmapped has not overflowed" {
	recorded freed_stack 139
	expect 'death | .cause == "use_after_unmap" and (.evidence.mapped | through("create_buffer"))'
}

@test "a wrapper that passes on its command's signal has not crashed itself" {
	recorded mirrored 139
	expect 'findings | length == 0'
}

@test "a wild pointer, and a non-canonical one" {
	recorded wild 139
	expect 'death | .cause == "wild_pointer" and .confidence == "certain"'
	recorded non_canonical 139
	expect 'death | .cause == "wild_pointer" and (.evidence | (.pointer // .address) == "0x4141414141414141")'
}

@test "a misaligned vector is not taken for a wild pointer" {
	needs misaligned "this emulator does not check alignment"
	recorded misaligned 139
	expect 'death | .cause == "unknown" and (.summary | contains("aligned"))'
}

@test "JVM under Bazel: a file that a child truncated" {
	recorded truncated 135
	expect 'death | .cause == "file_truncated" and (.evidence | (.file | endswith("hsperfdata")) and .file_bytes == 0)'
}

@test "PyTorch: the tmpfs is full" {
	recorded tmpfs 135
	expect 'death | .cause == "no_backing"
		and (.evidence | .backing == "tmpfs" and .limit_bytes == 1048576 and .file == "/mnt/batch")'
}

@test "a handler that exits does not hide the fault" {
	for run in "handler_exits 1" "handler_exits32 1" "deep_handler 1"; do
		recorded "${run% *}" "${run#* }"
		expect "death | .cause == \"null_pointer\" and through(\"touch\") and .evidence.exit_code == ${run#* }"
	done
}

@test "a handler that returns into a panic on the same stack does not hide the fault" {
	[ "$(printf '%s\n' 6.16 "${GUEST:-$(uname -r)}" | sort -V | head -n 1)" = 6.16 ] ||
		skip "this kernel's exit hook cannot see the stack"
	recorded handler_panics 2
	expect 'death | .cause == "null_pointer" and through("touch") and .evidence.exit_code == 2'
}

@test "a real fault is found among a write barrier's, at the same instruction" {
	recorded beyond_barrier 134
	expect 'death | .cause == "protection" and .evidence.signal == "SIGSEGV" and through("touch")'
}

@test "a handler that kills the process does not hide the fault" {
	recorded handler_kills 137
	expect 'death | .cause == "null_pointer" and .evidence.final_signal == "SIGKILL"'
}

@test "a kill by another process names the sender" {
	recorded killed 137
	expect 'death | .kind == "killed" and .cause == "signal_sent" and .evidence.signal == "SIGKILL"
		and .evidence.sender.comm == "sh" and .evidence.sender.pid > .process.pid'
}

@test "the text of a use after unmap begins with the answer, and fits a screen" {
	there <<<'ends_with 139 "$M" -o report -- "$W/use_after_unmap"'
	cat report
	grep -E 'crashed: use after unmap: release_buffer released the memory [0-9.]+ m?s earlier, on thread cleanup$' report
	grep -E '^  Crash +SIGSEGV .* on thread worker .* libvendor.so\+0x' report
	[ "$(wc -l <report)" -le 24 ]
}
