#!/usr/bin/env bats
# The runtimes' own limits: on Debian's builds and the newest, or with ALL_VERSIONS=1 on every release.
load ../helpers
load marks

SOURCES=$E2E/../workloads/runtime_limits

# program_of BUILD PROGRAM
program_of() {
	if [ "$1" != "debian-$2" ]; then
		echo "$("$E2E/../lab/runtime" "$1")/bin/$2"
	elif [ "$2" = go ]; then
		printf '%s\n' /usr/lib/go-*/bin/go | head -n 1
	else
		echo "/usr/bin/$2"
	fi
}

java_lines() {
	local java
	java="$(program_of "$1" java) -cp . -Xmx64m -Xss512k -XX:MaxDirectMemorySize=16m"
	cat <<-EOF
		$1-heap $java Limits heap
		$1-slow_heap $java -XX:+UseSerialGC Limits slow_heap
		$1-exits $java -XX:+ExitOnOutOfMemoryError Limits heap
		$1-direct $java Limits direct
		$1-metaspace $java -XX:MaxMetaspaceSize=16m Limits metaspace
		$1-stack $java Limits stack
		$1-caught $java Limits caught
		$1-exception $java Limits exception
		$1-quotes $java Limits quotes
		$1-logs $java Limits logs
		$1-churn $java Limits churn
	EOF
}

setup_file() {
	local name scenario
	export JAVAS='debian-java openjdk-25' NODES=nodejs-26 GOS='debian-go go-1.26'
	[ -z "${ALL_VERSIONS:-}" ] || JAVAS+=' openjdk-21' NODES+=' nodejs-20 nodejs-22 nodejs-24' GOS+=' go-1.22'
	cd "$BATS_FILE_TMPDIR" || return
	javac -d . "$SOURCES/Limits.java"
	{
		for name in $JAVAS; do java_lines "$name"; done
		for name in $NODES; do
			for scenario in heap slow_heap stack exception logs churn; do
				echo "$name-$scenario $(program_of "$name" node) --max-old-space-size=256 $SOURCES/limits.js $scenario"
			done
		done
		for name in $GOS; do
			CGO_ENABLED=0 "$(program_of "$name" go)" build -ldflags '-s -w' -o "$name" "$SOURCES/limits.go"
			for scenario in stack heap deadlock exception; do
				echo "$name-$scenario prlimit --as=2000000000 ./$name $scenario"
			done
		done
	} >lines
	record <lines
}

# each BUILDS SCENARIO STATUS FILTER
each() {
	local name
	for name in $1; do
		recorded "$name-$2" "$3"
		expect "$4"
	done
}

# limit CAUSE RUNTIME SETTING MIB: a jq filter over a finding.
limit() {
	echo "(.kind == \"runtime_limit\" and .cause == \"$1\" and .severity == \"warning\"
		and (.evidence | .runtime == \"$2\" and .setting == \"$3\" and .limit_bytes == $4 * 1048576))"
}

@test "Java's heap: the death points at the limit, its setting and the allocation" {
	each "$JAVAS" heap 1 "death.cause == \"gave_up\" and (behind_death | $(limit heap jvm -Xmx 64) and $(leads_to Limits.fillHeap java_heap))"
	each "$JAVAS" exits 3 "behind_death | $(limit heap jvm -Xmx 64) and $(leads_to Limits.fillHeap java_heap)"
}

@test "Java's direct memory, metaspace and stack each have their own setting" {
	each "$JAVAS" direct 1 "behind_death | $(limit direct_memory jvm -XX:MaxDirectMemorySize 16) and $(leads_to Limits.fillDirect java_direct)"
	each "$JAVAS" metaspace 1 "(findings(\"runtime_limit\") | length == 1)
		and (behind_death | $(limit metaspace jvm -XX:MaxMetaspaceSize 16) and through(\"Limits.fillMetaspace\"))"
	each "$JAVAS" stack 1 "(behind_death | $(limit stack jvm -Xss 0.5) and $(leads_to Limits.descend java_recursion))
		and (death.advice | contains(\"Limits.descend\"))"
}

@test "an OutOfMemoryError that is caught is one warning, and no death" {
	each "$JAVAS" caught 0 "alarms | one | $(limit heap jvm -Xmx 64) and .count == 1"
}

@test "an OutOfMemoryError from before the trace is not reported" {
	there <<-EOF
		java -cp $BATS_FILE_TMPDIR -Xmx64m Limits caught_earlier >said &
		until_true grep -q ready said
		watch -p \$!
		sleep 3
		stop_watching
	EOF
	expect 'alarms == [] and (summaries | length == 1)'
}

@test "V8's heap and stack have their settings, and the line" {
	each "$NODES" heap 134 "(death | .cause == \"abort\" and .evidence.reason == \"allocation_failed\")
		and (behind_death | $(limit heap v8 --max-old-space-size 256) and $(leads_to heap node_heap))"
	each "$NODES" stack 1 "behind_death | .cause == \"stack\" and .evidence.setting == \"--stack-size\" and $(leads_to descend node_recursion)"
}

@test "a heap that fills slowly is warned of once, before it is full" {
	local warned='alarms | map(.cause)[:2] == ["runtime_heap", "heap"]
		and (.[0].evidence | .used_bytes >= 0.85 * .room_bytes and .limit_bytes >= .room_bytes)'
	each "$JAVAS" slow_heap 1 "$warned"
	each "$NODES" slow_heap 134 "$warned"
}

@test "Go's stack limit has its value and the recursion, and its out of memory the refusal" {
	each "$GOS" stack 2 "death.evidence.last_words == \"fatal error: stack overflow\"
		and (behind_death | $(limit stack go debug.SetMaxStack 16) and $(leads_to main.descend go_recursion))"
	each "$GOS" heap 2 "(death.evidence.last_words | contains(\"out of memory\"))
		and (behind_death | .cause == \"rlimit_as\" and $(leads_to main.fill go_heap))"
}

@test "an error that is only quoted, or logged and survived, is not what the process died of" {
	each "$JAVAS" quotes 1 'findings == []'
	each "$JAVAS $NODES" logs 3 'alarms == []'
}

@test "garbage, an ordinary exception and a deadlock are no alarm" {
	each "$JAVAS $NODES" churn 0 'alarms == []'
	each "$JAVAS $NODES" exception 1 'alarms == []'
	each "$GOS" exception 2 'alarms == []'
	each "$GOS" deadlock 2 'alarms == []'
}
