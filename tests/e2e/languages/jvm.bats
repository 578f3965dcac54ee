#!/usr/bin/env bats
# HotSpot's frames, in the interpreter and from each compiler. ALL_VERSIONS=1 tries every release that is known.
load ../helpers

SOURCES=$E2E/../workloads/java

declare -gA TIERS=([interpreter]=-Xint [c1]='-Xbatch -XX:TieredStopAtLevel=1' [c2]='-Xbatch -XX:-TieredCompilation')

# launcher RELEASE
launcher() {
	local java=/usr/bin/java
	[ "$1" = debian ] || java=$("$E2E/../lab/runtime" "openjdk-$1")/bin/java
	echo "$java -cp $BATS_FILE_TMPDIR -Xmx64m -XX:ErrorFile=/dev/null"
}

setup_file() {
	local release java tier scenario
	export RELEASES='debian 25'
	[ -z "${ALL_VERSIONS:-}" ] || RELEASES='debian 21 25'
	cd "$BATS_FILE_TMPDIR" || return
	javac -XDignore.symbol.file -d . "$SOURCES"/*.java
	for release in $RELEASES; do
		java=$(launcher "$release")
		for tier in "${!TIERS[@]}"; do
			for scenario in native crash overflow; do
				echo "$release-$tier-$scenario $java ${TIERS[$tier]} com.shop.Orders $scenario"
			done
			echo "$release-$tier-huge $java ${TIERS[$tier]} com.shop.Orders huge caught"
			echo "$release-$tier-touch $java ${TIERS[$tier]} -XX:+UseSerialGC -Xmx400m -Xmn300m com.shop.Orders touch"
		done
		echo "$release-deoptimized $java ${TIERS[c2]} -XX:CompileCommand=dontinline,*::reform com.shop.Orders deoptimized"
		echo "$release-direct $java -XX:MaxDirectMemorySize=8m com.shop.Orders direct caught"
		echo "$release-metaspace $java -XX:MaxMetaspaceSize=16m com.shop.Orders metaspace caught"
		echo "$release-healthy $java -XX:MaxDirectMemorySize=8m com.shop.Orders healthy"
		for scenario in nested thread heap; do echo "$release-$scenario $java com.shop.Orders $scenario"; done
		for scenario in G1 Serial Parallel; do echo "$release-$scenario $java -XX:+Use${scenario}GC Churn 40 2"; done
	done >lines
	record <lines
}

# each SCENARIO STATUS FILTER: of every release.
each() {
	local release
	for release in $RELEASES; do
		recorded "$release-$1" "$2"
		expect "$3"
	done
}

each_tier() {
	local tier
	for tier in "${!TIERS[@]}"; do each "$tier-$1" "${@:2}"; done
}

# calls METHOD:MARK...: a jq filter over a finding or a site, whose own frames must be exactly these.
calls() {
	local frame expected=
	for frame; do
		expected+="${expected:+,}\"com.shop.${frame%:*} Orders.java:$(grep -n "// at ${frame#*:}$" "$SOURCES/Orders.java" | cut -d: -f1)\""
	done
	echo "([.stack[] | select(.runtime == \"jvm\" and (.function | startswith(\"com.shop.\")))
		| \"\(.function) \(.file):\(.line)\"] == [$expected])"
}

RESERVING=(Orders.reserve:reserve Orders.handle:handle_reserve Orders.serve:serve)
REMEMBERING=(Orders.remember:remember Orders.handle:handle_remember Orders.serve:serve)
REFUSAL='findings("map_failed")[0]'

limit() {
	echo "findings(\"runtime_limit\"; \"$1\") | last"
}

@test "a failed call has Java's frames below the native ones, inlined or not" {
	each_tier native 1 "$REFUSAL | .stack[0].runtime == null and through(\"jdk.internal.misc.Unsafe.allocateMemory0\")
		and $(calls "${RESERVING[@]}" Orders.fail:native Orders.main:main)"
	each interpreter-native 1 "$REFUSAL | all(.stack[]; .runtime == null or .inlined == null)"
	each c2-native 1 "$REFUSAL | any(.stack[]; .function == \"com.shop.Orders.handle\" and .inlined)"
}

@test "the walk goes through the JVM's own calls and a lambda, and decodes names" {
	each nested 1 "$REFUSAL | (functions | map(select(. // \"\" | startswith(\"com.shop.\")))[3:]
		== [\"com.shop.Orders\$Startup.\" + (\"größe\", \"lambda\$static\$0\", \"<clinit>\"), \"com.shop.Orders.\" + (\"fail\", \"main\")])"
}

@test "a frame whose compiled code has been given up keeps its line" {
	each deoptimized 1 "$REFUSAL | .stack |= map(select(.function != \"com.shop.Orders.reform\"))
		| $(calls Orders.reserve:reserve Orders.charge:charge Orders.fail:deoptimized Orders.main:main)"
}

@test "a crash has its callers, and in compiled code no line that the compiler did not note" {
	each interpreter-crash 134 "death | $(calls Orders.store:store Orders.handle:handle_store Orders.serve:serve Orders.fail:crash Orders.main:main)"
	for tier in c1 c2; do
		each "$tier-crash" 134 "death | .cause == \"null_pointer\" and (.stack[0] | .function == \"com.shop.Orders.serve\")
			and (.stack |= .[1:] | $(calls Orders.fail:crash Orders.main:main))"
	done
}

@test "page faults have the line of the allocation, though the process is killed" {
	each_tier touch 137 "death.sites[0] | .stack |= .[:(map(.function) | index(\"com.shop.Orders.serve\")) + 1]
		| $(calls "${REMEMBERING[@]}")"
}

@test "a stack overflow has the method that recurses" {
	each_tier overflow 1 "death.stack | length > 20 and all(.[]; .function == \"com.shop.Orders.descend\")"
}

@test "an OutOfMemoryError has the stack that threw it, caught or not, on any thread" {
	each_tier huge 0 "$(limit heap) | $(calls "${REMEMBERING[@]}" Orders.fail:huge Orders.main:main)"
	each heap 1 "behind_death | .cause == \"heap\" and through(\"com.shop.Orders.fill\")"
	each thread 0 "$(limit heap) | $(calls "${REMEMBERING[@]}" 'Orders.lambda$fail$0:thread')"
	each direct 0 "$(limit direct_memory) | .evidence.limit_bytes == 8388608 and $(calls Orders.buffer:buffer Orders.fail:direct Orders.main:main)"
	each metaspace 0 "$(limit metaspace) | .evidence.limit_bytes == 16777216 and $(calls 'Orders$Loader.define:define' Orders.fail:metaspace Orders.main:main)"
}

@test "collections, ordinary exceptions and a heap that is full of garbage raise no alarm" {
	for scenario in healthy G1 Serial Parallel; do
		each "$scenario" 0 'alarms == [] and (summaries | length == 1)'
	done
}

@test "with -p, in namespaces of its own, and gone before memtrace reads a record" {
	launcher "${RELEASES##* }" >java_line
	there <<-'EOF'
		unshare -mpf --kill-child --mount-proc $(cat java_line) com.shop.Orders huge wait 2>log &
		outer=$!
		until_true test -e waiting
		watch -p "$(pgrep -P $outer)"
		until_true sh -c "ls -l /proc/$tracer/fd | grep -q perf_event"
		until_true grep -q 'poll' "/proc/$tracer/wchan"
		stop_tracer
		touch go
		ends_with 1 wait $outer
		kill -CONT "$tracer"
		wait "$tracer" || true
	EOF
	expect "$(limit heap) | $(calls "${REMEMBERING[@]}" Orders.fail:huge Orders.main:main)"
}

@test "no breakpoint is set at light detail, nor at auto while the heap has room" {
	launcher debian >java_line
	there <<-'EOF'
		$(cat java_line) com.shop.Orders healthy wait &
		java=$!
		until_true test -e waiting
		for detail in light auto full; do
			rm -f out.json
			watch --detail $detail -p $java
			sleep 1
			ls -l "/proc/$tracer/fd" | { grep -c perf_event || true; } >$detail
			stop_watching
		done
	EOF
	[ "$(cat light) $(cat auto)" = "0 0" ]
	[ "$(cat full)" -gt 0 ]
}

@test "a release that is not known has native frames alone" {
	[ -n "${ALL_VERSIONS:-}" ] || skip "needs ALL_VERSIONS=1"
	launcher 22 >java_line
	there <<<'ends_with 1 "$M" --json -o out.json -- $(cat java_line) com.shop.Orders native 2>log'
	expect "$REFUSAL | (.stack | length > 0 and all(.[]; .runtime == null)) and (tostring | contains(\"Java 22\"))"
}
