#!/usr/bin/env bats
load ../../helpers

@test "top shows the whole machine: a container that fills, what only RAM limits, and an OOM kill" {
	there <<-'EOF'
		. "$E2E/terminal.bash"
		mkdir -p /dev/pts
		mount -t devpts devpts /dev/pts
		container=docker-7e57c0de4b1d7e57c0de4b1d7e57c0de4b1d7e57c0de4b1d7e57c0de4b1d7e57.scope
		mkdir /sys/fs/cgroup/$container
		echo 96M >/sys/fs/cgroup/$container/memory.max
		in_cgroup $container "$W/pressure" touch_and_stay 24 &
		until_true rm waiting
		in_cgroup $container "$W/growth" drip 1 &
		until_true rm waiting
		cp "$W/pressure" /tmp/unlimited
		/tmp/unlimited touch_and_stay 32 &
		until_true rm waiting
		open_terminal 140 60
		enter "'$M' top --interval 1"
		shows '^ +\d+ (pressure|growth) +cgroup_memory +[1-9]\d\.\d +\S+M +96M +\+\S+ +\d+[smh] .* 7e57c0de4b1d \S.*\n.* cgroup_memory .* 7e57c0de4b1d \S.*\n'
		shows '7e57c0de4b1d \S.*\n(.*\n)* +\d+ unlimited +system_memory +\d+\.\d +3\d\S*M .* -$'
		echo 1 >/sys/fs/cgroup/$container/memory.oom.group
		echo 8M >/sys/fs/cgroup/$container/memory.max
		shows '^Recent findings.*\n(.*\n)*.*pressure\[\d+\] .*OOM'
		press q
		prompt_is_back
		until_true rmdir /sys/fs/cgroup/$container
	EOF
}
