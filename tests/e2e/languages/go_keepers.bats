#!/usr/bin/env bats
# Who keeps Go's heap, by the runtime's own profile. ALL_VERSIONS=1 builds in every way with every release.
load ../helpers
load marks

SOURCES=$E2E/../workloads/go

# build RELEASE KIND
build() {
	local go flags=() cgo=0 files=(keepers.go)
	go=$(printf '%s\n' /usr/lib/go-*/bin/go | head -n 1)
	[ "$1" = debian ] || go=$("$E2E/../lab/runtime" "go-$1")/bin/go
	[[ $2 != *stripped* ]] || flags+=(-ldflags "-s -w")
	[[ $2 != *pie* ]] || flags+=(-buildmode=pie)
	[[ $2 != *debug* ]] || flags+=(-gcflags "all=-N -l")
	[[ $2 != *cgo* ]] || { cgo=1 && files+=(keepers_with_c.go); }
	[ "$2" = off ] || files+=(keepers_profiled.go)
	CGO_ENABLED=$cgo CC=gcc "$go" build "${flags[@]}" -o "$1-$2" "${files[@]/#/$SOURCES/}"
}

setup_file() {
	local builds=(debian-stripped debian-cgo_pie 1.26-stripped_pie) name
	[ -z "${ALL_VERSIONS:-}" ] || builds=({debian,1.22,1.26}-{plain,debug,stripped,stripped_pie,cgo_pie,cgo_stripped_pie})
	cd "$BATS_FILE_TMPDIR" || return
	export BUILDS=${builds[*]}
	for name in "${builds[@]}" debian-off; do build "${name%-*}" "${name#*-}"; done
	{
		for name in "${builds[@]}"; do echo "$name ./$name serve 64"; done
		for name in goroutines some slice documents buffers; do echo "$name ./1.26-stripped_pie $name 64"; done
		echo "churn env GOGC=3000 ./1.26-stripped_pie churn 64"
		echo "finer env GODEBUG=memprofilerate=65536 ./1.26-stripped_pie serve 64"
		echo "in_c ./debian-cgo_pie in_c 64"
		echo "limited prlimit --as=1200000000 ./debian-stripped serve 2000"
		echo "off ./debian-off serve 64"
		echo "off_limited prlimit --as=1200000000 ./debian-off serve 2000"
	} >lines
	record <lines
}

# keeps FUNCTION [MARK]: a jq filter over a finding or a summary.
keeps() {
	echo "(.keepers[0].bytes >= 0.7 * .keepers_total.bytes and (.keepers[0] | $(leads_to "$@"))
		and all(.keepers[]; .basis == \"runtime_profile\" and (through(\"main.parse\") | not)) and .missing == null)"
}

@test "the keeper is first, with its line and about its size, in every build" {
	for name in $BUILDS; do
		recorded "$name" 0
		expect "summaries[0] | $(keeps main.remember) and (.keepers[0] | .bytes > 35e6 and .bytes < 100e6 and .samples > 60)"
		expect 'alarms == [] and (summaries[0].advice | contains("main.newSession"))'
	done
}

@test "an inlined function and its caller are there once each" {
	for name in $BUILDS; do
		recorded "$name" 0
		expect "summaries[0].keepers[0] | $(leads_to main.newSession) and (functions | map(select(test(\"newSession|remember\")))
			== [\"main.newSession\", \"main.remember\"])"
	done
}

@test "so it is on several goroutines, and where one line makes both the garbage and what is kept" {
	recorded goroutines 0
	expect "summaries[0] | $(keeps main.remember)"
	recorded some 0
	expect "summaries[0] | $(keeps main.decode) and .keepers[0].bytes < 120e6"
}

@test "one huge slice is a keeper, though it is a single sample" {
	recorded slice 0
	expect "summaries[0] | $(keeps main.appendEntry) and .keepers[0].samples < 12"
}

@test "large buffers that are soon garbage do not hide the keeper" {
	recorded buffers 0
	expect "summaries[0] | $(keeps main.remember)"
}

@test "what a library allocates by many paths is added up under its caller" {
	recorded documents 0
	expect "summaries[0] | $(keeps main.storeDocument)"
}

@test "samples are scaled by the program's own rate" {
	recorded finer 0
	expect "summaries[0] | $(keeps main.remember) and (.keepers[0] | .samples > 500 and .bytes > 45e6 and .bytes < 80e6)"
}

@test "a heap that grows with garbage alone has no keeper" {
	recorded churn 0
	expect 'alarms == [] and (summaries[0] | .growth.end_bytes > 50e6 and .keepers == null and .advice == null)'
}

@test "a leak in a cgo program's C is found by its last writer" {
	recorded in_c 0
	expect "summaries[0].keepers | (.[0] | .basis == \"last_write\" and $(leads_to keep_in_c)) and all(.[]; through(\"main.parse\") | not)"
}

@test "the warning before a limit and the death both name the keeper" {
	recorded limited 2
	expect "(findings(\"near_limit\") | one | $(keeps main.remember)) and (death | $(keeps main.remember))"
	expect 'death.summary | contains("main.newSession (keepers.go:")'
}

@test "with the profile off it says so and names nobody, also at a limit" {
	recorded off 0
	expect 'summaries[0] | .keepers == null and .advice == null and (.missing | contains("heap profile is off"))'
	recorded off_limited 2
	expect 'death | (.missing | contains("heap profile is off")) and (.advice | contains("heaptrack") | not)'
	expect 'all(findings[]; .keepers == null and (.summary + .advice | contains("main.") | not))'
}

@test "-p: a leak counts from before the trace, and a larger table that has not grown is left out" {
	ln -s "$BATS_FILE_TMPDIR/debian-stripped" program
	there <<-'EOF'
		GOGC=25 ./program attached 48 &
		target=$!
		until_true test -e waiting
		watch -p $target
		touch go
		until_true test -e grown
		stop_watching
		touch end
	EOF
	expect "summaries[0] | $(keeps main.remember) and .keepers[0].bytes > 70e6 and all(.keepers[]; through(\"main.loadTable\") | not)"
}
