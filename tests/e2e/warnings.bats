#!/usr/bin/env bats
# --detail auto, and when near_limit does and does not fire.
# bats file_tags=any_kernel
load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	there <<-'EOF'
		"$W/growth" stay_near &
		until_true test -e waiting
		bash -c 'until [ -e go ]; do sleep 0.1; done
			for name in hover twice prefork steady; do "$W/growth" $name & echo $! >$name.pid; wait; done
			ulimit -c 0; "$W/leak32"; "$W/growth" crowd 70' 2>/dev/null &
		watch --detail auto --textfile near.prom -p "$(jobs -p | paste -sd,)"
		jobs -p | head -n 1 >stay_near.pid
		echo >go
		wait %2
		stop_watching
	EOF
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

warnings_of() {
	expect "findings(\"near_limit\") | map(select(.process.pid == $(cat "$1.pid"))) | $2"
}

# It runs while prefork's 70 idle workers are there.
@test "auto detail names a leak at the warning, with the time that is left" {
	warnings_of steady 'one | .cause == "rlimit_as" and held_by("leak_block")
		and (.evidence.seconds_to_limit | . > 0.2 and . < 10)
		and (.sites[0].bytes / 1048576 | . > 300 and . < 400)'
}

@test "auto detail has the history since it was switched on, and the whole layout" {
	warnings_of steady 'one | .history.limit == .evidence.limit_bytes and (levels | length > 20 and last - first > 300e6)
		and mapped_bytes == .evidence.used_bytes and drawn_for(0) == .sites[0].bytes'
	expect has_sound_pictures
}

@test "auto detail names a leak that is over in milliseconds" {
	expect 'death | .process.comm == "leak32" and held_by("interop_copy_frame")'
}

@test "helpers that share its memory cost a process none of its sites" {
	warnings_of prefork 'one | held_by("leak_block") and .sites[0].bytes > 200e6'
}

@test "hovering about the warning level is one crossing" {
	warnings_of hover 'length == 1'
}

@test "a burst of crossings is one, and a later one is told again" {
	warnings_of twice 'length == 2'
}

@test "a process that was near its limit at the start is found, and no time left is guessed" {
	warnings_of stay_near 'one | .cause == "rlimit_as" and .evidence.seconds_to_limit == null'
	grep -E '^memtrace_limit_usage_ratio\{limit="rlimit_as",comm="growth",workload="[^"]+"\} 0\.92' near.prom
}

@test "past the cap on full detail, a process is still warned of" {
	expect 'findings("near_limit") | .[-70:] | all(.[]; .process.comm == "growth")
		and (map(select(any(.sites[]?; through("leak_block")))) | length | . >= 62 and . <= 64)'
}

@test "two threads that cross a limit together are warned of once" {
	cd "$BATS_TEST_TMPDIR"
	there <<<'"$M" --json -o out.json --detail light -- "$W/growth" together 200'
	expect 'findings("near_limit") | group_by(.process.pid) | length == 200 and all(length == 1)'
}

@test "the peak is known after the main thread has exited" {
	cd "$BATS_TEST_TMPDIR"
	there <<-'EOF'
		"$W/growth" headless &
		watch -p $!
		touch go
		until_true test -e waiting
		stop_watching
	EOF
	expect 'summaries | one | .peak_rss_bytes >= 64 * 1048576'
}
