# bash completion for memtrace(8)
_memtrace() {
	local word=${COMP_WORDS[COMP_CWORD]} choices i
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [ "${COMP_WORDS[i]}" = -- ]; then
			! declare -F _command_offset >/dev/null || _command_offset $((i + 1))
			return
		fi
	done
	case ${COMP_WORDS[COMP_CWORD - 1]} in
	-p | --pid) choices=$(cd /proc && echo [0-9]*) ;;
	--detail) choices="light full auto" ;;
	--kind) choices="map_failed near_limit runtime_limit crash oom_kill killed thrashing gpu_fault gpu_error" ;;
	--user) choices=$(compgen -u) ;;
	-o | --output | --textfile | --state | --store | --cgroup) return ;;
	-d | --duration | --interval | --warn-at | --since | --workload)
		compopt +o default 2>/dev/null
		return
		;;
	*)
		[[ $word == -* || ${COMP_WORDS[1]} != @(explain|list|show|report) ]] || return 0
		choices="-p --pid --cgroup --all --json --output --append --events --verbose --detail --no-watchpoints --warn-at
			--textfile --interval --state --store --since --workload --kind --duration --user --folded --pprof --help --version"
		[ "$COMP_CWORD" -gt 1 ] || choices+=" explain list show report top doctor"
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _memtrace memtrace
