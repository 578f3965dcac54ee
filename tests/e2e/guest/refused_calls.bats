#!/usr/bin/env bats
# The refusals that take a sysctl, a cgroup or a security module.
load ../helpers

setup_file() {
	local name lines=() apparmor
	apparmor=$("$E2E/../../scripts/debian-package" bookworm main amd64 apparmor)
	cd "$BATS_FILE_TMPDIR" || return
	for name in shmmax shmall shmmni segment_unchecked; do lines+=("$name \$W/refusals $name"); done
	cat >profile <<-'EOF'
		profile no_codec {
			/** rw,
			/{usr/,}lib/** m,
			/**/workloads/* m,
		}
	EOF
	there <<-EOF
		mount -t securityfs none /sys/kernel/security || true
		cp /lib/x86_64-linux-gnu/libz.so.1 /tmp/libcodec.so
		$apparmor/sbin/apparmor_parser -K profile
		sysctl kernel.threads-max kernel.pid_max vm.overcommit_memory >settings
		cd /sys/fs/cgroup
		echo +pids >cgroup.subtree_control
		mkdir -p pool/worker tables
		echo +pids >pool/cgroup.subtree_control
		echo 20 >pool/pids.max
		echo 100 >pool/worker/pids.max
		echo 48M >tables/memory.max
	EOF
	# Each setting stays until the next line starts, by when memtrace has read it.
	record <<-EOF
		$(printf '%s\n' "${lines[@]}")
		shmmax32 \$W/refusals32 shmmax
		apparmor sh -c 'echo exec no_codec >/proc/self/attr/exec; exec \$W/refusals library /tmp/libcodec.so'
		pids sh -c 'echo 0 >/sys/fs/cgroup/pool/worker/cgroup.procs; exec \$W/refusals threads'
		tables choom -n -1000 -- sh -c 'echo 0 >/sys/fs/cgroup/tables/cgroup.procs; exec \$W/refusals fork_page_tables 16'
		strict sh -c 'sysctl -q vm.overcommit_memory=2; exec \$W/refusals fork_strict'
		threads_max sh -c 'sysctl -qp settings; sysctl -q kernel.threads-max=300; exec \$W/refusals threads'
		pid_max sh -c 'sysctl -qp settings; sysctl -q kernel.pid_max=400; exec \$W/refusals threads'
		restore sysctl -qp settings
	EOF
}

@test "pids.max names the cgroup that is full, though it is an ancestor" {
	recorded pids 1
	expect 'death.cause == "gave_up" and (behind_death | .cause == "pids_limit" and .confidence == "certain" and through("start_worker")
		and (.evidence | .setting == "pids.max" and .limit_cgroup == "/pool" and .used_tasks == 20 and .limit_tasks == 20))'
}

@test "the machine's limits on threads and on pids are told apart" {
	recorded threads_max 1
	expect 'behind_death | .cause == "pids_limit" and .evidence.setting == "kernel.threads-max" and .evidence.limit_tasks == 300'
	recorded pid_max 1
	expect 'behind_death | .cause == "pids_limit" and .evidence.setting == "kernel.pid_max" and .evidence.limit_tasks == 400'
}

@test "under strict overcommit a fork is refused, and the holder of the promise is named" {
	recorded strict 1
	expect 'behind_death | .cause == "overcommit" and .evidence.call == "fork" and through("spawn_helper")
		and held_by("reserve_heap") and (.sites[0].bytes / .evidence.requested_bytes | . > 0.95 and . <= 1)'
}

@test "a fork whose page tables do not fit its cgroup lacks kernel memory" {
	recorded tables 1
	expect 'behind_death | .cause == "kernel_memory" and .confidence == "likely" and .evidence.limit_cgroup == "/tables"'
}

@test "shmget is held to the limits of its own IPC namespace" {
	for name in shmmax shmmax32; do
		recorded $name 1
		expect 'behind_death | .cause == "shm_limit" and .confidence == "certain" and through("create_segment") and (.evidence
			| .call == "shmget" and .setting == "kernel.shmmax" and .requested_bytes == 67108864 and .limit_bytes == 33554432)'
	done
	recorded shmall 1
	expect 'behind_death | .severity == "warning" and (.evidence | .setting == "kernel.shmall" and .used_bytes == 16777216)'
	recorded shmmni 1
	expect 'behind_death.evidence | .setting == "kernel.shmmni" and .used_segments == 8 and .limit_segments == 8'
	recorded segment_unchecked 139
	expect 'death.cause == "map_failed_used" and behind_death.cause == "shm_limit"'
}

@test "AppArmor's refusal of a library is a policy, and names the file" {
	recorded apparmor 1
	expect 'behind_death.evidence | .policy == "lsm" and .file == "/tmp/libcodec.so"'
}
