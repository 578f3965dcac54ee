#!/usr/bin/env bats
# Real runtimes, each once dying and once healthy. They fault on purpose, and dress up their deaths.
load helpers

setup_file() {
	record <<-'EOF'
		brk $W/healthy_brk
		probe $W/healthy_probe
		gc $W/healthy_gc
		gc_dies $W/healthy_gc null
		asan $W/healthy_asan
		asan_dies env ASAN_OPTIONS=symbolize=0 $W/healthy_asan x
		mono mono $W/healthy_mono.exe
		mono_fails mono $W/healthy_mono.exe status
		mono_dies prlimit --as=1024000000 mono $W/mono_leak.exe
		mono_named prlimit --as=1024000000 mono --jitmap $W/mono_leak.exe flush
		jvm java -XX:TieredStopAtLevel=1 -cp $W HealthyJvm
		jvm_dies java -Xint -XX:ErrorFile=/dev/null -XX:ErrorLogTimeout=5 -cp $W DyingJvm
		node node -e 'let kept = []; for (let i = 0; i < 2e4; i++) kept.push({i}); new WebAssembly.Memory({initial: 1})'
		node_dies prlimit --as=4000000000 node -e 'new WebAssembly.Memory({initial: 1})'
		python python3 -c 'print(len([bytes(9999) for _ in range(999)])); exit(3)'
		python_dies python3 -X faulthandler -c 'import ctypes; ctypes.string_at(8)'
		python_gives_up prlimit --as=300000000 python3 -c 'bytearray(1 << 30)'
		python_unwinds prlimit --as=70000000 python3 -c 'kept = [bytearray(1 << 20) for _ in range(999)]'
	EOF
}

teardown_file() {
	there <<<"rm -f /tmp/perf-$(cat "$BATS_FILE_TMPDIR/mono_named.pid").map"
}

@test "healthy programs get nothing above a notice, whatever their exit status" {
	for run in "brk 0" "probe 0" "gc 0" "asan 0" "mono 0" "mono_fails 3" "jvm 0" "node 0" "python 3"; do
		recorded "${run% *}" "${run#* }"
		expect '(alarms | length == 0) and (summaries | length == 1)'
	done
}

@test "the probes of healthy programs are seen, as notices" {
	recorded brk 0
	expect 'total(failure("heap_blocked").id) > 1'
	recorded probe 0
	expect '[findings[].cause] | contains(["oversize", "unmapped_range"])'
}

@test "Boehm GC: the real fault among thousands of barrier faults" {
	recorded gc_dies 134
	expect 'death | .cause == "null_pointer" and functions[0] == "main"'
}

@test "ASan: a null write, though the exit status is 1" {
	recorded asan_dies 1
	expect 'death | .cause == "null_pointer" and functions[0] == "main" and .evidence.exit_code == 1'
}

@test "Mono under ulimit -v: the first fault is the crash, and the heap's grower is not called the leaker" {
	recorded mono_dies 134
	expect 'death | .cause == "null_pointer" and .evidence.address == "0x4" and .evidence.signal == "SIGSEGV"'
	expect 'behind_death | .cause == "rlimit_as" and .evidence.limit_bytes == 1024000000 and .sites[0].grew_heap'
	expect 'all(findings[]; .summary + .advice | contains("drv_fence_create") | not)'
}

@test "Mono: the advice gives the switch that names JIT frames, and with it they have names" {
	recorded mono_dies 134
	expect 'death.advice | contains("--jitmap")'
	recorded mono_named 134
	expect 'death | any(.stack[]; .jit and (.function | contains("drv_fence_create"))) and (.advice | contains("--jitmap") | not)'
}

@test "the JVM: the fault behind its error file" {
	recorded jvm_dies 134
	expect 'death | .cause == "null_pointer" and .evidence.address == "0x8" and (.evidence.module | endswith("libjvm.so"))'
}

@test "Node: gives up after a refused reservation" {
	recorded node_dies 1
	expect 'death.cause == "gave_up" and behind_death.cause == "rlimit_as"'
}

@test "CPython: a fault through faulthandler, and a MemoryError" {
	recorded python_dies 139
	expect 'death | .cause == "null_pointer" and .evidence.address == "0x8"'
	recorded python_gives_up 1
	expect 'death.cause == "gave_up" and behind_death.cause == "rlimit_as"'
}

@test "a program that frees its memory on the way out keeps its culprit" {
	recorded python_unwinds 1
	expect 'death | .cause == "gave_up" and held_by("PyByteArray_Resize") and .sites[0].bytes > 40e6
		and (.missing | contains("those at the failed call")) and .layout.ranges == null'
	expect 'behind_death | drawn_for(0) > 40e6'
}
