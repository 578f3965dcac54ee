#!/usr/bin/env bats
# Xid 31 read against ranges that the real UVM driver made and freed: with kprobes, and without.
load ../helpers
load driver

setup_file() {
	load_driver
	local scenario commands
	commands=$(
		for scenario in null_write after_free after_managed_free overrun read_only wild host_pointer freed_later \
			made_again refused_calls no_cuda profiler cpu_fault_without_memory managed_faults \
			host_memory_since opened_again; do
			echo "$scenario \$W/gpu $scenario"
		done
		cat <<-'EOF'
			gives_up $W/gpu out_of_memory 1
			copes $W/gpu out_of_memory 0
			recovers $W/gpu prefetch_after_shortage 4
			only_a_little $W/gpu prefetch_after_shortage 1
			fatal_then_free $W/gpu fatal_fault_then_free 0
			overrun_then_free $W/gpu fatal_fault_then_free 2 xid
			fatal_then_xid $W/gpu fatal_fault 2 xid
			fatal_shortage $W/gpu fatal_fault 4 xid
			fatal_alone $W/gpu fatal_fault 3
		EOF
	)
	mkdir kprobes fallback
	BATS_FILE_TMPDIR=$PWD/kprobes record <<<"$commands"$'\nunlogged $W/gpu unlogged_fault'
	cd ..
	BATS_FILE_TMPDIR=$PWD/fallback record MEMTRACE_NO_KPROBES=1 <<<"$commands"
}

# by ROUTE NAME STATUS FILTER
by() {
	BATS_FILE_TMPDIR=$BATS_FILE_TMPDIR/$1 recorded "$2" "$3"
	expect "def fault: findings(\"gpu_fault\") | one; $4"
}

both_ways() {
	by kprobes "$@"
	by fallback "$@"
}

@test "each recording went the way that it was meant to" {
	expect 'first | .degraded == [] and (.probes | index("uvm_api_free"))' "$BATS_FILE_TMPDIR/kprobes/all.json"
	expect 'any(first.degraded[]; .probe == "uvm_api_free")' "$BATS_FILE_TMPDIR/fallback/all.json"
}

@test "a GPU null write, and the abort that follows" {
	both_ways null_write 134 '(fault | .cause == "null_pointer" and .count == 1 and .process.thread == "render"
			and (.advice | contains("compute-sanitizer")) and (.evidence | .xid == 31 and .address == "0x0"
			and .vendor == "nvidia" and .engine == "GRAPHICS" and .fault_type == "FAULT_PDE"))
		and (findings("crash") | one | [.cause, .caused_by, .confidence]) == ["abort", fault.id, "likely"]'
}

@test "a GPU use after free has the stacks that made and freed the range" {
	both_ways after_free 0 'fault | .cause == "use_after_unmap" and .confidence == "certain"
		and (.evidence | (.mapped | through("make_tensor")) and (.freed | through("drop_tensor")) and .range.bytes == 4194304)'
}

@test "a GPU fault has the history and the layout of the GPU's memory" {
	both_ways after_managed_free 0 'fault | .history.measure == "gpu_bytes" and (levels | max - last == 4194304)
		and .layout.space == "gpu" and (at_address | one | .state == "released")'
	both_ways read_only 0 'fault | mapped_bytes == 2097152 and (at_address | one).reserved
		and (holder_of(at_address | one) | through("make_tensor"))'
	both_ways gives_up 1 'death | levels[-1] == drawn_for(0) and all(.layout.ranges[]; .reserved == null)'
	expect has_sound_pictures "$BATS_FILE_TMPDIR/kprobes/all.json"
}

@test "so has one of managed memory" {
	both_ways after_managed_free 0 'fault | .cause == "use_after_unmap" and (.evidence
		| (.mapped | through("make_managed")) and (.freed | through("drop_managed")) and .range.memory == "managed")'
}

@test "a GPU overrun, and a write to read-only memory, name their range" {
	both_ways overrun 0 'fault | .cause == "out_of_bounds" and (.evidence.mapped | through("make_tensor"))'
	both_ways read_only 0 'fault | .cause == "protection" and (.evidence.mapped | through("make_tensor"))'
}

@test "a wild GPU pointer, and one to host memory" {
	both_ways wild 0 'fault | .cause == "wild_pointer" and .evidence.range == null'
	both_ways host_pointer 0 'fault | .cause == "wild_pointer" and .evidence.range.memory == "host"
		and (.evidence.mapped | through("make_on_host"))'
}

@test "a range that was live at the Xid is no use after free" {
	both_ways freed_later 0 'fault | .cause == "unknown" and .evidence.freed == null and .evidence.mapped'
	both_ways made_again 0 'fault | .cause == "unknown" and .evidence.freed == null and .evidence.mapped'
	by kprobes fatal_then_free 0 'fault | .cause == "unknown" and .evidence.freed == null and .evidence.mapped'
	by kprobes overrun_then_free 0 'fault | .cause == "out_of_bounds" and .evidence.xid == 31'
}

@test "an address that may have changed hands is read with doubt" {
	both_ways host_memory_since 0 'fault | .cause == "use_after_unmap" and .confidence == "likely"'
	both_ways opened_again 0 'fault | .cause == "unknown" and (.reading | contains("opened UVM again"))'
}

@test "a fault that names nobody is shown if a target has the GPU open" {
	expect 'findings("gpu_fault") | map(select(.process == null)) | one | .evidence.address == "0x2000"' \
		"$BATS_FILE_TMPDIR/kprobes/all.json"
}

@test "an ioctl that the driver refused, or that went to another device, changes nothing" {
	both_ways refused_calls 0 '[findings("gpu_fault")[].cause] == ["unknown", "wild_pointer"]'
	both_ways no_cuda 0 'fault | .cause == "unknown" and (.missing | contains("no CUDA ranges"))'
}

@test "under a profiler, the child with the GPU open dies of its parent's Xid, and the other child does not" {
	local route
	for route in kprobes fallback; do
		expect "(findings(\"gpu_fault\") | map(select(.process.pid == $(cat "$BATS_FILE_TMPDIR/$route/profiler.pid"))) | one) as \$fault
			| [findings[] | select(.caused_by == \$fault.id) | [.process.comm, .confidence]] == [[\"program\", \"likely\"]]
			and all(findings[]; .process.comm != \"helper\")" "$BATS_FILE_TMPDIR/$route/all.json"
	done
}

@test "the driver's out-of-memory status is a notice, unless a death follows" {
	both_ways copes 0 'failure("gpu_memory") as $failure | (alarms | length == 0) and total($failure.id) == 3
		and ($failure | through("prefetch_batch") and held_by("make_managed") and .evidence.requested_bytes == 2097152
			and (.evidence.filled_by | one | .managed_bytes == 8388608 and held_by("make_managed")))'
	both_ways gives_up 1 'death.cause == "gave_up" and death.confidence == "likely" and behind_death.cause == "gpu_memory"'
	both_ways recovers 2 'failure("gpu_memory") and (alarms | length == 0)'
	both_ways only_a_little 2 'behind_death.cause == "gpu_memory"'
}

@test "UVM's fatal fault joins its Xid, or else stands alone" {
	by kprobes fatal_then_xid 0 'fault | .cause == "protection" and .evidence.xid == 31 and .evidence.uvm_reason == "invalid_permissions"'
	by kprobes fatal_shortage 0 '(fault | .cause == "unknown" and .evidence.uvm_reason == "out_of_memory") and failure("gpu_memory")'
	by kprobes fatal_alone 0 'fault | .evidence.xid == null and .evidence.uvm_reason == "invalid_fault_type"'
	by kprobes cpu_fault_without_memory 2 'failure("gpu_memory").evidence.call == "gpu_page_fault" and (alarms | length == 0)'
}

@test "faults in managed memory are counted for its owner, whichever task takes them" {
	by kprobes managed_faults 0 'summaries | one | .managed_cpu_faults == 10'
}
