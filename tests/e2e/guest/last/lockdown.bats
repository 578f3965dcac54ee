#!/usr/bin/env bats
# Lockdown cannot be undone, so it is the last thing that a guest does.
load ../../helpers

@test "lockdown is named, whether or not securityfs is mounted" {
	there <<-'EOF'
		mount -t securityfs securityfs /sys/kernel/security
		echo confidentiality >/sys/kernel/security/lockdown
	EOF
	refuses 1 'lockdown.*lockdown=integrity' <<<'"$M" --all'
	refuses 1 'lockdown.*lockdown=integrity' <<<'umount /sys/kernel/security; "$M" --all'
}
