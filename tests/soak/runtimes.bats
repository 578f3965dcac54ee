#!/usr/bin/env bats
# A third of SOAK_MINUTES of leaking and healthy programs in each runtime, under one memtrace at full detail.
load ../e2e/helpers
load samples

setup_file() {
	local sources=$E2E/../workloads go node
	go=$(printf '%s\n' /usr/lib/go-*/bin/go | head -n 1)
	node=$("$E2E/../lab/runtime" nodejs-26)/bin/node
	cd "$BATS_FILE_TMPDIR" || return
	CGO_ENABLED=0 "$go" build -o keepers "$sources"/go/keepers{,_profiled}.go
	cat >rounds <<-EOF
		. "$E2E/there.bash"
		while ((SECONDS < ${SOAK_MINUTES:-30} * 20)); do
			ends_with 1 python3 "$sources/python/failures.py" leak_to_limit
			ends_with 1 java -Xmx64m -cp "\$W" Limits heap
			ends_with 134 "$node" --max-old-space-size=64 "$sources/runtime_limits/limits.js" heap
			ends_with 2 prlimit --as=1200000000 ./keepers serve 2000
			python3 "$E2E/../bench/job.py"
			java -Xmx64m -cp "\$W" Limits churn
			"$node" "$sources/runtime_limits/limits.js" churn
			./keepers churn 64
			files=(/proc/\$PPID/fd/*)
			echo "{\"files\":\${#files[@]},\"resident_kib\":\$(awk '/^RssAnon/ { print \$2 }' /proc/\$PPID/status)}" >>samples
		done
	EOF
	# shellcheck disable=SC2016
	THERE_S=$((${SOAK_MINUTES:-30} * 20 + 300)) there <<<'"$M" --user root --json -o out.json -- bash rounds >log 2>&1 || { tail log && false; }'
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "with four runtimes, memory and open files stay flat" {
	stays_flat resident_kib 1024
	stays_flat files 3
}

@test "each leaking program's death is explained in its own language, and no healthy one is warned of" {
	expect "findings(\"crash\") as \$deaths | (\$deaths | map(.process.pid)) as \$dead
		| (\$deaths | group_by(.process.exe) | map(length) == [range(4) | $(wc -l <samples)])
		and all(\$deaths[]; .caused_by) and all(alarms[]; .process.pid | IN(\$dead[])) and last.lost == 0
		and all(findings[] | select(.id | IN(\$deaths[].caused_by)); any(.stack[]; .runtime or (.file // \"\" | endswith(\"keepers.go\"))))"
}
