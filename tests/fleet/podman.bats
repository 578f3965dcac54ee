#!/usr/bin/env bats
# memtrace's own image beside a Python container, both under Debian's Podman.
load ../e2e/helpers
load images

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	prepare_images
	in_runtime_guest <<-'EOF'
		podman run -d --name monitor --network none --privileged --pid host --cgroupns host \
			-v /var/lib/containers:/var/lib/containers:ro memtrace --all --store /store
		logged() { podman logs monitor 2>&1 | tee log | grep -q "$1"; }
		await logged tracing
		podman run --name api --network none --memory 64m api || [ $? -eq 137 ]
		await logged 'OOM killer at'
		podman exec monitor /memtrace show --json --store /store --workload api >out.json
	EOF
	keep_json
}

@test "Podman: a Python container's OOM kill has its name, its limit and its line" {
	cd "$BATS_FILE_TMPDIR"
	expect "death | .process.container_name == \"api\" and (.process.container_id | length == 64) and $NAMES_LIMIT_AND_LINE"
	says 'remember (service.py:8) kept' log
}
