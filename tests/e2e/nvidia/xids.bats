#!/usr/bin/env bats
# Xids through the real driver's own functions: how they are seen, whose they are, and how they fold.
load ../helpers
load driver

setup_file() {
	load_driver
}

# A target takes a GPU fault and aborts, another has a range from before the trace, and a third runs under
# a profiler that is not traced. A bystander takes a fault too.
gpu_story() {
	cat <<-'EOF'
		mkdir old profiled
		sh -c 'while [ ! -e go ]; do sleep 0.1; done; kill -ABRT $$' &
		echo $! >pid
		(cd old && exec "$W/gpu" older_range) &
		echo $! >old.pid
		(cd profiled && exec "$W/gpu" profiler wait) &
		echo $! >profiler.pid
		until_true test -e old/waiting -a -e profiled/waiting
		watch -p "$(cat pid old.pid && pgrep -P "$(cat profiler.pid)" -x program)" --textfile out.prom
		xid 31 "pid=$$, name=bystander, " "$null_write"
		xid 31 "pid=$(cat pid), name=render, " "$null_write"
		touch go old/go profiled/go
		until_true grep -q '"type":"finding".*"kind":"crash".*"comm":"program"' out.json
		wait $tracer
	EOF
}

check_gpu_story() {
	local of='def of($pid): map(select(.process.pid == $pid));'
	expect "$of (findings(\"gpu_fault\") | of($(cat pid)) | one) as \$fault | total(\$fault.id) == 1
		and (findings(\"crash\") | of($(cat pid)) | one | [.caused_by, .confidence]) == [\$fault.id, \"likely\"]"
	expect "$of findings(\"gpu_fault\") | of($(cat old.pid)) | map(.cause) == [\"unknown\", \"use_after_unmap\"]
		and (.[0].missing | contains(\"older than the trace\")) and (.[1].evidence | .mapped == null and .freed)"
	expect "$of (findings(\"gpu_fault\") | of($(cat profiler.pid)) | one.id) as \$id
		| any(findings(\"crash\")[]; .process.comm == \"program\" and .caused_by == \$id)"
	expect 'all(findings[]; .process.thread != "bystander")'
	grep -E '^memtrace_xid_errors_total\{pci="[0-9a-f:]+",xid="31"\} 4$' out.prom
}

@test "-p shows its targets' faults, and another's only if a target dies of it" {
	gpu_story | with_xids
	expect 'first.probes | index("nv_report_error")'
	check_gpu_story
}

@test "without kprobes the log alone serves" {
	(echo 'export MEMTRACE_NO_KPROBES=1' && gpu_story) | with_xids
	expect 'any(first.degraded[]; .probe == "nv_report_error")'
	check_gpu_story
}

@test "--all at light detail: containers, follow-ons, a suspect card, forgeries and amdgpu" {
	with_xids <<-'EOF'
		mkdir -p gpus/0000:00:01.3
		printf 'Model: \t\t Lab\nGPU UUID: \t GPU-11111111-2222-3333-4444-555555555555\nBus Location: \t 0000:00:01.3\nDevice Minor: \t 0\n' \
			>gpus/0000:00:01.3/information
		mount --bind "$PWD" /proc/driver/nvidia
		watch --all --detail light
		umount -l /proc/driver/nvidia

		# It has exited, in a pid namespace of its own, by the time that its Xid is logged.
		unshare --pid --fork sh -c 'read -r host _ </proc/self/stat; echo $host >host.pid; exec "$W/gpu" free_and_exit' >address
		xid 31 "pid=$(cat host.pid), name=worker, " "$(mmu_fault "$(cat address)")"
		"$W/gpu" after_managed_free

		xid 13 "$unknown" 'Graphics SM Warp Exception on (GPC 0, TPC 1, SM 0): Out Of Range Address'
		xid 13 "$unknown" 'Graphics Exception: ESR 0x504730=0xc00000e 0x504734=0x0'
		xid 13 'pid=90001, name=trainer, ' 'Graphics Exception: ChID 0008, Class 0000c6c0, Offset 00000000'
		xid 43 'pid=90001, name=trainer, ' 'Ch 00000008'
		xid '5*45' 'pid=90001, name=trainer, ' 'Ch 00000009'
		xid 31 'pid=90002, name=ffmpeg, ' "$null_write"
		xid 31 'pid=90003, name=blender, ' "$null_write"
		# It has no GPU open, and only happens to be named.
		ends_with 1 sh -c 'echo $$ >caller.pid; echo "94|pid=$$, name=sh, |Contained: SM (0x1)" >/proc/raise_xid; exit 1'
		xid 999 "pid=$$, name=app, " 'something new'

		forged='NVRM: Xid (PCI:0000:66:00): 79, GPU has fallen off the bus.'
		echo "<4>$forged" >/dev/kmsg
		cp "$W/endings" "/tmp/$forged"
		ends_with 139 "/tmp/$forged" null
		dmesg | grep -qF " in $forged"

		for line in '[gfxhub] page fault (src_id:0 ring:24 vmid:3 pasid:32769)' " in process bash pid $$ thread cs0 pid $$" \
			'  in page starting at address 0x0000000000001000 from client 10' 'GCVM_L2_PROTECTION_FAULT_STATUS:0x00341051'; do
			echo "amdgpu 0000:03:00.0: amdgpu: $line" >/proc/kernel_says
		done
		echo $$ >shell.pid
		stop_watching
	EOF
	expect "findings(\"gpu_fault\")[0] | .cause == \"use_after_unmap\" and .process.host_pid == $(cat host.pid) and .process.ns_pid == 1
		and (.evidence | (.freed | through(\"drop_tensor\")) and .uuid == \"GPU-11111111-2222-3333-4444-555555555555\")"
	expect 'findings("gpu_fault")[1] | .cause == "use_after_unmap" and (.evidence.freed | through("drop_managed"))'
	expect '(findings("gpu_error"; "application") | one) as $first | $first.process.pid == 90001 and $first.count == 3
		and ($first.summary | contains("Out Of Range Address")) and ([findings("gpu_error"; "follow_on")[] as $next
			| [$next.evidence.xid, $next.severity, $next.caused_by == $first.id, total($next.id)]]
			== [[43, "notice", true, 1], [45, "notice", true, 5]])'
	expect '[findings[] | select(.evidence.card_suspect) | .process.comm] == ["blender"]'
	expect 'findings("gpu_error"; "unknown") | one | .evidence.xid == 999'
	expect "findings | map(select(.process.pid == $(cat caller.pid))) | one | .evidence | .xid == 94 and .bystander"
	expect 'all(findings[]; .evidence.pci != "0000:66:00")'
	expect "findings | map(select(.evidence.vendor == \"amd\")) | one | .kind == \"gpu_fault\" and .cause == \"null_pointer\"
		and .process.pid == $(cat shell.pid) and .process.exe and .evidence.access_type == \"WRITE\""
}

@test "a storm of 100,000 Xids is counted exactly, though the log overruns" {
	with_xids <<-'EOF'
		watch --all --textfile out.prom
		xid 31 - "$(mmu_fault 0x7f29_5b8c9000)"
		kill -STOP $tracer
		xid '5000*31' 'pid=90010, name=stormy, ' "$null_write"
		kill -CONT $tracer
		for _ in {1..19}; do
			xid '5000*31' 'pid=90010, name=stormy, ' "$null_write"
			until_true grep -q '^State:.*sleeping' /proc/$tracer/status
		done
		stop_watching
	EOF
	expect 'findings[0] | .process == null and .evidence.address == "0x7f295b8c9000"'
	expect '(findings | length <= 3) and ([findings[].id as $id | total($id)] | add == 100001) and last.lost > 1000'
	grep -E '^memtrace_xid_errors_total\{pci="[0-9a-f:]+",xid="31"\} 100001$' out.prom
}

@test "the driver can be unloaded under memtrace, and is followed when it is loaded again" {
	with_xids <<-'EOF'
		attached() { grep -qF "memtrace_probe_attached{probe=\"$1\"} 1" out.prom; }
		sleep 600 &
		watch -p $! --textfile out.prom --interval 200ms
		rmmod nvidia_uvm nvidia
		until_true eval '! attached nv_report_error'
		"$E2E/../lab/nvidia/load" "$NVIDIA_DRIVER"
		until_true attached uvm_api_free
		xid 79 - 'GPU has fallen off the bus.'
		xid '2*79' "$unknown" 'GPU has fallen off the bus.'
		echo 'NVRM: GPU 0000:00:01.3: GPU has fallen off the bus.' >/proc/kernel_says
		xid 154 '' 'GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)'
		stop_watching
	EOF
	expect '(alarms | one) as $error | $error.cause == "hardware" and $error.process == null and total($error.id) == 3
		and (findings("gpu_error"; "follow_on") | one | .caused_by == $error.id and (.advice | contains("Node Reboot")))'
}
