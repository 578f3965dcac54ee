#!/usr/bin/env bats
# Tests that leave the guest the worse for wear, so they come last.
load ../../helpers

@test "--all is silent while the machine compiles this project and runs stress-ng" {
	there <<-'EOF'
		watch --all --detail full
		cd "$E2E/../.."
		for source in user/base/{clock,error,text}.c; do gcc -std=gnu17 -D_GNU_SOURCE -I. -c "$source" -o /tmp/object.o; done
		cd /tmp
		stress-ng --quiet --mmap 1 --mmap-bytes 4M --mmap-ops 3 --fork 1 --fork-ops 100 --sigsegv 1 --sigsegv-ops 1000 --timeout 20
		stop_watching
	EOF
	expect '(alarms | length == 0) and last.events > 2000'
}

@test "the machine itself runs out of memory, and memtrace lives to tell" {
	there <<-'EOF'
		# Reclaiming a large 9p cache needs memory itself, and can keep the kernel from ever killing.
		echo 3 >/proc/sys/vm/drop_caches
		# The kernel's first choice, but for what memtrace does about it.
		echo 1000 >/proc/self/oom_score_adj
		watch --all --textfile /run/m.prom
		echo 0 >/proc/self/oom_score_adj
		ends_with 137 "$W/pressure" touch_unevictable 3000
		stop_watching
		cp /run/m.prom .
	EOF
	says 'kind="oom_kill",cause="global",severity="critical"} 1' m.prom
	expect 'death | .cause == "global" and .process.comm == "pressure" and .evidence.limit_bytes > 1.1e9 and .evidence.limit_bytes < 1280 * 1048576
		and held_by("fill_pool") and .evidence.passed_over == null and .evidence.machine_usage.anon > 0.8e9'
	expect 'findings("near_limit"; "machine_memory") | one | .process.comm == "pressure" and held_by("fill_pool")
		and (.evidence | .used_bytes / .limit_bytes >= 0.85 and .filled_by[0].comm == "pressure")'
}

@test "a machine-wide kill of a bystander names the process that filled the memory, traced or not" {
	there <<-'EOF'
		echo 3 >/proc/sys/vm/drop_caches
		cp "$W/pressure" /tmp/hog
		choom -n 1000 -- "$W/pressure" touch_and_stay 60 &
		until_true test -e waiting
		watch -p $!
		# It is the next to go.
		ends_with 137 /tmp/hog touch_unevictable 3000
		wait $tracer
	EOF
	expect 'alarms | one | .cause == "global" and .process.comm == "pressure" and .evidence.passed_over == "score_adj"
		and (.evidence.filled_by[0] | .comm == "hog" and .bytes > 0.8e9) and (.summary | contains("filled by hog"))'
}

@test "an OOM kill under cgroup v1, with what filled the cgroup" {
	[[ $GUEST == @(5.10|6.1) ]] || skip "from 6.12 on, Debian's kernels have no v1 memory controller"
	# In a guest of its own: any page that is still charged to a removed group keeps the controller on v2.
	cat >script <<-'EOF'
		cd "$OUT"
		echo -memory >/sys/fs/cgroup/cgroup.subtree_control
		mkdir /tmp/v1
		until_true mount -t cgroup -o memory v1 /tmp/v1
		mkdir /tmp/v1/old
		echo 48M >/tmp/v1/old/memory.limit_in_bytes
		"$W/pressure" touch 1
		ends_with 137 "$M" --json -o out.json -- sh -c 'echo $$ >/tmp/v1/old/tasks; exec "$W/pressure" touch 99'
	EOF
	OUT=$PWD GUEST_S=600 GUEST_MB=768 "$E2E/../lab/guest" "$GUEST" \
		"export M=$MEMTRACE W=$BUILD/workloads; . $E2E/there.bash; . /out/script" 3>&-
	keep_json
	expect 'death | .cause == "cgroup" and .process.cgroup == "/old" and held_by("fill_pool")
		and (.evidence | .limit_cgroup == "/old" and .limit_bytes == 50331648 and .cgroup_usage.anon > 45e6)'
}
