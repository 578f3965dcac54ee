# Loaded by each script that runs on the kernel under test. $M is memtrace, and $W holds the workloads.
set -eo pipefail
unset SUDO_UID SUDO_GID SUDO_USER NO_COLOR
export MONO_DEBUG=no-gdb-backtrace PATH=/usr/bin:/usr/sbin:/bin:/sbin
ulimit -c 0

# So that one guest tests the other way in.
[ "${MEMTRACE_GUEST:-}" != 5.10 ] || export MEMTRACE_NO_FEXIT=1

# Whatever a failing test leaves running ends with it.
trap 'jobs -p | xargs -r kill -9 2>/dev/null || true' EXIT

# until_true COMMAND...
until_true() {
	local left
	for ((left = 600; left > 0; left--)); do
		"$@" 2>/dev/null && return
		sleep 0.1
	done
	echo "timed out: $*"
	return 1
}

# watch ARG...: starts memtrace with JSON in out.json, and returns once it is ready.
watch() {
	"$M" --json -o out.json "$@" &
	tracer=$!
	until_true grep -q '"ready"' out.json
}

stop_watching() {
	kill -TERM "$tracer"
	wait "$tracer"
}

# ends_with STATUS COMMAND...
ends_with() {
	local status=0
	"${@:2}" || status=$?
	[ "$status" -eq "$1" ] || { echo "status $status, not $1: ${*:2}" && false; }
}

# in_cgroup NAME COMMAND...: in a guest only.
in_cgroup() {
	: "${MEMTRACE_GUEST:?cgroups are for the guests}"
	(echo $BASHPID >"/sys/fs/cgroup/$1/cgroup.procs" && exec "${@:2}")
}

# bpf_ids prog|map|link PID
bpf_ids() {
	cat /proc/"$2"/fdinfo/* 2>/dev/null | awk -v field="$1_id:" '$1 == field { print $2 }' | sort -un
}

# unheard ARG... -- WORKLOAD...: starts the workload as $target and attaches to it. Then memtrace is stopped, and
# the workload gets its cue.
unheard() {
	local options=()
	while [ "$1" != -- ]; do options+=("$1") && shift; done
	rm -f waiting go out.json
	"${@:2}" &
	target=$!
	until_true test -e waiting
	[[ " ${options[*]} " == *' --all '* ]] || options+=(-p "$target")
	watch "${options[@]}"
	stop_tracer
	touch go
}

stop_tracer() {
	kill -STOP "$tracer"
	until_true grep -q 'State:.T' "/proc/$tracer/status"
}

# rewritten TIMES FILE: returns once the textfile has been written anew that often.
rewritten() {
	local left
	for ((left = $1; left > 0; left--)); do
		rm "$2"
		until_true test -e "$2"
	done
}

# In a guest. Older kernels' ext4 asks for its checksums only as it mounts.
load_ext4() {
	modprobe -d "${MODULES:?}" -a loop ext4
	modprobe -qd "$MODULES" crc32c_generic || true
}
