#!/usr/bin/env bats
# Keepers under --all, where a process is watched only once it grows toward a limit.
load ../helpers

@test "a container's leak has its keeper in the warning and in the report of the kill" {
	there <<-'EOF'
		mkdir /sys/fs/cgroup/api && echo 80M >/sys/fs/cgroup/api/memory.max
		watch --all
		ends_with 137 in_cgroup api "$W/keeps" small 200
		stop_watching
		rmdir /sys/fs/cgroup/api
	EOF
	expect 'alarms | map(.kind) == ["near_limit", "oom_kill"] and all(.[];
		(.keepers[0] | .basis == "last_write" and through("remember")) and .keepers[0].bytes >= 0.7 * .keepers_total.bytes
		and (.summary | test("remember \\(keeps.c:[0-9]+\\) kept")) and (.advice | startswith("Bound what remember stores")))'
	expect 'death.growth | .end_bytes > 75e6 and .start_bytes < 50e6'
}
