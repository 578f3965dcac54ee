#!/usr/bin/env bats
# The cross-built static binary on Debian's arm64 kernel. The workloads sign their return addresses.
# Its pages are 16 KiB, unless PAGES=4k.
load ../e2e/helpers

setup_file() {
	mkdir "$BATS_FILE_TMPDIR/root"
	cd "$BATS_FILE_TMPDIR/root" || return
	read -ra compiler < <("$E2E/../../scripts/arm64-compiler")
	for name in growth pressure portable; do
		"${compiler[@]}" -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls \
			-mbranch-protection=standard -static "$E2E/../workloads/$name.c" -o "$name"
	done
	cp "$BUILD/arm64/memtrace-static" memtrace
	cat >run <<-'EOF'
		echo +memory >/sys/fs/cgroup/cgroup.subtree_control
		mkdir /sys/fs/cgroup/small
		echo 64M >/sys/fs/cgroup/small/memory.max
		/memtrace --all --detail full --json -o out.json &
		while [ ! -s out.json ] && kill -0 $!; do sleep 0.2; done
		/growth steady
		for scenario in unchecked unmapped read_only null_call overflow handled; do
			cp /portable /$scenario && /$scenario $scenario
		done
		sh -c 'echo $$ >/sys/fs/cgroup/small/cgroup.procs && exec /pressure creep 100 20'
		sleep 2
		kill $! && wait
	EOF
	"$E2E/../lab/arm64-guest" "$PWD" "${PAGES:-16k}"
	cat log
	[ -s out.json ]
}

setup() {
	cd "$BATS_FILE_TMPDIR/root" || return
}

# crash_of NAME FILTER
crash_of() {
	expect "findings(\"crash\") | map(select(.process.comm == \"$1\")) | one | $2"
}

@test "arm64: every probe attaches" {
	expect '.[0].degraded | length == 0'
}

@test "arm64: a limit is warned of, and its holder named" {
	expect 'findings("near_limit") | map(select(.process.comm == "growth")) | one
		| .cause == "rlimit_as" and any(.sites[]; through("leak_block") and through("steady") and .bytes > 4e8)'
}

@test "arm64: a crash is traced back to the limit behind it" {
	crash_of unchecked '.cause == "map_failed_used" and .caused_by and through("unchecked")'
	expect 'failure("rlimit_as") | held_by("leak")'
}

@test "arm64: the access, and both stacks of a use after unmap" {
	crash_of unmapped '.cause == "use_after_unmap" and .evidence.access == "read"
		and (.evidence.mapped | through("leak")) and (.evidence.freed | through("release"))'
	crash_of read_only '.cause == "protection" and .evidence.access == "write" and .evidence.error_code == null'
}

@test "arm64: a call through NULL has its caller, and a stack overflow its name" {
	crash_of null_call '.cause == "null_pointer" and .evidence.access == "execute" and through("null_call")'
	crash_of overflow '.cause == "stack_overflow" and through("recurse")'
}

@test "arm64: a fault that is handled is no finding" {
	expect 'all(findings[]; .process.comm != "handled")'
}

@test "arm64: an OOM kill names the code that touched the memory" {
	expect 'findings("oom_kill") | one | .cause == "cgroup" and .evidence.limit_bytes == 67108864
		and held_by("fill_pool") and (.sites[0].bytes / 67108864 | . > 0.8 and . < 1.2)'
}
