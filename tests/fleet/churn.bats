#!/usr/bin/env bats
# What takes too long for the other suites. CONTAINERS=N changes how many come and go.
load ../e2e/helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >script <<-'EOF'
		. "$E2E/there.bash"
		"$M" --json -o relent.json --detail auto -- "$W/growth" relent 42 &
		mkdir /run/small
		mount -t tmpfs -o size=256k small /run/small
		cp "$W/portable" /run
		watch --all --textfile /run/small/m.prom --interval 1s 2>errors
		dd if=/dev/zero of=/run/small/filler status=none 2>/dev/null || true
		for ((i = 1; i <= containers; i++)); do
			printf -v group 'docker-%012x%052x.scope' "$i" 0
			mkdir "/sys/fs/cgroup/$group"
			in_cgroup "$group" /run/portable null_call || rmdir "/sys/fs/cgroup/$group"
		done 2>/dev/null
		wait %1
		cp /run/small/m.prom while_full.prom
		rm /run/small/filler
		until_true grep -q 'written again' errors
		stop_watching
		cp /run/small/m.prom .
	EOF
	export containers=${CONTAINERS:-600}
	OUT=$PWD GUEST_S=$((200 + containers / 5)) "$E2E/../lab/guest" 6.1 \
		"cd /out && E2E=$E2E M=$MEMTRACE W=$BUILD/workloads containers=$containers bash script"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "short-lived containers stay under the cap, and every death is counted" {
	[ "$(grep -c '^memtrace_deaths_total' m.prom)" -eq 257 ]
	[ "$(awk '/^memtrace_deaths_total/ { sum += $2 } END { print sum }' m.prom)" -eq "$containers" ]
}

@test "a full disk is told once, and leaves the last whole file" {
	[ "$(grep -c 'No space left' errors)" -eq 1 ]
	tail -n 1 while_full.prom | grep '^memtrace_build_info.* 1$'
}

@test "auto detail goes back to light when a process stays clear" {
	expect 'last | .events > 5000 and .events < 6000 and .lost == 0' relent.json
}
