#!/usr/bin/env bats
# Frames and their names, on binaries without frame pointers.
load helpers

setup_file() {
	record <<-'EOF'
		leak32 $W/leak32
		mangled $W/mangled
		vendor $W/use_after_unmap
		jit $W/faults jit
		foreign_map $W/faults jit 65534
		linked $W/split_debug/linked null
		mismatched $W/split_debug/mismatched null
		python prlimit --as=400000000 python3 -c 'import mmap; kept = [mmap.mmap(-1, 1 << 24) for _ in range(99)]'
	EOF
}

teardown_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<<'rm -f "/tmp/perf-$(cat jit.pid).map" "/tmp/perf-$(cat foreign_map.pid).map"'
}

@test "a perf map names JIT code, as text, and frame pointers lead on from it" {
	recorded jit 139
	expect 'death | (.stack[0] | .jit and .function == "Script:\\x1b[2Jrun") and through("main")'
}

@test "a perf map that belongs to another user is not read" {
	recorded foreign_map 139
	expect 'death.stack[0] | .function == null and .address != null'
}

@test "a separate debug file is found by its link, but not one of another build" {
	recorded linked 139
	expect 'death | through("write_through_null") and .stack[0].line > 0'
	recorded mismatched 139
	expect 'death.stack[0] | .function == null and .offset != null'
}

# bats test_tags=any_kernel
@test "a separate debug file is found by build id" {
	there <<-'EOF'
		ends_with 139 unshare -m sh -ec 'mount --bind "$W/split_debug/root" /usr/lib/debug
			exec "$M" --json -o out.json -- "$W/split_debug/by_id" null'
	EOF
	expect 'death | through("write_through_null") and .stack[0].line > 0'
}

@test "a frame has its function, file, line and build id, and addr2line agrees with its offset" {
	recorded leak32 139
	expect 'death.stack[0] | .function == "drv_fence_create" and (.file | endswith("driver.c")) and .line > 0'
	jq -r 'select(.kind == "crash") | .stack[0, 1] | "\(.module) \(.offset) \(.line) \(.build_id)"' out.json >frames
	[ "$(wc -l <frames)" -eq 2 ]
	while read -r module offset line build_id; do
		addr2line -e "$module" "$offset" | grep -E ":$line( |$)"
		readelf -n "$module" | grep "Build ID: $build_id"
	done <frames
}

@test "C++ names are demangled, and an inlined function is a frame" {
	recorded mangled 134
	expect 'behind_death.sites[0].stack | any(.[]; .function == "render::Atlas<float>::new_page" and .inlined)
		and any(.[]; .function == "render::Atlas<float>::grow" and .inlined == null)'
	expect 'death.advice | startswith("Release what render::Atlas<float>::new_page maps")'
}

@test "a static function in a stripped library is not given its neighbour's name" {
	recorded vendor 139
	expect 'death | (.stack[0] | .function == null and .offset != null and (.module | endswith("/libvendor.so")))
		and through("vendor_enqueue_read") and through("worker") and (through("vendor_set_exec_info") | not)'
}

@test "the distribution's stripped Python is unwound to its start" {
	recorded python 1
	expect 'behind_death | held_by("PyEval_EvalCode") and through("Py_RunMain") and .stack_end == null'
}

@test "a short life in a mount namespace that is gone before memtrace looks" {
	there <<-'EOF'
		place=$(mktemp -d /tmp/place.XXXXXX)
		mkfifo "$place.cue"
		(read -r <"$place.cue"; unshare -m sh -c "mount --bind $W $place; exec $place/leak32") &
		target=$!
		watch -p $target
		kill -STOP $tracer
		echo >"$place.cue"
		ends_with 139 wait $target
		kill -CONT $tracer
		wait $tracer
		rm -r "$place" "$place.cue"
	EOF
	expect 'death | .stack[0].function == "drv_fence_create" and (.stack[0].module | startswith("/tmp/place."))'
	expect 'behind_death | held_by("interop_copy_frame")'
}

@test "a program that exists only on its namespace's own tmpfs, and is deleted as it runs" {
	there <<-'EOF'
		"$M" --json -o out.json -- unshare -m bash -ec '
			mount -t tmpfs private /mnt
			cp "$W/calls" /mnt/app
			/mnt/app leak_on_cue &
			while [ ! -e waiting ]; do sleep 0.1; done
			sleep $((1 ${MEMTRACE_GUEST:+* 4}))
			rm /mnt/app
			touch go
			wait'
	EOF
	expect 'failure("rlimit_as") | held_by("leak_block") and .process.exe == "/mnt/app"'
}

@test "another file at the same path is not mistaken for the program" {
	there <<-'EOF'
		place=$(mktemp -d /tmp/place.XXXXXX)
		cp "$W/limits" "$place/app"
		mkfifo "$place.cue"
		(read -r <"$place.cue"
			unshare -m sh -c "mount -t tmpfs private $place; cp $W/endings $place/app; exec $place/app null") &
		target=$!
		watch -p $target
		kill -STOP $tracer
		echo >"$place.cue"
		ends_with 139 wait $target
		kill -CONT $tracer
		wait $tracer
		rm -r "$place" "$place.cue"
	EOF
	expect 'death | .cause == "null_pointer" and .stack_end == "unreadable_file" and functions == [null]'
	expect 'death.file_gone'
}

# bats test_tags=any_kernel
@test "a file that is there but cannot be read is not called gone" {
	there <<-'EOF'
		# ud2, in a file that is no ELF.
		printf '\x0f\x0b' >code
		ends_with 132 "$M" -o out.txt -- "$W/faults" run_file code
	EOF
	says "code+0x0 (unwinding stopped: the file is corrupt, or could not be read)" out.txt
}
