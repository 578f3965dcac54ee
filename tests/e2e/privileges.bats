#!/usr/bin/env bats
# What memtrace may still do once it has attached.
load helpers

# field NAME FILE: of a copy of /proc/PID/status.
field() {
	sed -n "s/^$1:\t//p" "$2"
}

@test "only the capabilities that are still needed are kept, and the command keeps all of its own" {
	there <<-'EOF'
		cat /proc/self/status >caller
		cat /proc/sys/kernel/perf_event_paranoid >paranoia
		"$M" -o out.txt -- sh -ec 'cat /proc/self/status >command
			cat /proc/$PPID/status >tracer
			cat "/proc/$(pgrep -P $PPID -x memtrace-files)/status" >worker'
	EOF
	local dac_override=1 ipc_lock=14 sys_ptrace=19 sys_admin=21 perfmon=38 bpf=39 checkpoint_restore=40
	local for_files=$((1 << dac_override | 1 << ipc_lock | 1 << sys_ptrace | 1 << checkpoint_restore))
	local wanted=$((for_files | 1 << bpf | 1 << perfmon | ($(cat paranoia) > 2) << sys_admin))
	local held=$((0x$(field CapEff caller)))
	grep -E '^(Cap|NoNew|Seccomp)' tracer worker
	for set in CapEff CapPrm CapBnd; do
		[ $((0x$(field $set tracer))) -eq $((wanted & held)) ]
		[ "$(field $set command)" = "$(field $set caller)" ]
	done
	[ $((0x$(field CapPrm worker))) -eq $((for_files & held)) ]
	[ "$(field NoNewPrivs tracer) $(field NoNewPrivs worker) $(field Seccomp worker)" = "1 1 2" ]
	[ "$(field NoNewPrivs command)" = "$(field NoNewPrivs caller)" ]
}

@test "the worker has none of the probes' maps" {
	there <<-'EOF'
		"$M" -o out.txt -- sh -ec 'cat /proc/$PPID/maps >tracer
			cat "/proc/$(pgrep -P $PPID -x memtrace-files)/maps" >worker'
	EOF
	says anon_inode:bpf-map tracer
	says '[stack]' worker
	run ! grep anon_inode: worker
}
