#!/usr/bin/env bats
# Cgroups that near their limit, and who they belong to. The runtimes' files are composed.
load ../helpers

ID=5f1c0d3e9a7b4c2d8e6f5f1c0d3e9a7b4c2d8e6f5f1c0d3e9a7b4c2d8e6f1234
POD=kubepods.slice/kubepods-pod0a1b2c3d_1111_2222_3333_444455556666.slice

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	echo "id=$ID pod=$POD" >names
	there <<-'EOF'
		. ./names
		group() { mkdir -p "/sys/fs/cgroup/$1" && echo "$2" >"/sys/fs/cgroup/$1/memory.max"; }
		group cache.service 32M; group early.service 32M; group kubepods.slice max
		group moved.service 32M; group lowered.service 50M
		echo +memory >/sys/fs/cgroup/kubepods.slice/cgroup.subtree_control
		group $pod 64M
		container=$pod/cri-containerd-$id.scope
		mkdir -p /sys/fs/cgroup/$container /var/log/containers /tmp/cache
		touch /var/log/containers/web-7d4b_shop_api-$id.log
		load_ext4
		truncate -s 80M /tmp/cache.img
		mkfs.ext4 -q -O ^has_journal /tmp/cache.img
		mount -o loop /tmp/cache.img /tmp/cache
		dd if=/dev/zero of=/tmp/cache/data bs=1M count=24 oflag=direct status=none
		"$W/pressure" touch 1
		in_cgroup moved.service dd if=/tmp/cache/data of=/dev/null bs=1M count=24 status=none
		dd if=/dev/zero of=/tmp/cache/more bs=1M count=32 oflag=direct status=none
		in_cgroup cache.service cat /tmp/cache/more >/dev/null
		in_cgroup cache.service "$W/pressure" touch_and_stay 2 &
		until_true test -e waiting && rm waiting
		in_cgroup early.service "$W/pressure" touch_and_stay 29 &
		until_true test -e waiting && rm waiting

		watch --all --textfile later/m.prom --interval 1s 2>errors
		"$W/pressure" move 29 /sys/fs/cgroup/moved.service/cgroup.procs &
		until_true test -e waiting && rm waiting
		in_cgroup lowered.service "$W/pressure" creep 28 0 &
		until_true test -e waiting && rm waiting
		echo 32M >/sys/fs/cgroup/lowered.service/memory.max
		in_cgroup $container "$W/pressure" creep 100 30 &
		until_true grep -q "near_limit.*$id" out.json
		rm -r /var/log/containers
		ends_with 137 wait $!
		rmdir /sys/fs/cgroup/$container
		cat /sys/fs/cgroup/cache.service/memory.current >cached
		mkdir later
		until_true grep -q '^memtrace_deaths_total' later/m.prom
		until_true grep -q lowered.service out.json
		stop_watching
		cat /sys/fs/cgroup/{cache,early,moved,lowered}.service/cgroup.procs | xargs kill
		# Its pages can be charged to these groups, and would keep them from going.
		umount /tmp/cache && rm /tmp/cache.img
	EOF
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "a container's leak is named and timed before the kill, at its pod's limit" {
	expect "alarms | map(select(.process.container_id == \"$ID\")) | map(.kind) == [\"near_limit\", \"oom_kill\"]
		and all(.[]; held_by(\"fill_pool\") and .evidence.limit_cgroup == \"/$POD\")
		and (.[0] | .cause == \"cgroup_memory\" and .evidence.limit_bytes == 67108864
			and .evidence.seconds_to_limit > 0.1)"
}

@test "the container's names outlive it" {
	expect 'death.process | .container_name == "api" and .pod_name == "web-7d4b" and .pod_namespace == "shop"'
	says 'memtrace_deaths_total{kind="oom_kill",cause="cgroup",workload="shop/web-7d4b/api"} 1' later/m.prom
}

@test "a cgroup full of page cache is no alarm" {
	[ "$(cat cached)" -gt $((29 << 20)) ]
	expect 'all(findings[]; .process.unit != "cache.service")'
	grep -E 'limit="cgroup_memory",comm="pressure",workload="cache.service"\} 0\.[01]' later/m.prom
}

@test "a cgroup that was nearly full at the start is warned of once" {
	expect 'alarms | map(select(.process.unit == "early.service")) | one | .cause == "cgroup_memory"'
}

@test "what a process brings into a cgroup is not counted there, and its metric follows it" {
	expect 'all(findings[]; .evidence.limit_cgroup != "/moved.service")'
	grep -E 'limit="cgroup_memory",comm="pressure",workload="moved.service"\} 0\.[12]' later/m.prom
}

@test "a limit that is lowered is warned of, and not taken for growth" {
	expect 'alarms | map(select(.process.unit == "lowered.service")) | one | .evidence.seconds_to_limit == null'
}

@test "a monitor whose textfile folder is missing says so, traces on, and writes when it can" {
	[ "$(grep -c 'cannot write later/m.prom' errors)" -eq 1 ]
	says 'being written again' errors
}
