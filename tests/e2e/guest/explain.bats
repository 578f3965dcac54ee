#!/usr/bin/env bats
# The same deaths, traced live and then explained from this kernel's own log.
load ../helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<-'EOF'
		pod=kubepods/pod0b5e1a7c-1111-2222-3333-444455556666
		container=$pod/$(printf 'c0ffee%058d' 1)
		mkdir -p /sys/fs/cgroup/$container
		echo +memory | tee /sys/fs/cgroup/{kubepods,$pod}/cgroup.subtree_control >/dev/null
		echo 48M >/sys/fs/cgroup/$pod/memory.max
		"$W/pressure" touch 1
		watch --all
		dmesg --clear
		ends_with 139 "$W/endings" null
		ends_with 139 "$W/endings32" null
		ends_with 139 "$W/faults" main_overflow
		ends_with 139 "$W/faults" jump_into_data
		ends_with 137 in_cgroup $container "$W/pressure" touch 99
		stop_watching
		for form in '' -T -x -H -r '--color=always' '--time-format iso' -t; do
			dmesg $form | cat >"dmesg$form.log"
		done
		"$M" explain --json -o boot.json
		sysctl -qw kernel.dmesg_restrict=1
		setpriv --reuid 65534 --clear-groups --regid 65534 "$M" explain 2>refused || echo $? >>refused
	EOF
	explain_json dmesg.log >explained.json
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# agree FILTER: gives the same for the live findings as for the explained ones.
agree() {
	local filter="include \"checks\"; findings | $1"
	jq -s -L "$E2E" "$filter" out.json >live
	jq -s -L "$E2E" "$filter" explained.json >explained
	diff live explained
}

@test "explain and live tracing agree on each crash" {
	expect '[findings[].cause] == ["null_pointer", "null_pointer", "stack_overflow", "protection", "cgroup"]' explained.json
	agree 'map(select(.kind == "crash") | [.cause, .process.tid, .process.thread,
		(.evidence | .signal, .address, .access, .ip, .error_code, (.module // "" | split("/") | last))])'
	if [ "$GUEST" = 6.12 ]; then
		agree 'map(select(.kind == "crash") | .stack[0].offset)'
	else
		# The jump lands in no file.
		expect 'findings("crash") | all(.[]; .stack[0].offset == null)
			and map(.evidence.mapping_offset != null) == [true, true, true, false]' explained.json
	fi
}

@test "and on an OOM kill in a pod" {
	agree 'map(select(.kind == "oom_kill") | [.cause, (.process | .pid, .comm, .cgroup, .container_id, .pod_uid),
		(.evidence | .limit_bytes, .limit_cgroup, .cgroup_usage, .trigger.pid, (.anon_rss_bytes / 4e6 | round))])'
	expect 'findings("oom_kill") | one | (.process | .pod_uid and .container_id) and .evidence.tasks[0].pid == .process.pid' explained.json
}

@test "every form that dmesg prints gives the same findings" {
	local log
	for log in dmesg-*.log; do
		diff <(essence explained.json) <(explain_json "$log" | essence)
	done
}

@test "with no file it reads this boot's log, or says why it may not" {
	diff <(essence explained.json) <(essence boot.json | tail -n 5)
	says 'kernel.dmesg_restrict' refused
	[ "$(tail -n 1 refused)" -eq 1 ]
}
