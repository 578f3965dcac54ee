# Cost and accuracy on leaking programs, beside heap profilers. In each program `remember` keeps the memory.
# shellcheck disable=SC2154 # table.bash and its caller set the variables

# leaker NAME: sets `command`.
leaker() {
	case $1 in
	c) command=("$build/workloads/keeps" small "${leak_mib:-128}") ;;
	c_long) command=("$build/workloads/keeps" small 1024) ;;
	c_threads) command=("$build/workloads/keeps" threads 128) ;;
	python) command=(/usr/bin/python3 "$build/workloads/failures.py" leak_and_exit) ;;
	java) command=(java -Xmx512m -cp "$build/bench" Leak) ;;
	esac
}

# The first keeper must have 70% of the memory. Of a JVM, the leaked type must be among the first three.
memtrace_is_right() {
	jq -se 'any(.[]; .type == "process" and (any(.census[:3][]?; .type == "Leak$Visit")
		or (any(.keepers[0].stack[]?; .function == "remember") and .keepers[0].bytes >= 0.7 * .keepers_total.bytes)))' "$1"
}

# profile TOOL: runs `command` under it, and leaves the CPU time of the program itself. Returns whether it named the keeper.
profile() {
	# shellcheck disable=SC2016
	local timed=(bash -c 'TIMEFORMAT="%3U %3S"; { time "${@:2}" &>/dev/null; } 2>"$1"' - "$work/cpu")
	case $1 in
	untraced | untraced_again) "${timed[@]}" "${command[@]}" && false ;;
	memtrace) "$memtrace" --user root --json -o "$work/leak.json" -- "${timed[@]}" "${command[@]}" && memtrace_is_right "$work/leak.json" ;;
	heaptrack)
		rm -f "$work"/heap.*
		"${timed[@]}" heaptrack -o "$work/heap" "${command[@]}"
		heaptrack_print -a 0 -T 0 -n 1 -s 1 "$work"/heap.* | grep -A 12 '^PEAK MEMORY' | grep -q remember
		;;
	tracemalloc)
		"${timed[@]}" "${command[0]}" "$here/under_tracemalloc.py" "$work/line" "${command[@]:1}"
		grep -q 'at remember' "$work/line"
		;;
	jfr)
		"${timed[@]}" "${command[0]}" "-XX:StartFlightRecording=settings=profile,filename=$work/leak.jfr" "${command[@]:1}"
		jfr print --events OldObjectSample --stack-depth 20 "$work/leak.jfr" | grep -oE 'Leak\.(remember|parse)' |
			sort | uniq -c | sort -rn | head -n 1 | grep -q remember
		;;
	memleak)
		# It takes long to compile its probes, so the program waits for them.
		# shellcheck disable=SC2016
		"${timed[@]}" sh -c 'echo $$ >"$0"; while [ ! -e "$0.go" ]; do sleep 5; done; exec "$@"' "$work/pid" "${command[@]}" &
		local program=$!
		until [ -s "$work/pid" ]; do sleep 0.1; done
		PYTHONUNBUFFERED=1 memleak-bpfcc -p "$(cat "$work/pid")" -T 1 2 >"$work/memleak" 2>&1 &
		while kill -0 $! && ! grep -q 'Top 1 stacks' "$work/memleak"; do sleep 1; done
		touch "$work/pid.go"
		wait $program
		kill $!
		rm "$work"/pid*
		grep -B 1 -A 4 'allocations from stack' "$work/memleak" | tail -n 18 | grep -q remember
		;;
	esac >/dev/null
}

# compare_leaks 'TOOL:PROGRAM...'
compare_leaks() {
	local round pair pairs
	local -A right=()
	read -ra pairs <<<"$1"
	for ((round = 0; round < rounds; round++)); do
		for pair in "${pairs[@]}"; do
			leaker "${pair#*:}"
			if profile "${pair%:*}"; then right[$pair]=$((${right[$pair]:-0} + 1)); fi
			awk -v pair="${pair/:/ }" '{ print pair, ($1 + $2) * 1000 }' "$work/cpu" >>"$work/values"
		done
		mapfile -t pairs < <(shuf -e "${pairs[@]}")
	done
	rm -f "$work/leak.json"
	table "Leaking programs, ms of CPU time"
	for pair in $1; do
		[[ $pair =~ ^untraced ]] || echo "  $pair named the keeper in ${right[$pair]:-0} of $rounds runs"
	done
}
