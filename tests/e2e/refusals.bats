#!/usr/bin/env bats
# When memtrace cannot work, it says why and what to do, in one line.
load helpers

@test "without privilege it asks for sudo, and does not run the command" {
	refuses 1 'needs root.*sudo' <<<'setpriv --reuid=65534 /proc/self/fd/9 -p $$ 9<"$M"'
	refuses 125 'CAP_BPF' <<<'setpriv --bounding-set=-all "$M" -- touch ran'
	[ ! -e ran ]
}

@test "root in a user namespace is told that it is not root enough" {
	refuses 1 'user namespace.*sudo' <<<'unshare -r /proc/self/fd/9 -p $$ 9<"$M"'
}

@test "without BTF it names the kernel option" {
	refuses 1 'no BTF.*CONFIG_DEBUG_INFO_BTF' <<<'unshare -m sh -c "mount -t tmpfs none /sys/kernel/btf; exec $M -p $$"'
}

@test "a pid that does not exist" {
	refuses 1 'no process has pid 2147483647; .*ps' <<<'"$M" -p 2147483647'
}

@test "a cgroup that does not exist" {
	refuses 1 'no cgroup v2 at .*; give' <<<'"$M" --cgroup /no/such/group'
}

# bats test_tags=any_kernel
@test "an output that cannot be written" {
	refuses 1 'cannot write to /no/such/file: No such file.*; give -o' <<<'"$M" -o /no/such/file -p $$'
	refuses 125 'cannot write to /dev/full: No space' <<<'"$M" -o /dev/full -- touch ran'
	refuses 125 'cannot write /no/such/file.prom: .*--textfile' <<<'"$M" --textfile /no/such/file.prom -- touch ran'
	[ ! -e ran ]
}

# bats test_tags=any_kernel
@test "a refusal leaves the output file as it was" {
	echo precious >old
	refuses 1 CAP_BPF <<<'setpriv --bounding-set=-all "$M" -o old -p $$'
	refuses 1 CAP_BPF <<<'setpriv --bounding-set=-all "$M" -o new -p $$'
	[ "$(cat old)" = precious ]
	[ ! -e new ]
}

# bats test_tags=any_kernel
@test "a user that does not exist" {
	refuses 125 "no user 'no-such-user'" <<<'"$M" --user no-such-user -- true'
}

# bats test_tags=any_kernel
@test "a bad flag is a usage error" {
	refuses 2 "unknown option '--frobnicate'; .*--help" <<<'"$M" --frobnicate -p 1'
	refuses 2 'add -o FILE' <<<'"$M" --json -- true'
	refuses 2 'nothing to trace' <<<'"$M"'
}

# bats test_tags=any_kernel
@test "--help has examples" {
	there <<<'"$M" --help >help'
	says "sudo memtrace -p 1234" help
}

@test "doctor lists each hook as usable or not, and why" {
	there <<-'EOF'
		MEMTRACE_NO_KPROBES=1 MEMTRACE_NO_FEXIT=1 "$M" doctor >root
		ends_with 1 setpriv --reuid=65534 /proc/self/fd/9 doctor 9<"$M" >user
	EOF
	for hook in sys_exit sched_process_exit signal_deliver mark_victim page_fault_user; do
		grep -E "^  usable +$hook " root
	done
	grep -E '^  unusable +out_of_memory +.*no kprobes.*so an OOM' root
	grep -E '^  unneeded +fexit +.*so sys_exit does its work' root
	grep -E '^  unusable +privilege +.*sudo' user
	grep -E '^  unusable +sys_exit' user
}

# bats test_tags=any_kernel
@test "a wrong letter among others is the one that is named" {
	refuses 2 "unknown option '-x'; explain takes only" <<<'"$M" explain --json -xv'
	refuses 2 "unknown option '-x'; .*--help" <<<'"$M" --json -vx -p 1'
	refuses 2 "unknown option '--verbose=2'" <<<'"$M" explain --verbose=2'
}

# bats test_tags=any_kernel
@test "each command has a help of its own" {
	local command
	for command in explain report top doctor; do
		"$MEMTRACE" $command --help >"./$command"
		says "  memtrace $command " $command
		run ! grep -e --textfile -e '-- COMMAND' $command
	done
	says --folded report
	says --interval top
}
