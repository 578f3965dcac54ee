#!/usr/bin/env bats
# OOM kills, other killers, thrashing and memory that cannot be backed. One memtrace --all sees them all.
load ../helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<-'EOF'
		group() { mkdir -p "/sys/fs/cgroup/$1" && echo "$2" >"/sys/fs/cgroup/$1/memory.max"; }
		echo +cpuset +hugetlb >/sys/fs/cgroup/cgroup.subtree_control
		group mixed 128M; group pod 64M; group shared 64M; group together 64M; group slow 16M; group stream 16M
		group node1 max; group nohuge max
		echo 1 >/sys/fs/cgroup/together/memory.oom.group
		echo 1 >/sys/fs/cgroup/node1/cpuset.mems
		echo 0 >/sys/fs/cgroup/nohuge/hugetlb.2MB.max
		echo 1 >/proc/sys/vm/compact_memory
		cp /bin/bash /tmp/earlyoom
		load_ext4
		mkdir /tmp/disk /tmp/full
		truncate -s 64M /tmp/disk.img; truncate -s 4M /tmp/full.img
		for disk in disk full; do mkfs.ext4 -q -O ^has_journal /tmp/$disk.img; mount -o loop /tmp/$disk.img /tmp/$disk; done
		dd if=/dev/zero of=/tmp/disk/data bs=1M count=32 conv=fsync status=none
		dd if=/tmp/disk/data iflag=nocache count=0 status=none
		# With a cold page cache a process at its limit can thrash for minutes.
		"$W/pressure" touch 1

		watch --all --detail full
		ends_with 137 in_cgroup mixed "$W/pressure" mixed
		in_cgroup pod dd if=/dev/zero of=/dev/shm/left bs=1M count=58 status=none
		ends_with 137 in_cgroup pod "$W/pressure" touch 10
		until_true grep -q /pod out.json
		rm /dev/shm/left

		in_cgroup shared "$W/pressure" touch_and_stay 45 &
		until_true test -e waiting && rm waiting
		in_cgroup shared "$W/pressure" touch 25
		in_cgroup together "$W/pressure" touch_and_stay 1 &
		until_true test -e waiting && rm waiting
		ends_with 137 in_cgroup together "$W/pressure" touch 100

		ends_with 137 in_cgroup node1 "$W/pressure" touch 400
		ends_with 137 "$W/pressure" bound_to_node_1 400

		for killer in /tmp/earlyoom bash; do
			"$W/pressure" touch_and_stay 20 &
			until_true test -e waiting && rm waiting
			$killer -c "kill -9 $!"
			ends_with 137 wait $!
		done

		ends_with 135 "$W/faults" fill_file /tmp/full/batch
		sysctl -qw vm.nr_hugepages=2
		ends_with 135 in_cgroup nohuge "$W/faults" huge_pages
		sysctl -qw vm.nr_hugepages=0

		in_cgroup stream "$W/pressure" scan /tmp/disk/data 1
		dd if=/tmp/disk/data iflag=nocache count=0 status=none
		in_cgroup slow "$W/pressure" scan /tmp/disk/data 100000 &
		until_true grep -q '"thrashing"' out.json || true
		xargs kill </sys/fs/cgroup/slow/cgroup.procs
		stop_watching
	EOF
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# in_group NAME FILTER: over the warnings and deaths in that cgroup, but for the warning that it is filling.
in_group() {
	expect "alarms | map(select(.process.cgroup == \"/$1\" and .cause != \"cgroup_memory\")) | $2"
}

@test "only the cgroups that had an OOM kill were warned of, each once at most" {
	expect 'findings("near_limit") | map(.evidence.limit_cgroup)
		| length == (unique | length) and . - ["/mixed", "/pod", "/shared", "/together"] == []'
}

@test "sites of an OOM kill weigh huge pages, count what read() filled, and leave out what was given back" {
	in_group mixed 'one | .cause == "cgroup" and held_by("fill_huge_pages")
		and (.sites[0].bytes / 73400320 | . > 0.85 and . < 1.15)
		and any(.sites[]; through("read_into") and .bytes > 25e6)
		and all(.sites[]; through("fill_scratch") or through("reserve_pool") | not) and through("fill_pool")'
}

@test "an OOM kill has the history of its resident memory, and its warning that of the cgroup" {
	in_group mixed 'one | .history.measure == "resident_bytes" and .history.limit == 134217728 and (levels | length > 20 and first < 20e6)
		and levels[-1] == (.evidence | .anon_rss_bytes + .file_rss_bytes + .shmem_rss_bytes) and drawn_for(0) > 70e6'
	expect 'findings("near_limit") | length > 0 and all(.[]; .history.measure == "cgroup_bytes" and levels[-1] == .evidence.used_bytes)'
	expect has_sound_pictures
}

@test "Kubernetes: the cgroup was filled by shmem, not by the victim" {
	in_group pod 'one | .cause == "cgroup" and (.summary | contains("shmem"))
		and (.evidence | .cgroup_usage.shmem > 55e6 and .cgroup_usage.anon < 11e6 and .anon_rss_bytes < 11e6)'
}

@test "victim and trigger are told apart" {
	in_group shared 'one | .evidence.anon_rss_bytes > 45e6 and .evidence.trigger.pid != .process.pid and .stack == null'
}

@test "memory.oom.group: each death is one finding, and the bystander's says so" {
	in_group together 'length == 2 and all(.[]; .kind == "oom_kill" and .evidence.oom_group)
		and (map(select(.reading | contains("Another process was chosen"))) | one | .evidence.anon_rss_bytes < 5e6)'
}

@test "cset: a NUMA node runs out, by cpuset and by memory policy" {
	in_group node1 'one | .cause == "cpuset" and .evidence.limit_bytes < 300e6'
	expect 'findings("oom_kill"; "mempolicy") | one | held_by("fill_pool")'
}

@test "with --all, a memory killer is named and an ordinary kill -9 is passed over" {
	expect 'findings("killed") | one | .evidence.sender.comm == "earlyoom" and held_by("fill_pool")'
}

@test "a full disk" {
	expect 'findings("crash") | map(select(.evidence.file == "/tmp/full/batch")) | one
		| .cause == "no_backing" and .evidence.backing == "disk" and .confidence == "certain"'
}

@test "PostgreSQL: no huge page, and /dev/shm is not blamed" {
	in_group nohuge 'one | .cause == "no_backing" and .evidence.backing == "huge_pages"'
}

@test "thrashing is a warning, and reading a large file once is none" {
	in_group slow 'one | .kind == "thrashing" and .cause == "major_faults" and .severity == "warning" and through("scan")
		and .evidence.limit_bytes == 16777216 and .evidence.major_faults_per_second >= 10'
	in_group stream 'length == 0'
}
