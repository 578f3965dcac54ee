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
	-p) choices=$(cd /proc && echo [0-9]*) ;;
	--detail) choices="light full auto" ;;
	--user) choices=$(compgen -u) ;;
	-o | --output | --textfile | --state | --cgroup) return ;;
	-d | --duration | --interval | --warn-at)
		compopt +o default 2>/dev/null
		return
		;;
	*)
		[[ $word == -* || ${COMP_WORDS[1]} != @(explain|report) ]] || return 0
		choices="-p --cgroup --all --json --output --append --events --verbose --detail --no-watchpoints --warn-at
			--textfile --interval --state --duration --user --folded --pprof --help --version"
		[ "$COMP_CWORD" -gt 1 ] || choices+=" explain report top doctor"
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _memtrace memtrace
