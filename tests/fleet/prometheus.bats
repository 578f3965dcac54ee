#!/usr/bin/env bats
# A real leak, through memtrace, Debian's node_exporter and Prometheus, with the rules as they are shipped.
load ../e2e/helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	tools=$("$E2E/../../scripts/debian-package" bookworm main amd64 prometheus prometheus-node-exporter)/usr/bin
	driver=$("$E2E/../lab/nvidia/build")
	cat >prometheus.yml <<-EOF
		global: {scrape_interval: 3s, evaluation_interval: 3s}
		rule_files: [$E2E/../../packaging/alerts.yml]
		scrape_configs: [{job_name: node, static_configs: [{targets: ["127.0.0.1:9100"]}]}]
	EOF
	jq -r '.panels[].targets[].expr | gsub("\\$instance"; ".*")' "$E2E/../../packaging/dashboard.json" >queries
	cat >script <<-'EOF'
		. "$E2E/there.bash"
		ask() { curl -sS --noproxy '*' 127.0.0.1:9090/api/v1/query --data-urlencode "query=$1"; echo; }
		firing() { ask "ALERTS{alertname='$1',alertstate='firing'}" | tee "$1.json" | grep -q alertname; }
		"$E2E/../lab/nvidia/load" "$driver"
		mkdir /run/textfiles /sys/fs/cgroup/db.service
		echo 200M >/sys/fs/cgroup/db.service/memory.max
		watch --all --textfile /run/textfiles/memtrace.prom --interval 2s
		"$tools/prometheus-node-exporter" --web.listen-address 127.0.0.1:9100 --collector.disable-defaults \
			--collector.textfile --collector.textfile.directory /run/textfiles 2>exporter.log &
		"$tools/prometheus" --web.listen-address 127.0.0.1:9090 --config.file prometheus.yml \
			--storage.tsdb.path /run/data 2>prometheus.log &
		until_true eval 'ask memtrace_build_info | grep -q version'

		in_cgroup db.service "$W/pressure" touch_and_stay 182 &
		until_true test -e waiting
		in_cgroup db.service "$W/pressure" creep 100 2500 &
		until_true firing MemtraceLimitSoon
		wc -l </sys/fs/cgroup/db.service/cgroup.procs >alive
		until_true firing MemtraceDeath
		echo '79||GPU has fallen off the bus.' >/proc/raise_xid
		until_true firing MemtraceGpuHardware
		while read -r query; do ask "$query"; done <queries >answers.json
		ask node_textfile_scrape_error >scrape.json
		"$tools/promtool" check metrics </run/textfiles/memtrace.prom >promtool.log 2>&1 || true
		stop_watching
	EOF
	OUT=$PWD GUEST_S=600 "$E2E/../lab/guest" 6.1 \
		"cd /out && E2E=$E2E M=$MEMTRACE W=$BUILD/workloads tools=$tools driver=$driver bash script"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "a leak's alert fires while it is still alive, and names it" {
	[ "$(cat alive)" -eq 2 ]
	expect '.[0].data.result | one | .metric | .workload == "db.service" and .limit == "cgroup_memory"' \
		MemtraceLimitSoon.json
}

@test "its death, the first of its series, fires with the cause" {
	expect '.[0].data.result | one | .metric | .kind == "oom_kill" and .cause == "cgroup"' MemtraceDeath.json
}

@test "a hardware Xid fires" {
	expect '.[0].data.result | one | .metric.xid == "79"' MemtraceGpuHardware.json
}

@test "every query of the dashboard has an answer" {
	expect "length == $(wc -l <queries) and all(.status == \"success\" and (.data.result | length > 0))" answers.json
}

@test "node_exporter and promtool accept the file" {
	expect '.[0].data.result[0].value[1] == "0"' scrape.json
	diff /dev/null promtool.log
}
