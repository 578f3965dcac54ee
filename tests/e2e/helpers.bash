# What every end-to-end file loads. bats and jq run on this machine; `there` runs on the kernel under test.
bats_require_minimum_version 1.5.0

E2E=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
: "${BUILD:=$(realpath "$E2E/../../build")}"

: "${MEMTRACE:=$BUILD/memtrace}"

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# kept_file: a new name in the folder whose lines tests/run holds to the schema after the suite.
kept_file() {
	echo "${KEPT_JSON:-$BATS_RUN_TMPDIR}/$(basename "$BATS_TEST_FILENAME" .bats)-${BATS_TEST_NUMBER:-0}-$SRANDOM"
}

# At once, as the next command may write over them.
keep_json() {
	local file
	for file in *.json; do
		[ ! -f "$file" ] || ! grep -qa '^{"schema"' "$file" || cat "$file" >"$(kept_file)"
	done
}

# explain_json ARG...: memtrace explain --json, on this machine.
explain_json() {
	"$MEMTRACE" explain --json "$@" | tee "$(kept_file)"
	return "${PIPESTATUS[0]}"
}

# there <<'EOF': runs a script in the current folder, with the tools of there.bash. It stops at the first error.
there() {
	local status=0
	run_there || status=$?
	keep_json
	return $status
}

run_there() {
	local script status
	script=$(mktemp -p "$PWD" .there.XXXXXX)
	{
		printf 'export E2E=%q M=%q W=%q NVIDIA_DRIVER=%q\n' "$E2E" "$MEMTRACE" "$BUILD/workloads" "${NVIDIA_DRIVER:-}"
		printf 'cd %q\n. %q\n' "$PWD" "$E2E/there.bash"
		cat
	} >"$script"
	if [ -z "${GUEST:-}" ]; then
		timeout -k 5 "${THERE_S:-600}" bash "$script" </dev/null 3>&-
		return
	fi
	[ ! -e "$GUEST_PORT.gone" ] || { echo "the guest has stopped answering" && return 1; }
	echo "$script" 1<>"$GUEST_PORT.in"
	read -r -t 620 status <>"$GUEST_PORT.out" || { status=124 && touch "$GUEST_PORT.gone"; }
	cat "$script.out"
	return "$status"
}

# record [NAME=VALUE] <<'EOF': for setup_file. One memtrace traces all the lines "NAME COMMAND...", as loading is slow in a guest.
record() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >commands
	echo "${1:-}" >environment
	there <<-'EOF'
		[ -z "${MEMTRACE_GUEST:-}" ] || sysctl -qw vm.max_map_count=8000
		cat /proc/sys/vm/max_map_count >max_map_count
		env $(cat environment) "$M" --json -o all.json -- bash "$E2E/record.bash" 2>errors
		[ -z "${MEMTRACE_GUEST:-}" ] || sysctl -qw vm.max_map_count=65530
	EOF
}

# recorded NAME STATUS: checks how that line of `record` ended, and puts what was said of it in out.json.
recorded() {
	local pid
	pid=$(cat "$BATS_FILE_TMPDIR/$1.pid")
	echo "$1 ended with $(cat "$BATS_FILE_TMPDIR/$1.status"): $(tail -n 5 "$BATS_FILE_TMPDIR/$1.log")"
	[ "$(cat "$BATS_FILE_TMPDIR/$1.status")" -eq "$2" ]
	jq -sc --argjson pid "$pid" '[.[] | select(.process.pid == $pid) | .id // empty] as $ids
		| .[] | select(.process.pid == $pid or (.id | IN($ids[])))' "$BATS_FILE_TMPDIR/all.json" >out.json
}

# expect FILTER [FILE]: the jq filter, over the array of all lines and with checks.jq, must be true.
expect() {
	local file=${2:-out.json}
	jq -se -L "$E2E" "include \"checks\"; $1" "$file" >/dev/null && return
	echo "not true: $1"
	jq -c 'select(.type != "event" and (.type != "process" or .growth)) | del(.sites[2:]?, .schema, .time, .advice, .process)
		| del(.history.samples[2:-2]?, .layout.ranges[4:]?, .layout.sites[1:]?, .keepers[3:]?)
		| walk(if type == "object" and .stack then .stack |= (map(.function // .offset)[:7] | join(" ")) else . end)' \
		"$file" | tail -n 6
	return 1
}

# accounts_for_roll [FILE]: the deaths are exactly those in the file "roll", each with its pid, name and cause.
accounts_for_roll() {
	[ -s roll ]
	diff <(sort roll) <(jq -r 'select(.severity == "critical") | "\(.process.pid) \(.process.comm) \(.cause)"' \
		"${1:-out.json}" | sort) >differences || { wc -l differences && head differences && false; }
}

bpftool_path() {
	PATH=$PATH:/usr/sbin command -v "$("$E2E/../../scripts/find-bpftool")"
}

# says TEXT FILE
says() {
	grep -qF -- "$1" "$2" && return
	echo "no \"$1\" in:"
	cat "$2"
	return 1
}

# refuses STATUS WORDS <<'EOF': the script's memtrace must end so, with one line that has the cause and the cure.
refuses() {
	local status=0
	there >refusal 2>&1 || status=$?
	cat refusal
	[ "$status" -eq "$1" ]
	[ "$(wc -l <refusal)" -eq 1 ]
	grep -qE "^memtrace: .*$2" refusal
}

# essence [FILE]: explain's findings, one a line, without what depends on the form of the log.
essence() {
	jq -c 'select(.type == "finding") | .caused_by |= (. != null) | del(.id, .time, .host, .log)' "$@"
}
