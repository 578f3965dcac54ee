#!/usr/bin/env bats
# memtrace explain, on composed lines that are easy to misread.
# bats file_tags=any_kernel
load helpers

# reads FILTER <LOG: FILTER is over the findings.
reads() {
	explain_json >out.json
	expect "findings | $1"
}

SYSLOG='Mar  3 10:00:00 h1 kernel:'
REGISTERS='ip 0000000000401100 sp 00007ffc00001000'
NULL_READ="a[10]: segfault at 0 $REGISTERS error 4 in a[401000+1000]"
INVOKED='a invoked oom-killer: gfp_mask=0xd0, order=0, oom_score_adj=0'
SUMMARY='oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/,mems_allowed=0,oom_memcg=/a,task_memcg=/a,task=a,pid=10,uid=0'
GROUP='Tasks in /a are going to be killed due to memory.oom.group set'
OFF_THE_BUS='NVRM: Xid (PCI:0000:01:00): 79, pid=0, GPU has fallen off the bus.'
UNLIMITED=9007199254740988

# killed PID ANON_KB
killed() {
	echo "Killed process $1 (a) total-vm:9000000kB, anon-rss:$2kB, file-rss:0kB"
}

# v1_report MEMORY MEMSW KMEM RSS_KB VICTIM_KB: each counter is "usage limit", in kB.
v1_report() {
	printf '%s: usage %skB, limit %skB, failcnt 1\n' memory "${1% *}" "${1#* }" memory+swap "${2% *}" "${2#* }" kmem "${3% *}" "${3#* }"
	echo "Memory cgroup stats for /a: cache:0KB rss:$4KB inactive_file:0KB active_file:0KB unevictable:0KB"
	killed 10 "$5"
}

# machine_report ANON SLAB FREE: in pages, of 1,000,000.
machine_report() {
	printf '%s\n' Mem-Info: "active_anon:$1 inactive_anon:0" "slab_reclaimable:0 slab_unreclaimable:$2" "free:$3 free_pcp:0" \
		'1010000 pages RAM' '10000 pages reserved'
}

@test "the cgroup counter that is full is the limit, and only a large share is blamed" {
	v1_report '4096 65536' '65536 65536' "0 $UNLIMITED" 4096 4096 |
		reads 'one | (.summary | test("memory and swap limit of 64 MiB[.]?$")) and (.advice | contains("memsw"))'
	v1_report '8192 65536' "8192 $UNLIMITED" '4096 4096' 4096 4096 |
		reads 'one | .evidence.limit_bytes == 4194304 and (.summary | test("kernel memory limit of 4 MiB[.]?$"))'
	v1_report '65536 65536' '65536 65536' "48 $UNLIMITED" 40000 30000 |
		reads 'one | .summary | test("s memory limit of 64 MiB[.]?$")'
	v1_report '65536 65536' '65536 65536' "48 $UNLIMITED" 65000 3000 | reads 'one | .summary | contains("other processes")'
	v1_report '65536 65536' '65536 65536' "48 $UNLIMITED" 0 3000 | reads 'one | .evidence.cgroup_usage == null'
}

@test "with much RAM free, the whole machine did not run out" {
	local kill
	kill="Out of memory: $(killed 10 4000)"
	{ echo "$INVOKED" && machine_report 9000 12000 900000 && echo "$kill"; } |
		reads 'one | .cause == "unknown" and (.summary | test("of RAM was free[^,]*$")) and (.advice | contains("driver") | not)'
	{ echo "$INVOKED" && machine_report 9000 12000 900000 && echo "${SUMMARY/MEMCG/NONE}" && echo "$kill"; } |
		reads 'one | .cause == "global" and .confidence == "likely" and (.summary | test("whole machine|filled") | not)'
	{ echo "$INVOKED" && machine_report 9000 12000 900000 && machine_report 9000 900000 9000 && echo "$kill"; } |
		reads 'one | .cause == "global" and .confidence == "certain" and (.summary | contains("kernel memory"))'
	printf '%s\n' "${INVOKED/order/nodemask=1, order}" 'a cpuset=/ mems_allowed=0-1' "$kill" | reads 'one | .cause == "mempolicy"'
	printf '%s\n' "${INVOKED/order/nodemask=0-1, order}" 'a cpuset=/ mems_allowed=0-1' "$kill" | reads 'one | .cause == "global"'
	killed 10 4000 | reads 'one | .cause == "unknown" and (.advice | contains("whole report"))'
}

@test "the lines of two OOM events are not merged" {
	local usage='memory: usage 1024kB, limit 1024kB, failcnt 1' in_cgroup global
	in_cgroup="Memory cgroup out of memory: $(killed 10 4)" global="Out of memory: $(killed 11 4)"
	printf '%s\n' "$SUMMARY" "$global" | reads 'map([.process.pid, .cause]) == [[10, "cgroup"], [11, "global"]]'
	printf '%s\n' "$in_cgroup" "$GROUP" "$global" | reads 'map([.cause, .evidence.oom_group]) == [["cgroup", true], ["global", null]]'
	printf '%s\n' "$usage" 'Out of memory: Kill process 11 (a) score 9 or sacrifice child' | reads 'map(.cause) == ["cgroup", "global"]'
	printf '%s\n' "$usage" "${usage//1024/2048}" | reads 'map(.evidence.limit_bytes) == [1048576, 2097152]'
	printf '%s\n' "[1.0] $SUMMARY" "[60.0] ${in_cgroup/10/12}" | reads 'map(.evidence.limit_cgroup) == ["/a", null]'
}

@test "an OOM report can end with no kill" {
	printf '%s\n' "$SUMMARY" 'Memory cgroup out of memory: OOM victim 10 (a) is already exiting. Skip killing the task' |
		reads 'one | .evidence.cut_short == null and (.reading | contains("already exiting") and (contains("signal 9") | not))'
	printf '%s\n' "$INVOKED" 'Kernel panic - not syncing: Out of memory: system-wide panic_on_oom is enabled' |
		reads 'one | .cause == "global" and .evidence.panic and .evidence.cut_short == null'
	printf '%s\n' "$INVOKED" 'Out of memory and no killable processes...' 'Kernel panic - not syncing: System is deadlocked on memory' |
		reads 'one | .evidence.panic and (.summary | contains("no process"))'
	reads 'one | .evidence.cut_short and (.reading // "" | contains("signal 9") | not)' <<<"$SUMMARY"
	reads 'one | .process == null and .host == "n1"' <<<'Warning  SystemOOM  5m  kubelet, n1  System OOM encountered'
	reads 'length == 0' <<<'Then Killed process 1234 shows up, and I wonder why.'
}

@test "a crash's line, wrapped or cut at any column, never gives a wrong figure" {
	local start='[1.000000] app[10]: segfault at ' at
	local rest='7f3a5c001000 ip 00007f3a5c001000 sp 00007ffc00001000 error 15 in libx.so[7f3a5c000000+2000]'
	local sound='(.evidence | (.address // "0x7f3a5c001000") == "0x7f3a5c001000" and (.ip // "0x7f3a5c001000") == "0x7f3a5c001000"
		and (.error_code // 21) == 21 and (.module // "libx.so") == "libx.so") and (.cause | . == "protection" or . == "unknown")'
	for ((at = 1; at < ${#rest}; at++)); do
		printf '%s\n%s\n' "$start${rest:0:at}" "${rest:at}" >>wrapped
		echo "$start${rest:0:at}" >>chopped
	done
	reads "length == ${#rest} - 1 and all(.[]; $sound) and (map(select(.evidence.module and .cause == \"protection\")) | length > 75)" <wrapped
	reads "length == ${#rest} - 1 and all(.[]; $sound)" <chopped
}

@test "crashes: a null ip, addresses of the kernel's, and two on a line" {
	reads 'one | .evidence.ip == "0x0" and .evidence.module == null' <<<'a[10]: segfault at 0 ip           (null) sp 00007ffc00001000 error 14 in a[400000+1000]'
	reads 'map(.cause) == ["wild_pointer", "wild_pointer", "protection"]' <<-EOF
		a[10]: segfault at c0002000 ip 08048100 sp bf800000 error 5 in a[8048000+1000]
		a[11]: segfault at 7ffffffff008 $REGISTERS error 7
		a[12]: segfault at c0002000 ip 0000000008048100 sp 00000000ff800000 error 7
	EOF
	reads 'map([.process.thread, .evidence.error_code, .evidence.module, .host]) == [["a", 4, null, "h1"], ["b", 0, "libb.so", "h1"],
		["a", 4, "a", null], ["c", 6, null, null], ["d", 0, "libd.so", "h1"]]' <<-EOF
		$SYSLOG ${NULL_READ% in *}traps: b[11] general protection ip:7f0000000100 sp:7ffc00001000 error:0 in libb.so[7f0000000000+1000]
		[1.000000] $NULL_READ [2.000000] c[12]: segfault at 8 $REGISTERS error 6
		$SYSLOG traps: d[13] general protection ip:7f0000000100 sp:7ffc00001000 error:0
		$SYSLOG  in libd.so[7f0000000000+1000]
	EOF
}

@test "arm64: misaligned accesses and bus errors" {
	reads 'map([.evidence.signal, .cause, (.summary | test("misaligned|bus error"))]) == [range(3) | ["SIGBUS", "unknown", true]]' <<-'EOF'
		a[10]: unhandled exception: DABT (lower EL), ESR 0x0000000092000061, alignment fault in a[aaaa0000+1000]
		a[11]: unhandled exception: SP Alignment, ESR 0x9a000000, SP/PC alignment exception in a[aaaa0000+1000]
		a[12]: unhandled level 3 translation fault (7) at 0x00002000, esr 0x92000007
	EOF
}

@test "the host is found beside a level, and with no tag" {
	reads 'map(.host) == ["h1", "h2", "h3", "h4", "h5.example.info", "h6"]' <<-EOF
		Mar  3 10:00:00 h1 ERR kernel: $NULL_READ
		Mar  3 10:00:00 h2 user.err kernel: $NULL_READ
		Mar  3 10:00:00 h3 <kern.err> kernel: $NULL_READ
		Mar  3 10:00:00 h4 [  1.000000] $OFF_THE_BUS
		Mar  3 10:00:00 h5.example.info kernel: $NULL_READ
		Mar  3 10:00:00 h6 [  1.000000] $OFF_THE_BUS
	EOF
}

@test "syslog's folded repeats are counted, and HTML's entities undone" {
	reads 'map([.process.thread, .count]) == [["a", 5], [null, 3], ["<a>", 1]]' <<-EOF
		$SYSLOG message repeated 5 times: [ $NULL_READ]
		$SYSLOG message repeated 3 times: [ $OFF_THE_BUS]
		$SYSLOG &lt;a&gt;${NULL_READ#a}
	EOF
}

@test "newest first within one second" {
	reads 'one | .evidence.uuid != null' <<-EOF
		$SYSLOG $OFF_THE_BUS
		$SYSLOG NVRM: GPU at PCI:0000:01:00: GPU-11111111-2222-3333-4444-555555555555
	EOF
	reads 'length == 1' <<-EOF
		$SYSLOG amdgpu 0000:01:00.0: VM fault (0x0c, vmid 3, pasid 32770) at page 4096, read from 'TC0' (0x54433000) (8)
		$SYSLOG amdgpu 0000:01:00.0:   VM_CONTEXT1_PROTECTION_FAULT_ADDR   0x00001000
		$SYSLOG amdgpu 0000:01:00.0: GPU fault detected: 146 0x0000480c for process a pid 10 thread a pid 10
	EOF
	local first second bystanders='map(select(.reading | contains("Another process")).process.pid)'
	first="Memory cgroup out of memory: $(killed 10 9000)" second="Memory cgroup out of memory: $(killed 11 4)"
	printf "$SYSLOG %s\n" "$second" "$GROUP" "$first" | reads "length == 2 and $bystanders == []"
	printf "$SYSLOG %s\n" "$second" "$GROUP" "$first" "$SUMMARY" | reads "$bystanders == [11]"
}

@test "an event that a bug report or two kinds of log repeat is counted once" {
	reads 'one | .count == 1 and (.evidence.raw | endswith("bus."))' <<-EOF
		/var/log/messages:
		$SYSLOG [  100.100000] $OFF_THE_BUS
		/var/log/kern.log:
		$SYSLOG [  100.100000] $OFF_THE_BUS
		journalctl -b -0:
		${SYSLOG/ 3/03} $OFF_THE_BUS
		dmesg:
		[  100.100000] $OFF_THE_BUS
	EOF
	local log=$E2E/../fixtures/logs/linux-6.12.log
	sed "s/^/$SYSLOG /" "$log" >kern.log
	diff <(explain_json "$log" kern.log | essence) <(explain_json "$log" | essence)
	printf "$SYSLOG %s\n" "$OFF_THE_BUS" "$OFF_THE_BUS" | reads 'one | .count == 2'
}

@test "the newest Xids are known, and only those that need a person at once are critical" {
	for xid in 37 54 60 66 67 78 109 141 151 157 159 {161..166} 169 170 {173..176}; do
		printf '[%d.0] NVRM: Xid (PCI:0000:%02x:00): %d, something\n' $((xid * 100)) "$xid" "$xid"
	done | explain_json >out.json
	expect 'findings | length == 23 and all(.[]; .cause != "unknown" and (.summary | contains("no description") | not))'
	expect '[findings[] | select(.severity == "critical").evidence.xid] == [60, 109, 151, 169, 173, 175]'
	expect 'findings[] | select(.evidence.xid == 109).advice | contains("reset")'
}
