#!/usr/bin/env bats
# Runtimes under --all and in cgroups.
load ../../helpers

@test "--all hears of a corrupt heap and a failed allocation, and not of an assertion or an exception" {
	there <<-'EOF'
		watch --all --detail light
		for name in assertion uncaught own_message double_free in_pieces; do ends_with 134 "$W/last_words" $name; done
		stop_watching
	EOF
	expect 'alarms | map(.evidence.reason) == ["double_free", "allocation_failed"]'
}

@test "an OOM kill in a container has the Python line that keeps the memory, and says when -Xmx cannot fit" {
	there <<-EOF
		mkdir /sys/fs/cgroup/job && echo 96M >/sys/fs/cgroup/job/memory.max
		python3 -c pass && java -Xint -Xmx64m -cp \$W Limits exception 2>/dev/null || true
		watch --cgroup /job --detail full
		ends_with 137 in_cgroup job unshare -m python3 \$W/failures.py grow
		ends_with 137 in_cgroup job java -Xint -XX:+UseSerialGC -Xmx512m -cp \$W Limits heap
		stop_watching
		rmdir /sys/fs/cgroup/job
	EOF
	expect 'findings("oom_kill") | map(select(.process.comm == "python3")) | one
		| (.advice | test("^Bound what grow \\(failures.py:[0-9]+\\)")) and held_by("grow") and .evidence.setting == null'
	expect 'findings("oom_kill") | map(select(.process.comm == "java")) | one
		| (.summary | endswith("limit of 96 MiB, which its -Xmx of 512 MiB exceeds."))
		and .evidence.heap_limit_bytes == 512 * 1048576 and (.advice | startswith("Lower -Xmx"))'
}
