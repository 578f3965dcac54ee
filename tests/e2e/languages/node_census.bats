#!/usr/bin/env bats
# What fills Node's heap, and who keeps its Buffers. ALL_VERSIONS=1 tries every release that is known.
load ../helpers
load marks

SOURCES=$E2E/../workloads/node

setup_file() {
	local release node way
	export RELEASES='20 26'
	[ -z "${ALL_VERSIONS:-}" ] || RELEASES='20 22 24 26'
	cd "$BATS_FILE_TMPDIR" || return
	for release in $RELEASES; do
		node=$("$E2E/../lab/runtime" "nodejs-$release")/bin/node
		for way in instances strings entries arrays large_arrays small_buffers large_buffers; do
			echo "$release-$way $node $SOURCES/keeps.js $way 80"
		done
	done >lines
	cat >>lines <<-EOF
		closures $node $SOURCES/keeps.js closures 80
		full $node --max-old-space-size=96 --max-semi-space-size=4 $SOURCES/keeps.js instances 200
	EOF
	record <lines
}

# each WAY FILTER: over the summary of every release.
each() {
	local release
	for release in $RELEASES; do
		recorded "$release-$1" 0
		expect "summaries | one | $2"
	done
}

# fills TYPE: a filter over a finding or a summary.
fills() {
	echo "(.census[0].type == \"$1\" and .census[0].bytes > 0.4 * .census_total.bytes and .keepers == null)"
}

@test "instances have the name of their own class, not of its base, and the garbage is not counted" {
	each instances "$(fills Session) and all(.census[:2][]; .type != \"Scratch\") and all(.census[]; .type != \"Entity\")"
}

@test "strings and closures are named as in a heap snapshot" {
	each strings "$(fills '(string)')"
	recorded closures 0
	expect 'summaries | one | any(.census[:3][]; .type == "(closure)") and any(.census[:4][]; .type == "(context)")'
}

@test "a Map's table and an array's elements count with their owner" {
	each entries "$(fills Map)"
	each arrays "$(fills Array)"
	each large_arrays "$(fills Array)"
}

@test "a death at the heap's limit has the census, which adds up to about that limit" {
	recorded full 134
	expect "death | $(fills Session) and .census_total.bytes > 45e6 and .census_total.bytes < 130e6"
}

@test "leaked Buffers have the JavaScript line, and the maker of garbage is no keeper" {
	local innocent='all(.keepers[].stack[]; .function != "churn" and .function != "Scratch")'
	each small_buffers "(.keepers[0] | .basis == \"last_write\" and $(leads_to keepBuffer)) and $innocent"
	each large_buffers "(.keepers[0] | .basis == \"mapping\" and .bytes > 70e6 and $(leads_to keepBuffer)) and $innocent"
}
