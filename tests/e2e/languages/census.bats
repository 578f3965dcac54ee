#!/usr/bin/env bats
# What fills a JVM's heap. ALL_VERSIONS=1 tries every release that is known.
load ../helpers

SOURCE=$E2E/../workloads/census/Hoard.java
COLLECTORS='G1 Serial Parallel'

# home RELEASE
home() {
	if [ "$1" = debian ]; then echo /usr; else "$E2E/../lab/runtime" "openjdk-$1"; fi
}

setup_file() {
	local release collector java
	export RELEASES='debian 25' CLASSPATH=$BATS_FILE_TMPDIR
	[ -z "${ALL_VERSIONS:-}" ] || RELEASES='debian 21 25'
	cd "$BATS_FILE_TMPDIR" || return
	javac -d . "$SOURCE"
	for release in $RELEASES; do
		java="$(home "$release")/bin/java -cp $PWD -Xmx256m"
		for collector in $COLLECTORS; do
			echo "$release-$collector $java -XX:+Use${collector}GC Hoard tickets 100 2000"
		done
	done >lines
	cat >>lines <<-EOF
		compact $java -XX:+UseG1GC -XX:+UseCompactObjectHeaders Hoard tickets 100 2000
		humongous $java -XX:+UseG1GC Hoard huge 120 2000
		unwalkable $java -XX:+UseZGC Hoard tickets 60 1000
		wide java -cp $PWD -Xmx256m -XX:-UseCompressedClassPointers -XX:-UseCompressedOops Hoard tickets 80 2000
		full java -cp $PWD -Xmx96m -XX:+UseSerialGC -XX:+ExitOnOutOfMemoryError Hoard tickets 120 9000
		buffers java -cp $PWD -Xmx256m -Xmn16m Hoard buffers 150 1500
		small-buffers java -cp $PWD -Xmx256m -Xmn16m Hoard small-buffers 200 3000
		healthy java -cp $PWD -Xmx64m Hoard nothing 150 2000
	EOF
	record <lines
}

# shellcheck disable=SC2016
TICKETS='([.census[:2][].type] == ["Hoard$Ticket", "java.util.LinkedList$Node"]) and .keepers == null'

@test "the summary of a JVM that has exited has the leaked type, and not the garbage" {
	for release in $RELEASES; do
		for collector in $COLLECTORS; do
			recorded "$release-$collector" 0
			expect "summaries | one | $TICKETS and .census[0].bytes > 10e6 and .census[0].bytes < 75e6"
		done
	done
}

@test "headers may be compact or wide" {
	for name in compact wide; do
		recorded $name 0
		expect 'summaries | one | [.census[:2][].type] | sort == ["Hoard$Ticket", "java.util.LinkedList$Node"]'
	done
}

@test "an array that spans regions counts once" {
	recorded humongous 0
	expect 'summaries | one | .census[0] | .type == "long[]" and .bytes % 20971520 < 1e6 and .bytes < 127e6'
}

@test "a collector that cannot be walked gets no census" {
	recorded unwalkable 0
	expect 'summaries | one | .census == null'
}

@test "the warning has a fresh census, and the death the latest" {
	recorded full 3
	expect "findings(\"near_limit\"; \"runtime_heap\") | one | $TICKETS and .census_total.age_ns < 2e8"
	expect "death | $TICKETS and .census_total.bytes > 60e6"
}

@test "direct buffers have their Java line as keeper, and the maker of garbage is none" {
	local line
	line=$(grep -n '// at keepBuffer$' "$SOURCE" | cut -d: -f1)
	for run in buffers:mapping small-buffers:last_write; do
		recorded "${run%:*}" 0
		expect "summaries | one | (.keepers[0] | .basis == \"${run#*:}\" and .bytes > 100e6 and .bytes < 270e6
			and any(.stack[]; .function == \"Hoard.keepBuffer\" and .line == $line))
			and all(.keepers[]; through(\"Hoard.litter\") | not)"
	done
}

@test "a program that only makes garbage has no warning and no keeper" {
	recorded healthy 0
	expect '(alarms | length == 0) and (summaries | one | .keepers == null)'
}

@test "a heap that was touched in advance has a census at auto detail" {
	there <<-EOF
		"\$M" --json -o out.json --detail auto -- java -cp $CLASSPATH -XX:+UseG1GC -Xms128m -Xmx128m \
			-XX:+AlwaysPreTouch Hoard tickets 100 3000
	EOF
	expect "summaries | one | $TICKETS"
}

@test "the census of a running JVM agrees with its own histogram" {
	there <<-EOF
		java -cp $CLASSPATH -XX:+UseSerialGC -Xmx220m Hoard mixed 150 0 wait >said &
		java=\$!
		until_true grep -q ready said
		jcmd \$java GC.class_histogram >histogram
		watch -p \$java
		stop_watching
	EOF
	local row
	for row in 'byte[] [B' 'Hoard$Ticket Hoard$Ticket' 'java.lang.String[][] [[Ljava.lang.String;'; do
		expect "summaries | one | .census | map(select(.type == \"${row% *}\")) | one
			| .bytes - $(awk -v name="${row#* }" '$4 == name { print $3 }' histogram) | fabs < 12e6"
	done
}
