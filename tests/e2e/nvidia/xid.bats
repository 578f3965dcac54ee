#!/usr/bin/env bats
# Xids through NVIDIA's real driver. Only the firmware's text is played: see tests/lab/nvidia/no_gpu.c.
load ../helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<<'"$E2E/../lab/nvidia/load" "$NVIDIA_DRIVER"'
}

# A script in which a process takes a GPU null write and aborts, while a bystander takes another fault.
gpu_story() {
	cat <<-'EOF'
		fault='Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS GPCCLIENT_T1_8 faulted @ 0x0_00000000.'
		fault+=' Fault is of type FAULT_PDE ACCESS_TYPE_VIRT_WRITE'
		sh -c 'while [ ! -e go ]; do sleep 0.1; done; kill -ABRT $$' &
		target=$!
		echo $target >pid
		watch -p $target --textfile out.prom
		echo "31|pid=$$, name=bystander, |$fault" >/proc/raise_xid
		echo "31|pid=$target, name=render, |$fault" >/proc/raise_xid
		for _ in 1 2 3; do echo "79|pid='<unknown>', name=<unknown>, |GPU has fallen off the bus." >/proc/raise_xid; done
		touch go
		wait $tracer
	EOF
}

check_gpu_story() {
	expect "findings(\"gpu_fault\") | one | .cause == \"null_pointer\" and .process.pid == $(cat pid)
		and .process.thread == \"render\" and (.evidence | .xid == 31 and .address == \"0x0\" and .vendor == \"nvidia\"
			and .engine == \"GRAPHICS\" and .fault_type == \"FAULT_PDE\" and .access_type == \"ACCESS_TYPE_VIRT_WRITE\")"
	expect '(findings("gpu_error") | one) as $error | $error.cause == "hardware" and $error.process == null
		and total($error.id) == 3 and total(findings("gpu_fault")[0].id) == 1'
	expect '(findings("crash") | one | [.caused_by, .confidence]) == [findings("gpu_fault")[0].id, "likely"]'
	grep -E '^memtrace_xid_errors_total\{pci="[0-9a-f:]+",xid="79"\} 3$' out.prom
}

@test "the kprobe and the log line make one finding, with the owner's pid" {
	gpu_story | there
	expect 'first.probes | index("nv_report_error")'
	check_gpu_story
}

@test "without kprobes the log alone serves" {
	(echo 'export MEMTRACE_NO_KPROBES=1' && gpu_story) | there
	expect 'any(first.degraded[]; .probe == "nv_report_error")'
	check_gpu_story
}

@test "when the driver does not log, the kprobe alone serves and blames nobody" {
	there <<-'EOF'
		watch --all
		echo '31|-|Ch 00000008, intr 00000000. MMU Fault: ENGINE CE2 HUBCLIENT_CE0 faulted @ 0x7f29_5b8c9000. Fault is of type FAULT_PTE ACCESS_TYPE_VIRT_READ' >/proc/raise_xid
		echo "999|pid=$$, name=app, |something new" >/proc/raise_xid
		stop_watching
	EOF
	expect 'findings("gpu_fault") | one | .process == null and .evidence.address == "0x7f295b8c9000"'
	expect 'findings("gpu_error") | one | .cause == "unknown" and .evidence.xid == 999'
	expect '[findings[].evidence.pci] | unique | length == 1'
}
