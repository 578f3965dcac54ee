#!/usr/bin/env bats
# --all, --cgroup, OOM kills and sysctls: only in a throw-away guest.
load ../helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<-'EOF'
		cd /sys/fs/cgroup
		mkdir -p box/inner other small
		echo +memory >box/cgroup.subtree_control
		echo 200M >box/memory.max
		echo 64M >small/memory.max
		# With a cold page cache a process at its limit can thrash for minutes.
		python3 -c pass
	EOF
}

@test "--all explains a crash anywhere, at light detail, and passes over what is not about memory" {
	there <<-'EOF'
		"$W/calls" leak_on_cue &
		early=$!
		until_true test -e waiting
		watch --all --detail light
		ends_with 139 "$W/leak32"
		ends_with 134 "$W/endings" plain_abort
		ends_with 137 sh -c 'kill -9 $$'
		"$W/healthy_probe"
		touch go
		wait $early
		stop_watching
	EOF
	expect 'first.detail == "light" and first.degraded == [] and (summaries | length == 0)'
	expect 'death.stack[0].function == "drv_fence_create" and behind_death.cause == "address_space"'
	expect 'failure("rlimit_as") | through("leak_block") and (.process.exe | endswith("/calls"))'
}

@test "--cgroup traces its sub-groups and those who join, and nobody else" {
	there <<-'EOF'
		"$W/calls" leak_on_cue &
		joiner=$!
		until_true test -e waiting
		watch --cgroup /sys/fs/cgroup/box --detail full
		ends_with 139 in_cgroup box/inner "$W/leak32"
		ends_with 139 in_cgroup other "$W/endings" null
		echo $joiner >/sys/fs/cgroup/box/inner/cgroup.procs
		touch go
		wait $joiner
		stop_watching
	EOF
	expect 'death.process.cgroup == "/box/inner" and (behind_death | held_by("interop_copy_frame"))'
	expect 'failure("rlimit_as") | held_by("leak_block") and .sites[1].name == "memfd:early"'
}

@test "an OOM kill in a container is not the signal 11 that its parent reports" {
	there <<-'EOF'
		export -f in_cgroup
		ends_with 139 "$M" --json -o out.json -- bash -c 'in_cgroup box/inner "$W/misreport" python3 "$W/big_list.py"'
	EOF
	expect 'death | .kind == "oom_kill" and .cause == "cgroup" and .confidence == "certain"
		and .process.comm == "python3" and .process.cgroup == "/box/inner" and (.reading | contains("signal 9"))
		and (.evidence | .limit_bytes == 209715200 and .limit_cgroup == "/box" and .anon_rss_bytes > 150e6
			and .trigger.comm == "python3")'
}

@test "an OOM kill names the code that touched the memory, and its limit is found without kprobes" {
	there <<-'EOF'
		MEMTRACE_NO_KPROBES=1 watch --cgroup /small --detail full
		ends_with 137 in_cgroup small "$W/pressure" touch 200
		stop_watching
	EOF
	expect 'death | .cause == "cgroup" and .confidence == "likely" and .evidence.limit_cgroup == "/small"
		and held_by("fill_pool") and (.sites[0].bytes / .evidence.anon_rss_bytes | . > 0.75 and . < 1.25)'
}

@test "strict overcommit, and the mapping limit under it" {
	there <<-'EOF'
		sysctl -qw vm.overcommit_memory=2 vm.max_map_count=2000
		"$M" --json -o out.json -- sh -c '"$W/limits" chunks; "$W/limits" jemalloc_fixed' || status=$?
		sysctl -qw vm.overcommit_memory=0 vm.max_map_count=65530
		exit "${status:-0}"
	EOF
	expect 'failure("overcommit") | .confidence == "certain" and held_by("map_chunk")
		and .evidence.used_bytes > 0.85 * .evidence.limit_bytes'
	expect 'failure("map_count") | .confidence == "certain" and .evidence.limit_mappings == 2000'
}

@test "without the NVIDIA driver nothing complains, and a user cannot forge an Xid" {
	there <<-'EOF'
		watch --all 2>errors
		echo '<4>NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.' >/dev/kmsg
		stop_watching
	EOF
	[ ! -s errors ]
	expect 'first.degraded == [] and (alarms | length == 0)'
}
