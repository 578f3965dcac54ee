#!/usr/bin/env bats
# Crashes and kills that need a sysctl, a cgroup or a spoiled page. One memtrace --all sees them all.
load ../helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<-'EOF'
		# start CGROUP MIB: a process that waits there with that much memory.
		start() {
			mkdir "/sys/fs/cgroup/$1"
			echo 64M >"/sys/fs/cgroup/$1/memory.max"
			in_cgroup "$1" "$W/pressure" touch_and_stay "$2" &
			until_true test -e waiting && rm waiting
			victim=$(<"/sys/fs/cgroup/$1/cgroup.procs")
		}
		mkdir /sys/fs/cgroup/nohang-desktop.service
		cp /bin/dash /tmp/systemd-oomd
		watch --all --detail full

		start by_unit 12
		in_cgroup nohang-desktop.service sh -c "kill $victim"
		ends_with 143 wait $!
		start by_parent 12
		kill -9 $victim
		ends_with 137 wait $!
		start by_supervisor 57
		kill -9 $victim
		ends_with 137 wait $!
		if [ -e /sys/fs/cgroup/by_unit/cgroup.kill ]; then
			start by_file 12
			/tmp/systemd-oomd -c 'echo 1 >/sys/fs/cgroup/by_file/cgroup.kill'
			ends_with 137 wait $!
		fi

		ends_with 135 "$W/faults" poisoned
		ends_with 135 "$W/faults" poisoned early

		sysctl -qw vm.overcommit_memory=2
		ends_with 139 "$W/faults" uncommitted_overflow
		until_true grep -q '"stack_overflow"' out.json
		sysctl -qw vm.overcommit_memory=0

		# It takes bad luck: most starts for ThreadSanitizer, and one in four for AddressSanitizer, whose
		# handler can then fault for ever.
		sysctl -qw vm.mmap_rnd_bits=32
		for program in healthy_tsan healthy_asan; do
			for _ in {1..60}; do
				ASAN_OPTIONS=detect_leaks=0:handle_segv=0 "$W/$program" 2>/dev/null || break
			done
		done
		sysctl -qw vm.mmap_rnd_bits=28
		stop_watching
	EOF
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# killed_in CGROUP FILTER
killed_in() {
	expect "findings(\"killed\") | map(select(.process.cgroup == \"/$1\")) | $2"
}

@test "an OOM daemon that goes by its interpreter's name is known by its unit" {
	killed_in by_unit 'one | .severity == "critical" and .evidence.signal == "SIGTERM"
		and .evidence.sender.comm == "nohang-desktop" and held_by("fill_pool")'
}

@test "systemd-oomd's cgroup.kill is a memory death" {
	[ "$GUEST" != 5.10 ] || skip "cgroup.kill came in Linux 5.14"
	killed_in by_file 'one | .severity == "critical" and .evidence.sender.comm == "systemd-oomd" and held_by("fill_pool")'
}

@test "with --all a parent's kill is passed over, unless the child had filled its cgroup" {
	killed_in by_parent 'length == 0'
	killed_in by_supervisor 'one | .severity == "critical" and .evidence.by_parent and held_by("fill_pool")'
}

@test "a page that the hardware has spoiled, when it is used and when that is told early" {
	expect 'findings("crash"; "hardware_error") | length == 2
		and all(.[]; .confidence == "certain" and (.evidence.mapped | through("create_buffer")))'
}

@test "a stack that strict overcommit kept from growing" {
	expect 'findings("crash"; "stack_overflow") | one | .evidence.stack_limit == "overcommit"
		and (.advice | contains("vm.overcommit_ratio"))'
}

@test "sanitizers that find their ranges taken under vm.mmap_rnd_bits=32" {
	expect 'findings("crash") | map(select(.evidence.reason == "shadow_memory" and (.advice | contains("mmap_rnd_bits"))))
		| map(.process.comm) == ["healthy_tsan", "healthy_asan"]'
}
