#!/usr/bin/env bats
# Real, healthy programs side by side under the service's settings. Any warning is a false alarm.
load ../e2e/helpers

setup_file() {
	local package trees=()
	for package in postgresql-15 postgresql-client-15 libpq5 libpython3.11-testsuite; do
		trees+=("$("$E2E/../../scripts/debian-package" bookworm main amd64 $package)/usr")
	done
	cd "$BATS_FILE_TMPDIR" || return
	OUT=$PWD GUEST_S=3000 GUEST_MB=3072 "$E2E/../lab/guest" 6.12 "cd /out && E2E=$E2E M=$MEMTRACE \
		bash $BATS_TEST_DIRNAME/mixed_load.bash ${trees[*]}" 3>&-
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "each program did its work" {
	says 'building package' build.log
	says 'number of transactions actually processed: 600/600' database.log
	[ "$(head -c 4 page.png | tail -c 3)" = PNG ]
	grep -E '^Ran [0-9]{2,} tests' suite.log
	says 'killed]' suite.log
	says 'successful run completed' suite.log
}

@test "a package build, a database, a browser and a suite that kills its children raise no warning" {
	jq -rs '"# \(last.events) events, \(last.lost) lost; notices: \(map(select(.severity == "notice").cause))"' out.json >&3
	expect 'alarms == [] and last.type == "end"'
}
