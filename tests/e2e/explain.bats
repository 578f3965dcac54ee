#!/usr/bin/env bats
# memtrace explain, on logs that the guests produced (5.10, 6.12, refusals, and earlyoom's and nohang's lines) and that
# were composed (the rest).
# bats file_tags=any_kernel
load helpers
load log_forms

LOGS=$E2E/../fixtures/logs

# Public logs with model-labelled answers, kept outside the project.
CASES=$E2E/../../../shared/cases

explain() {
	explain_json "$@" >out.json
}

# reads_corpus FILE LEAST_CASES
reads_corpus() {
	[ -f "$1" ] || skip "the corpus is not beside this checkout"
	local case
	while IFS= read -r case; do
		jq -r .text <<<"$case" | explain_json | jq -sr --argjson c "$case" -f "$E2E/corpus.jq"
		echo >>cases
	done <"$1" >wrong
	cat wrong
	[ ! -s wrong ] && [ "$(wc -l <cases)" -ge "$2" ]
}

@test "every case of the public corpus" {
	reads_corpus "$CASES/kernel-lines.jsonl" 60
}

@test "and of the corpus of refusals, daemons and rarer deaths" {
	reads_corpus "$CASES/more-log-lines.jsonl" 13
}

@test "a guest's log: crashes, and OOM kills in a pod and on the machine" {
	local kernel
	for kernel in 5.10 6.12; do
		explain "$LOGS/linux-$kernel.log"
		# The fourth is a use after unmap just above a thread's stack.
		expect '[findings[].cause] == ["null_pointer", "stack_overflow", "unknown", "unknown", "cgroup", "global"]'
		expect 'findings[4] | .process.pod_uid == "0b5e1a7c-1111-2222-3333-444455556666" and (.process.container_id | length == 64)
			and (.evidence | .limit_bytes == 50331648 and .used_bytes == .limit_bytes and .cgroup_usage.anon > 49e6)'
		expect 'findings[5].evidence | .limit_bytes > 7e8 and .machine_usage.anon > 6e8 and .tasks[0].comm == "pressure"'
		expect 'all(findings[]; .time == null and (.command | startswith("sudo memtrace -")))'
	done
	expect 'findings[0].stack == [{module: "endings", offset: "0x135e"}]'
}

@test "Linux 3.10: the child is the victim, tmpfs filled the cgroup, and huge pages the machine" {
	explain "$LOGS/linux-3.10.log"
	expect 'findings[0] | .process.pid == 2101 and .process.cgroup == "/batch/job" and (.summary | contains("filled by tmpfs"))
		and (.reading | contains("7 zip[2100] held more")) and .command == "sudo memtrace --cgroup /batch --detail full"
		and (.evidence | .limit_cgroup == "/batch" and .trigger.pid == 2102 and [.tasks[].pid] == [2100, 2102, 2101]
			and .cgroup_usage == {anon: 104857600, file: 1048576, shmem: 428867584, kernel: 2097152})'
	expect 'findings[1] | .cause == "global" and .evidence.limit_bytes == 4096000000 and (.summary | contains("huge pages"))'
	expect 'findings[2] | .cause == "map_failed_used" and .stack[0].offset == "0x400b2d"'
}

@test "GPU errors that interleave are one finding each, with what followed from them" {
	explain "$LOGS/gpus.log"
	expect '[findings[] | [.evidence.xid // .kind, .count, .caused_by != null]] == [[31, 1, false], [45, 2, true],
		["crash", 1, true], [13, 2, false], ["crash", 1, false], ["gpu_fault", 1, false], [20034, 1, false], [79, 1, false], [154, 1, true]]'
	expect 'findings[0].evidence.uuid == "GPU-11111111-2222-3333-4444-555555555555" and findings[3].process.comm == "réndu 🙂"'
}

@test "every form of a log gives the findings of the clean one" {
	local log form
	for log in "$LOGS"/*.log; do
		explain_json "$log" | essence >clean
		for form in "${LOG_FORMS[@]}"; do
			"as_$form" <"$log" >"$form"
			explain_json "$form" | essence | diff clean - >difference || { echo "$log as $form" && head -n 4 difference && false; }
		done
	done
}

@test "and so it does deep in a long log" {
	local form
	cat "$LOGS"/{gpus,linux-3.10,machine_errors,daemons}.log >events
	seq -f '[%g.000000] eth0: link is up' 20000 >quiet
	explain_json events | essence >clean
	for form in kmsg syslog journal_json colour utf16 gzip; do
		cat quiet events quiet | "as_$form" | explain_json | essence | diff clean -
	done
}

@test "a time is given only where the log has a year and a zone" {
	local form
	for form in rfc3339 journal_iso journal_json journal_pretty journal_unix syslog french; do
		head -n 2 "$LOGS/gpus.log" | "as_$form" | explain_json
	done >out.json
	expect '[findings[] | [.time // .log.stamp, .host]] == [["2024-02-27T23:01:40.123456Z", "gpu-7"],
		["2024-02-27T23:01:40.000000Z", "gpu-7"], ["2024-02-28T00:01:40.000110Z", "gpu-7"], ["2024-02-28T00:01:40.000110Z", "gpu-7"],
		["2024-02-27T02:15:00.000110Z", "gpu-7"], ["Mar  3 00:01:40", "gpu-7"], ["mer. févr. 28 00:01:40 2024", null]]'
}

@test "reports from two hosts, line about, keep their hosts" {
	as_syslog <"$LOGS/linux-5.10.log" >a
	as_syslog <"$LOGS/linux-6.12.log" | sed 's/ gpu-7 / gpu-8 /' >b
	paste -d '\n' a b | explain
	diff <(jq -c 'select(.host == "gpu-7")' out.json | essence) <(explain_json a | essence)
	diff <(jq -c 'select(.host == "gpu-8")' out.json | essence) <(explain_json b | essence)
}

@test "an event that two files both hold is one finding" {
	as_syslog <"$LOGS/linux-6.12.log" | tee kern.log | gzip >syslog.gz
	explain kern.log syslog.gz "$LOGS/gpus.log"
	expect 'findings | length == 6 + 9'
}

@test "a report that was cut short gives what it has" {
	sed '/Killed process/,$d' "$LOGS/linux-6.12.log" | explain
	expect 'findings | last | .process.comm == "pressure" and .evidence.cut_short and .evidence.anon_rss_bytes == null'
	sed '/Tasks state/,$d' "$LOGS/linux-6.12.log" | explain
	expect 'findings | last | .cause == "cgroup" and .process == null and .evidence.limit_bytes == 50331648'
	grep -i 'killed process' "$LOGS/linux-6.12.log" | explain
	expect '[findings[] | [.cause, .evidence.limit_bytes]] == [["cgroup", null], ["global", null]]'
}

@test "Kubernetes events, as a table and as JSON" {
	local kill='Memory cgroup out of memory: Killed process 71 (java) total-vm:900kB, anon-rss:800kB, file-rss:0kB'
	explain <<-EOF
		default   5m   Warning   OOMKilling   node/pool-1   $kill
		default   2m   Warning   SystemOOM    node/pool-2   System OOM encountered, victim process: redis, pid: 72
		$(jq -n --arg kill "${kill/71/73}" '{items: [{lastTimestamp: "2024-02-28T10:00:00Z", message: $kill, source: {host: "pool-3"}}]}')
	EOF
	expect '[findings[] | [.process.pid, .cause, .host // .time]]
		== [[71, "cgroup", "pool-1"], [72, "global", "pool-2"], [73, "cgroup", "2024-02-28T10:00:00.000000Z"]]'
}

@test "what a program wrote, or a name spells, is no event" {
	local xid='NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.'
	"$MEMTRACE" explain >out.txt <<-EOF
		<12>[ 1.000000] $xid
		12,5,1000000,-;$xid
		user  :warn  : [ 1.000000] $xid
		Mar  3 10:00:00 gpu-7 logger[5]: $xid
		{"MESSAGE": "$xid", "_TRANSPORT": "syslog"}
		[ 1.000000] audit: type=1400 name="$xid"
	EOF
	says 'no event found' out.txt
	says 'in 6 lines; left out 5 that a program wrote' out.txt
}

@test "a name stays text, and cannot escape from the command that is suggested" {
	printf '[ 1.000000] a\a\xff[7]: segfault at 0 ip 0000000000401000 sp 00007ffc00000000 error 4 in %s[401000+1000]\n' "x'; touch y #" | explain
	expect 'death.process.thread == "a\\x07\\xff"'
	eval "set -- $(jq -r '.command // empty' out.json)"
	[ "$4" = "x'; touch y #" ] && [ ! -e y ]
}

@test "a storm is one finding, and a long log ends with a table" {
	{ cat "$LOGS/gpus.log" && yes "$(sed -n 2p "$LOGS/gpus.log" | sed 's/^.  100/[ 9000/')" | head -n 100000; } >storm
	explain storm
	expect '(findings | length == 10) and (findings | last.count == 100000)'
	"$MEMTRACE" explain storm >out.txt
	grep -E '^ +2 +gpu_fault/null_pointer 31 +pt_main_thread +0000:17:00$' out.txt
	[ "$(tail -n 1 out.txt)" = 'memtrace: 10 findings in 100,017 lines' ]
}

@test "what cannot be read is named, and the rest is not lost" {
	{ head -c 300000 /dev/zero | tr '\0' x && echo && head -c 5000 /dev/zero && cat "$LOGS/gpus.log"; } >long
	explain long 2>errors
	says 'long: line 1 is longer than 64 KiB' errors
	expect '(findings | length == 9) and last.lost == 1 and last.lines == 18'
	xz -c "$LOGS/gpus.log" >log.xz
	gzip -c "$LOGS/linux-6.12.log" | head -c 2000 >cut.gz
	run -1 --separate-stderr "$MEMTRACE" explain --json -o out.json "$BUILD/workloads/leak32" log.xz missing . cut.gz
	keep_json
	printf '%s\n' "${stderr:?}" >errors
	says 'leak32 is not text' errors
	says 'xzcat FILE | memtrace explain' errors
	says 'cannot read missing: No such file' errors
	says '. is a folder' errors
	says 'cut.gz is a gzip file that is cut short' errors
	expect 'findings | length >= 4'
}

@test "it needs no root, and will not write over the log that it reads" {
	setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/4 explain <"$LOGS/gpus.log" 4<"$MEMTRACE" >out.txt
	says 'memtrace: 9 findings' out.txt
	cp "$LOGS/gpus.log" log
	refuses 2 'log that is to be read' <<<'"$M" explain log -o log'
	cmp log "$LOGS/gpus.log"
	refuses 2 'takes only' <<<'"$M" explain --all'
}

@test "a pipe that stays open, as from dmesg -w, is answered meanwhile, with progress on a terminal" {
	there <<-'EOF'
		mkfifo pipe
		script -qec "'$M' explain pipe" /dev/null >out.txt &
		exec 5>pipe
		sleep 0.5
		cat "$E2E/../fixtures/logs/gpus.log" >&5
		until_true grep -q 'Node Reboot Required' out.txt
		exec 5>&-
		wait $!
	EOF
	grep -E 'memtrace: [0-9.]+ KiB read' out.txt
}
