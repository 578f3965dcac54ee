#!/usr/bin/env bats
# Refusals that look like a lack of memory: of a fork, of an exec, and by a policy.
load helpers

setup_file() {
	local name lines=() noexec='mount -t tmpfs -o noexec scratch /mnt; cp /lib/x86_64-linux-gnu/libz.so.1 /mnt/libcodec.so'
	for name in threads_of_user every_fork fork_again dead_init fork_merged thread_filtered exec_of_user exec_overcommit \
		exec_as exec_data exec_truncated segment_overcommit segment_huge_pages sealed_write sealed_calls mistake_under_filter; do
		lines+=("$name \$W/refusals $name")
	done
	for name in every_fork exec_as; do lines+=("${name}32 \$W/refusals32 $name"); done
	for name in jit_aborts jit_jumps jit_copes; do
		lines+=("${name}_prctl \$W/refusals $name prctl" "${name}_seccomp \$W/refusals $name seccomp")
	done
	record <<-EOF
		$(printf '%s\n' "${lines[@]}")
		jit32 \$W/refusals32 jit_aborts seccomp
		noexec unshare -m sh -c '$noexec; exec \$W/refusals library /mnt/libcodec.so'
		noexec_later unshare -m sh -c '$noexec; exec \$W/refusals file_made_code /mnt/libcodec.so'
	EOF
}

# needs NAME FEATURE
needs() {
	[ "$(cat "$BATS_FILE_TMPDIR/$1.status")" -ne 77 ] || skip "this kernel has no $2"
}

in_default_mode() {
	[ -n "${GUEST:-}" ] || [ "$(cat /proc/sys/vm/overcommit_memory)" -eq 0 ] || skip "vm.overcommit_memory is not 0"
}

# jit_is_refused WAY POLICY
jit_is_refused() {
	recorded "jit_aborts_$1" 134
	expect "death.cause == \"abort\" and (behind_death | .cause == \"policy\" and .evidence.policy == \"$2\"
		and .confidence == \"certain\" and .evidence.call == \"mmap\" and through(\"allocate_code\"))"
	recorded "jit_jumps_$1" 139
	expect "death.cause == \"protection\" and (behind_death | .evidence.policy == \"$2\" and through(\"finish_code\"))"
	recorded "jit_copes_$1" 1
	expect "alarms == [] and failure(\"policy\").evidence.policy == \"$2\""
}

@test "a thread that RLIMIT_NPROC refuses is no lack of memory" {
	recorded threads_of_user 1
	expect 'death.cause == "gave_up" and (death.summary | contains("not out of memory"))
		and (behind_death | .cause == "rlimit_nproc" and .severity == "warning" and .confidence == "certain"
			and through("start_worker")
			and (.evidence | .call == "fork" and .errno == "EAGAIN" and .used_tasks == 8 and .limit_tasks == 8))'
	recorded exec_of_user 1
	expect 'behind_death | .cause == "rlimit_nproc" and .evidence.call == "execve" and .evidence.used_tasks == 4'
}

@test "every spelling of fork is seen, in both ABIs" {
	for name in every_fork every_fork32; do
		recorded $name 0
		expect '(findings | one) as $fork | $fork.cause == "rlimit_nproc" and total($fork.id) == 4'
	done
}

@test "a fork that succeeds on the next try is not blamed for the exit" {
	recorded fork_again 1
	expect 'no_death and failure("rlimit_nproc")'
}

@test "a fork into a pid namespace whose init has died is no lack of memory" {
	recorded dead_init 1
	expect 'behind_death | .cause == "pids_limit" and .evidence.errno == "ENOMEM" and (.advice | contains("--fork"))'
}

@test "a fork that would copy a mapping larger than RAM names its maker" {
	in_default_mode
	[ "$(cat "$BATS_FILE_TMPDIR/fork_merged.status")" -ne 77 ] || skip "this kernel lets such a fork succeed"
	recorded fork_merged 1
	expect 'behind_death | .cause == "overcommit" and .confidence == "certain" and .evidence.call == "fork"
		and through("spawn_helper") and held_by("reserve_heap") and .evidence.requested_bytes > .evidence.limit_bytes'
}

@test "the SIGSEGV of an exec that does not fit is put down to the limit" {
	for name in exec_as:rlimit_as exec_as32:rlimit_as exec_data:rlimit_data; do
		recorded "${name%:*}" 139
		expect "behind_death | .cause == \"${name#*:}\" and .confidence == \"certain\" and .sites == null
			and (.evidence | .call == \"execve\" and .limit_bytes == 268435456 and (.file | contains(\"/solver-\"))
				and (.requested_bytes / 1048576 | floor) == 300)"
	done
	in_default_mode
	recorded exec_overcommit 139
	expect 'behind_death.cause == "overcommit" and (death.summary | contains("static data"))'
}

@test "the exec of a file that is cut short is not put down to a limit" {
	[ "$(cat "$BATS_FILE_TMPDIR/exec_truncated.status")" -ne 135 ] || skip "this kernel lets such an exec succeed"
	recorded exec_truncated 139
	expect 'behind_death | .cause == "unknown" and .evidence.call == "execve" and (.advice | contains("whole"))'
}

@test "shmget meets overcommit, and a fallback from huge pages is no alarm" {
	recorded segment_huge_pages 1
	expect 'alarms == [] and failure("hugetlb").evidence.call == "shmget"'
	in_default_mode
	recorded segment_overcommit 1
	expect 'behind_death | .cause == "overcommit" and .evidence.call == "shmget" and through("create_segment")'
}

@test "MemoryDenyWriteExecute by prctl is joined to the crash, and is no alarm for a program that copes" {
	needs jit_aborts_prctl PR_SET_MDWE
	jit_is_refused prctl deny_write_execute
}

@test "MemoryDenyWriteExecute by seccomp is too, and so is a filter that is older than clone3" {
	jit_is_refused seccomp seccomp
	recorded jit32 134
	expect 'behind_death.evidence.policy == "seccomp"'
	recorded thread_filtered 1
	expect 'behind_death | .evidence.policy == "seccomp" and .evidence.call == "fork" and through("start_worker")'
}

@test "a caller's own mistake is not put down to a policy" {
	recorded mistake_under_filter 0
	expect 'findings == []'
}

@test "a library on a noexec mount is named" {
	recorded noexec 1
	expect 'behind_death | through("load_codec") and .confidence == "certain"
		and (.evidence | .policy == "noexec_mount" and .file == "/mnt/libcodec.so")'
	recorded noexec_later 0
	expect 'findings | one | .severity == "notice" and (.evidence | .policy == "noexec_mount" and .call == "mprotect")'
}

@test "a seal refuses each call that would change the mapping" {
	needs sealed_write mseal
	recorded sealed_write 139
	expect 'death.cause == "protection" and (behind_death | .evidence.policy == "sealed" and through("unlock_table"))'
	recorded sealed_calls 0
	expect 'findings | map(select(.evidence.policy == "sealed").evidence.call) == ["munmap", "madvise", "mremap", "mmap"]'
}
