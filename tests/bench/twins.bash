# Whole jobs. One of a second or two cannot wait for a quiet moment of the host's. So it runs beside an untraced twin,
# on one CPU, where both meet the same disturbances; their CPU times are compared.
# shellcheck disable=SC2154 # table.bash and its caller set the variables

# job NAME: sets `command`.
job() {
	case $1 in
	compile) command=("$here/compile") ;;
	python) command=(/usr/bin/python3 "$here/job.py") ;;
	java) command=(java -cp "$build/bench" Job) ;;
	node) command=(node "$here/job.js") ;;
	go) command=("$build/bench/job") ;;
	leak_*) leaker "${1#leak_}" ;;
	esac
}

# beside_twin VARIANT: prints the thousandths of its twin's CPU time that `command` took.
beside_twin() {
	# shellcheck disable=SC2016
	local timed=(taskset -c $(($(nproc) - 1)) bash -c 'TIMEFORMAT="%3U %3S"; { time "${@:2}" &>/dev/null; } 2>"$1"' -)
	rm -f "$work/go" "$work/$1.json" && mkfifo "$work/go"
	{ read -r <"$work/go" && "${timed[@]}" "$work/twin" "${command[@]}"; } &
	# shellcheck disable=SC2016
	under "$1" sh -c 'echo >"$0" && exec "$@"' "$work/go" "${timed[@]}" "$work/own" "${command[@]}"
	wait $!
	cat "$work/own" "$work/twin" | awk '{ cpu[NR] = $1 + $2 } END { print 1000 * cpu[1] / cpu[2] }'
}

# The ns that the hooks add to any process's call and to its page fault.
hook_costs() {
	local round variant
	for ((round = 0; round < 7; round++)); do
		for variant in untraced auto; do under $variant "$build/bench/work" getppid 50 fault 100 | sed "s/^/$variant /"; done
	done | awk '!(($1, $2) in best) || $3 < best[$1, $2] { best[$1, $2] = $3 }
		END { print best["auto", "getppid"] - best["untraced", "getppid"], best["auto", "fault"] - best["untraced", "fault"] }'
}

# hooks_share CALL_NS FAULT_NS: the twin passes the hooks too. This works out what they cost `command`, in the same unit.
hooks_share() {
	strace -f -c -U calls -o "$work/calls" "${command[@]}" &>/dev/null || true
	command time -qf '%R %U %S' -o "$work/faults" "${command[@]}" &>/dev/null || true
	awk -v call="$1" -v fault="$2" '$2 == "total" { calls = $1 } FILENAME ~ /faults$/ { faults = $1; cpu = ($2 + $3) * 1e9 }
		END { print 1000 * (1 + (calls * call + faults * fault) / cpu) }' "$work/calls" "$work/faults"
}

# compare_twins TITLE 'VARIANT...' JOB...
compare_twins() {
	local round name variant costs
	local -A right=()
	read -ra costs < <(hook_costs)
	for name in "${@:3}"; do
		job "$name"
		echo "twin $name 1000" >>"$work/values"
		for ((round = 0; round < rounds; round++)); do
			for variant in $2; do
				echo "$variant $name $(beside_twin "$variant")" >>"$work/values"
				[[ $name != leak_* || $variant != full ]] || ! memtrace_is_right "$work/full.json" >/dev/null ||
					right[$name]=$((${right[$name]:-0} + 1))
			done
		done
		echo "hooks $name $(hooks_share "${costs[@]}")" >>"$work/values"
	done
	pick=median table "$1. Multiply each by the last row, of ${costs[0]} ns a call and ${costs[1]} ns a fault"
	for name in "${@:3}"; do
		[[ $name != leak_* ]] || echo "  $name: the keeper was named in ${right[$name]:-0} of $rounds runs"
	done
}
