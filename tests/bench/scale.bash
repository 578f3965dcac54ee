# Whether memtrace's own time and memory grow faster than the job, at ten times its size.
# shellcheck disable=SC2154 # table.bash and its caller set the variables

# at_size NAME COUNT: prints the job's CPU seconds, those of memtrace and its worker, and memtrace's peak KiB.
at_size() {
	local command=("$build/bench/scale" "$1" "$2")
	[ "$1" != python_depth ] || command=(/usr/bin/python3 "$here/deep.py" "$2")
	# shellcheck disable=SC2016
	command time -f '%U %S' -o "$work/all" "$memtrace" --user root --json -o "$work/scale.json" -- sh -c \
		'command time -f "%U %S" -o "$0/job" "$@" && sleep 1 && grep VmHWM /proc/$PPID/status >"$0/peak"' "$work" "${command[@]}"
	cat "$work"/{job,all,peak} | awk 'NR < 3 { cpu[NR] = $1 + $2 } END { print cpu[1], cpu[2] - cpu[1], $2 }'
}

part_scale() {
	local pair size
	printf '\nAt full detail: CPU seconds of the job and of memtrace, start included, and its peak MiB\n'
	for pair in nothing:1 threads:500 processes:300 mappings:6000 python_depth:50; do
		for size in ${pair#*:} $((10 * ${pair#*:})); do
			for _ in 1 2 3; do at_size "${pair%:*}" "$size"; done | sort -k 2n |
				awk -v name="$size ${pair%:*}" 'NR == 1 { printf "  %-22s %6.2f %6.2f %6.1f\n", name, $1, $2, $3 / 1024 }'
			[ "$size" != 1 ] || break
		done
	done
}
