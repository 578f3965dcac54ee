# Interleaved rounds, and their table. $build is the build folder.
rounds=${ROUNDS:-21}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
memtrace=${build:?}/memtrace

# under VARIANT COMMAND...
under() {
	case $1 in
	untraced | untraced_again) "${@:2}" ;;
	empty_hook) "$build/bench/empty_hook" "${@:2}" ;;
	light | auto | full) "$memtrace" --user root --detail "$1" --json -o "$work/$1.json" --append -- "${@:2}" ;;
	no_watchpoints) "$memtrace" --user root --no-watchpoints -o /dev/null -- "${@:2}" ;;
	*_sys_exit) MEMTRACE_NO_FEXIT=1 under "${1%_sys_exit}" "${@:2}" ;;
	strace) strace -f -e trace=%memory -o /dev/null "${@:2}" ;;
	strace_k) strace -f -k -e trace=%memory -o /dev/null "${@:2}" ;;
	bpftrace_count) bpftrace -o /dev/null -e "$(mapping_calls) /pid == cpid/ { @[probe] = count(); }" -c "${*:2}" ;;
	bpftrace_print) bpftrace -o /dev/null -e "$(mapping_calls) /pid == cpid/ { printf(\"%d %lx\\n\", tid, args->ret); }" -c "${*:2}" ;;
	perf_trace) perf trace -o /dev/null -e mmap,munmap,mprotect,mremap,brk -- "${@:2}" ;;
	esac
}

mapping_calls() {
	echo tracepoint:syscalls:sys_exit_{mmap,munmap,mprotect,mremap,brk} | tr ' ' ,
}

# table TITLE: of the lines "VARIANT WORK VALUE" in $work/values. The first variant is the base. Each is given by its
# lowest value, or with pick=median by that.
table() {
	printf '\n%s\n' "$1"
	awk -v pick="${pick:-lowest}" 'function chosen(key,   i, j, n, sorted) {
			for (i = 1; i <= count[key]; i++) {
				for (j = ++n; j > 1 && sorted[j - 1] > value[key, i]; j--) sorted[j] = sorted[j - 1]
				sorted[j] = value[key, i]
			}
			return sorted[pick == "median" ? int((n + 1) / 2) : 1]
		}
		NF != 3 || $3 !~ /^[0-9.]+$/ { next }
		!seen["variant", $1]++ { variants[++rows] = $1 }
		!seen["work", $2]++ { works[++columns] = $2 }
		{ value[$1 " " $2, ++count[$1 " " $2]] = $3 + 0 }
		END {
			for (row = 0; row <= rows; row++) {
				printf "  %-16s", variants[row]
				for (column = 1; column <= columns; column++) {
					base = chosen(variants[1] " " works[column])
					if (row == 0) printf " %12s", works[column]
					else if (row == 1) printf " %12.0f", base
					else if (!count[variants[row] " " works[column]]) printf " %12s", ""
					else printf " %12.3f", chosen(variants[row] " " works[column]) / base
				}
				print ""
			}
		}' "$work/values"
	find "$work" -name '*.json' -exec sed -n 's/.*"type":"end".*"lost":\([0-9]*\).*/\1/p' {} + |
		awk '{ lost += $1 } END { if (NR) print "  memtrace lost " lost " events" }'
	rm -f "$work"/*
}

# compare TITLE 'VARIANT...' COMMAND...: the command prints lines "WORK VALUE". strace runs every seventh round.
compare() {
	local round variant variants
	read -ra variants <<<"$2"
	for ((round = 0; round < rounds; round++)); do
		for variant in "${variants[@]}"; do
			[[ $variant != strace* ]] || ((round % 7 == 0)) || continue
			under "$variant" "${@:3}" | sed "s/^/$variant /" >>"$work/values"
		done
		mapfile -t variants < <(shuf -e "${variants[@]}")
	done
	table "$1"
}

now_us() {
	echo "${EPOCHREALTIME/[.,]/}"
}

# until_line PATTERN VARIANT COMMAND...: the time to that line of its output, whereupon it is stopped.
until_line() {
	local start line
	start=$(now_us)
	exec 3< <(exec "${@:3}" 2>&1)
	while read -r -t 60 line <&3 && [[ $line != *$1* ]]; do :; done
	echo "$2 start $((($(now_us) - start) / 1000))" >>"$work/values"
	[[ $line == *$1* ]] || echo "$2 never got ready" >&2
	kill $!
	cat <&3 >/dev/null
}

part_start() {
	local round detail sleeper
	sleep infinity &
	sleeper=$!
	for ((round = 0; round < rounds; round++)); do
		until_line ready bpftrace bpftrace -B none -e 'interval:ms:1 { printf("ready\n"); }'
		for detail in light auto full; do
			until_line '"ready"' $detail "$memtrace" --json --detail $detail -p $sleeper
		done
	done
	kill $sleeper
	table "Start to ready, ms"
}
