#!/usr/bin/env bats
# memtrace explain, on refusals, OOM daemons and the rarer deaths. The lines are composed from their sources' formats.
# bats file_tags=any_kernel
load helpers

LOGS=$E2E/../fixtures/logs

# reads FILTER <LOG: FILTER is over the findings.
reads() {
	explain_json >out.json
	expect "findings | $1"
}

SYSLOG='Mar  3 10:00:00 h1'
SENDING='sending SIGTERM to process 20 uid 1000 "web content": badness 900, VmRSS 100 MiB'
PRESSURE='/a.slice/b.service due to memory pressure for /a.slice being 71.00% > 60.00% for > 20s with reclaim activity'
UNIT='b.service: systemd-oomd killed 3 process(es) in this unit.'
SEGFAULT='segfault at 0 ip 0000000000401100 sp 00007ffc00001000 error 6 in a[401000+1000]'

@test "a guest's log: refusals, and the deaths that followed" {
	reads 'map([.cause, .process.comm // .process.thread, .caused_by != null]) == [["pids_limit", null, false],
		["overcommit", "importer", false], ["null_pointer", "importer", true], ["rlimit_data", "loader", false],
		["null_pointer", "loader", true], ["abort", "checker", false], ["vsyscall", "old_glibc", false], ["cgroup", null, false]]' <"$LOGS/refusals.log"
	expect 'findings[0] | .process.cgroup == "/build.service" and .evidence == {limit_cgroup: "/build.service"}'
	expect 'findings[1] | .count > 1 and .severity == "notice" and (.evidence.requested_bytes / 1073741824 | round) == 100'
	expect 'findings[3].evidence == {limit_bytes: 16000000} and findings[7].evidence.nobody_killable'
}

@test "reports with nobody to kill fold, though the rate limit cuts most of them" {
	local report
	report=$(sed -n '/invoked oom-killer/,$s/^[^]]*] //p' "$LOGS/refusals.log")
	printf '%s\n' "$report" "$report" "${report##*$'\n'}" "${report//cache.service/other.service}" |
		reads 'map([.evidence.limit_cgroup, .count]) == [["/cache.service", 3], ["/other.service", 1]]'
}

@test "the kernel's own allocations, failed RAM, GPUs and arm64" {
	reads 'map([.cause, .process.pid, .count]) == [["kernel_memory", 701, 1], ["kernel_memory", null, 2], ["kernel_memory", 702, 1],
		["hardware_error", 703, 1], ["gpu_memory", null, 1], ["null_pointer", 704, 1], ["stack_overflow", 705, 1], ["null_pointer", 706, 1]]' <"$LOGS/machine_errors.log"
	expect '[findings[0:3][] | [.severity, .evidence]] == [["warning", {order: 5, asked_by: "wg_newlink [wireguard]"}], ["notice", {order: 0}], ["warning", {requested_bytes: 8388608}]]'
	expect 'findings[3].evidence.address == "0x7f10a0003000" and (findings[4].summary | contains("system memory"))'
	expect 'findings[5].evidence | [.vendor, .pci, .address, .engine, .access_type] == ["intel", "0000:03:00.0", "0x1000", "ccs", "READ"]'
	expect 'findings[7] | .process.comm == "decoder" and .evidence.access == "execute"'
}

@test "older wordings of the kernel's refusals" {
	reads 'map([.process.comm, .evidence.order // .evidence.requested_bytes // .evidence.limit_bytes, .severity]) == [["a", 1, "warning"],
		["b", 8192, "warning"], ["c", 4096, "warning"], ["d", 99999999999, "notice"], ["e, f", null, "notice"], ["g", null, "notice"],
		["h (1)", 4096, "notice"]]' <<-'EOF'
		a: page allocation failure. order:1, mode:0x20
		vmap allocation for size 12288 failed: use vmalloc=<size> to increase size.
		vmalloc: allocation failure: 8192 bytes
		b: page allocation failure: order:0, mode:0xd2
		c: vmalloc: allocation failure, allocated 0 of 4096 bytes, mode:0x14000c0(GFP_KERNEL)
		d: vmalloc size 99999999999 allocation failure: exceeds total pages, mode:0xcc0(GFP_KERNEL)
		__vm_enough_memory: pid: 10, comm: e, f, no enough memory for the allocation
		__vm_enough_memory: pid: 11, comm: g, not enough memory for the allocation
		mmap: h (1) (12): VmData 8192 exceed data ulimit 4096. Will be forbidden soon.
	EOF
	expect 'all(findings[]; .host == null)'
}

@test "NVIDIA's lines say which memory only where the source does" {
	local failed='NVRM: nvAssertOkFailedNoLog: Assertion failed: Out of memory [NV_ERR_NO_MEMORY] (0x00000051) returned from'
	reads 'map(.summary | ltrimstr("NVIDIA'"'"'s driver ran out of ")) == ["memory.", "GPU memory.", "addresses to map memory at."]' <<-EOF
		[10.0] $failed alloc(isSystemMemory ? NV01_MEMORY_SYSTEM : NV01_MEMORY_LOCAL_USER) @ nv_gpu_ops.c:1
		[20.0] $failed status @ video_mem.c:1
		[30.0] $failed status @ mapping_reuse.c:1
	EOF
}

@test "a fatal signal joins the fault of its own thread, and no other" {
	reads 'map([.process.tid, .cause, .evidence.ip]) == [[10, "null_pointer", "0x401100"], [11, "null_pointer", "0x401100"],
		[12, "unknown", "0x7f0000001000"], [13, "null_pointer", "0x401100"]]' <<-EOF
		[1.0] a[10]: $SEGFAULT
		[1.0] a[11]: $SEGFAULT
		[1.0] potentially unexpected fatal signal 11.
		[1.0] CPU: 0 PID: 10 Comm: a Not tainted 5.10.0 #1
		[1.0] RIP: 0033:0x401100
		[1.0] a: a: potentially unexpected fatal signal 11.
		[1.0] CPU: 1 PID: 12 Comm: a Not tainted 5.10.0 #1
		[1.0] RIP: 0033:[<00007f0000001000>]  [<00007f0000001000>] 0x7f0000001000
		[9.0] a[13]: $SEGFAULT
		[9.0] potentially unexpected fatal signal 11.
	EOF
	reads 'one | .process == null and .cause == "abort" and (.summary | startswith("A process"))' <<<'potentially unexpected fatal signal 6.'
	reads 'one | .process.comm == "worker" and .host == null' <<<'worker: potentially unexpected fatal signal 7.'
}

@test "failed RAM is a crash only where a process was hit" {
	reads 'map([.process.comm, .evidence.signal]) == [["a:b", "SIGBUS"], ["c", "SIGKILL"], ["d", "SIGBUS"], [null, "SIGBUS"]]' <<-'EOF'
		[10.0] Memory failure: 0x1000: recovery action for clean LRU page: Recovered
		[20.0] MCE 0x1001: Killing a:b:10 due to hardware memory corruption
		[30.0] Memory failure: 0x1002: forcibly killing c:11 because of failure to unmap corrupted page
		[40.0] 0x1003: Sending SIGBUS to d:12 due to hardware memory corruption
		[40.0] mce: Memory error not recovered
		[50.0] mce: Memory error not recovered
	EOF
}

@test "amdgpu: a short address, and both layouts of a status that is called LO32" {
	local gpu='amdgpu 0000:03:00.0: amdgpu:'
	# fault SECOND VMID STATUS
	fault() {
		printf "[$1.0] $gpu %s\n" "[mmhub] page fault (src_id:0 ring:0 vmid:$2 pasid:1, for process a pid $1 thread a pid $1)" \
			'  in page starting at address 0x800100000 from client 18' "MMVM_L2_PROTECTION_FAULT_STATUS_LO32:0x$3"
	}
	{
		fault 10 3 00340040 && fault 20 3 00D00080 && fault 30 3 00C00020
		fault 40 0 00000040 && printf "[40.0] $gpu \t %s\n" 'PERMISSION_FAULTS: 0x2' 'RW: 0x0'
	} | reads 'map(.evidence | [.fault_type, .access_type]) == [["NOT_ALLOWED", "WRITE"], ["NOT_ALLOWED", "WRITE"], ["NOT_VALID", "READ"],
		["NOT_ALLOWED", "READ"]] and all(.[]; .evidence.address == "0x800100000")'
	reads 'one | .evidence.address == null' <<-EOF
		$gpu [gfxhub] page fault (src_id:0 ring:0 vmid:3 pasid:1)
		$gpu   in page starting at address 0x00008001
	EOF
}

@test "Intel: i915's faults, a storm of xe's, and lines that are none" {
	reads 'map([.evidence.pci, .evidence.address, .count, .process.pid]) == [["0000:00:02.0", "0x100002000", 1, null],
		["0000:29:00.0", "0xff0000000000", 1, 10], ["0000:03:00.0", "0x800400213000", 2, null], ["0000:04:00.0", null, 1, null]]' <<-'EOF'
		[1.0] i915 0000:00:02.0: [drm] Finished loading DMC firmware
		[1.0] xe 0000:03:00.0: [drm] Timedout job: seqno=1, guc_id=2, flags=0x0 in a [9]
		[10.0] i915 0000:00:02.0: [drm:intel_gt_check_and_clear_faults [i915]] Unexpected fault
		       Addr: 0x00000001_00002000
		       Address space: PPGTT
		[20.0] i915 0000:29:00.0: page fault @ 0x0000ff0000000000, ccs0 in a [10]
		[30.0] xe 0000:03:00.0: [drm] GT0: #012#011ASID: 1#012#011Faulted Address: 0x0000800400213000#012#011FaultType: 0
		[30.0] xe 0000:03:00.0: [drm] GT0: #012#011ASID: 1#012#011Faulted Address: 0x0000800400214000#012#011FaultType: 0
		[40.0] xe 0000:04:00.0: [drm] Engine memory cat error: guc_id=2
	EOF
}

@test "real earlyoom and nohang, and systemd-oomd" {
	reads 'map([.evidence.sender.comm, .process.comm // .process.unit, .evidence.signal, .evidence.resident_bytes > 1e8]) == [
		["earlyoom", "hoarder", "SIGTERM", true], ["nohang", "hoarder", "SIGTERM", true],
		["systemd-oomd", "indexer.service", "SIGKILL", false], ["systemd-oomd", "session-3.scope", "SIGKILL", false]]' <"$LOGS/daemons.log"
	sed -E 's/^[^:]*: //' "$LOGS/daemons.log" | explain_json >bare.json
	diff <(essence out.json | jq 'del(.evidence.sender.pid, .evidence.sender.host_pid)') <(essence bare.json | jq .)
}

@test "a daemon's line in each form of prefix" {
	local prefix
	for prefix in "$SYSLOG earlyoom[7]:" "$SYSLOG daemon.warn earlyoom[7]:" '2024-02-28T10:00:00+0100 h1 earlyoom[7]:' \
		'[  12.000000] h1 earlyoom[7]:' '1709078400.000000 h1 earlyoom[7]:' '<30>1 2024-02-28T10:00:00Z h1 earlyoom 7 - -' \
		"/var/log/syslog:12:$SYSLOG earlyoom[7]:" "> $SYSLOG earlyoom[7]:" 'Wed 2024-02-28 10:00:00 CET h1 earlyoom[7]:' 'h1: earlyoom[7]:'; do
		reads 'one | .host == "h1" and .process.comm == "web content" and .evidence.sender.pid == 7' <<<"$prefix $SENDING"
	done
	jq -n --arg text "$SENDING" '{_TRANSPORT: "stdout", _PID: "7", _COMM: "earlyoom", MESSAGE: $text, SYSLOG_IDENTIFIER: "earlyoom"}' >pretty
	reads 'one | .evidence.sender.pid == 7' <pretty
	jq -c . pretty | reads 'one | .evidence.sender.pid == 7'
}

@test "earlyoom's older wordings, its second signal, a dry run and a kill that failed" {
	printf "$SYSLOG earlyoom[7]: %s\n" 'Killing process 10 a b' 'Killing process: c, pid: 11, badness: 5, VmRSS: 1 MiB' \
		"Killing process 'd' with signal 15, pid: 12, badness: 5, VmRSS: 2 MiB" 'killing process 13 "e" with signal 9: badness 5, VmRSS 3 MiB' \
		'sending SIGTERM to process 14 "f": badness 5, VmRSS 4 MiB' 'escalating to SIGKILL after 2.4 seconds' \
		'sending SIGKILL to process 15 uid 0 "g": oom_score 5, oom_score_adj 0, VmRSS 5 MiB, cmdline "g "h": badness 1, VmRSS 9 MiB"' \
		"$SENDING" 'kill failed: Timer expired' "$SENDING" "${SENDING/20/21}" 'dryrun, not actually sending any signal' \
		"${SENDING/20/22}" 'kill failed: Operation not permitted' |
		reads 'map([.process.pid, .process.comm, .evidence.signal, (.evidence.resident_bytes // 0) / 1048576]) == [[10, "a b", "SIGKILL", 0],
			[11, "c", "SIGKILL", 1], [12, "d", "SIGTERM", 2], [13, "e", "SIGKILL", 3], [14, "f", "SIGTERM", 4], [15, "g", "SIGKILL", 5],
			[20, "web content", "SIGTERM", 100], [22, "web content", "SIGTERM", 100]]'
	expect '(findings[4].summary | contains("and then SIGKILL")) and [findings[-2:][].severity] == ["critical", "notice"]'
}

@test "systemd-oomd's kill is told once, whichever line comes first" {
	local killed="$SYSLOG systemd-oomd[7]: Killed $PRESSURE" unit="$SYSLOG systemd[1]: $UNIT"
	local whole='one | .process.cgroup == "/a.slice/b.service" and .evidence.sender.pid == 7'
	printf '%s\n' "$killed" "$unit" | reads "$whole"
	printf '%s\n' "$unit" "$killed" | reads "$whole"
	fold -s -w 76 <<<"$killed" | reads "$whole"
	printf '%s\n' "$killed" "${unit/b.service/c.service}" "${unit/10:00:00/10:05:00}" |
		reads 'map([.process.unit, .evidence.sender.pid]) == [["b.service", 7], ["c.service", null], ["b.service", null]]'
	reads 'one | .summary | contains("swap")' <<<'Killed /a.slice due to swap used (95) / total (100) being more than 90.00%'
}

@test "a quotation or a look-alike is no event" {
	reads 'length == 0' <<-EOF
		$SYSLOG logger[5]: $SENDING
		$SYSLOG logger[5]: earlyoom[7]: $SENDING
		$SYSLOG earlyoom-notify[5]: $SENDING
		$SYSLOG nohang[5]: Killed $PRESSURE
		$SYSLOG systemd[1]: Killed $PRESSURE
		$SYSLOG systemd[1]: b.service: Killing process 10 (a) with signal SIGKILL.
		$SYSLOG sudo[5]: root : COMMAND=/usr/bin/grep $UNIT
		$SYSLOG earlyoom[7]: sending SIGTERM when mem <= 10.00% and swap <= 10.00%,
		$SYSLOG earlyoom[7]: a[10]: $SEGFAULT
		$SYSLOG earlyoom[7]: process 20 cmdline "echo Out of memory: Killed process 10 (a) total-vm:1kB"
		$SYSLOG agent[5]: cgroup: fork rejected by pids controller in /a
		[1.000000] h1 agent[5]: $SENDING
		[1.000000] audit: type=1400 name="cgroup: fork rejected by pids controller in /a"
		{"MESSAGE": "${SENDING//\"/\\\"}", "_TRANSPORT": "syslog", "SYSLOG_IDENTIFIER": "earlyoom", "_COMM": "logger"}
		Then I saw that $SENDING
		I think that systemd-oomd killed 3 process(es) in this unit.
		Killed /usr/bin/a due to a timeout
		Killing process 10 a
		Sending SIGTERM to the victim
		What does NV_ERR_NO_MEMORY mean, or "potentially unexpected fatal signal 11."?
		It says: page allocation failure, and then stops.
	EOF
}
