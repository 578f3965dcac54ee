#!/usr/bin/env bats
# The static binary, confined as packaging/daemonset.yaml says: its arguments, mounts and capabilities.
load ../e2e/helpers

ID=5f1c0d3e9a7b4c2d8e6f5f1c0d3e9a7b4c2d8e6f5f1c0d3e9a7b4c2d8e6f1234

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	OUT=$PWD GUEST_S=400 "$E2E/../lab/guest" "${KERNEL:-6.12}" \
		"cd /out && E2E=$E2E BUILD=$BUILD ID=$ID bash $BATS_TEST_DIRNAME/daemonset.bash"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "a crash in another container has its names and its stacks" {
	expect "findings(\"crash\") | one | .cause == \"map_failed_used\" and held_by(\"leak\") and through(\"unchecked\")
		and (.process | .container_id == \"$ID\" and .ns_pid < 10 and .exe == \"/app/portable\"
			and .container_name == \"api\" and .pod_name == \"web-1\" and .pod_namespace == \"shop\")"
}

@test "a container near its limit is warned of, and its death counted" {
	expect 'findings("near_limit"; "cgroup_memory") | one | held_by("fill_pool")'
	says 'memtrace_deaths_total{kind="oom_kill",cause="cgroup",workload="shop/web-1/api"} 1' memtrace.prom
}
