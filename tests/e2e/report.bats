#!/usr/bin/env bats
# memtrace report: pages as a browser shows them, folded stacks, and files that are damaged or hostile.
# bats file_tags=any_kernel
load helpers

FIXTURES=$BATS_TEST_DIRNAME/../fixtures
LEAK=$FIXTURES/schema-1.jsonl
HOSTILE="</title></svg><img src=x onerror=alert(1)>'\"><script>alert(2)</script>&amp;%s%n;"

# One trace and one browser for the whole file, as each takes seconds to start.
setup_file() {
	local name
	record <<-'EOF'
		leak $W/leak32
		fragmentation $W/limits32 bbolt
		use_after_unmap $W/use_after_unmap
		many_mappings $W/split
		healthy sleep 0
	EOF
	for name in leak fragmentation use_after_unmap many_mappings healthy; do
		recorded $name "$(cat $name.status)"
		{ head -n 1 all.json && cat out.json && tail -n 1 all.json; } >$name.jsonl
	done
	there <<-'EOF'
		"$W/keeps" steady 400 &
		target=$!
		watch -p $target
		start=$(ps -o rss= -p $target)
		has_grown() { [ "$(ps -o rss= -p $target)" -gt $((start + 20000)) ]; }
		until_true has_grown
		stop_watching
		mv out.json grew.jsonl
	EOF
	cp "$FIXTURES"/traces/*.jsonl .
	jq -c 'if .kind == "oom_kill" then .census = [{type: "Order", bytes: 6e7}, {type: "<byte[]>", bytes: 2e7}]
		| .census_total = {bytes: 1e8} else . end' oom_kill.jsonl >census.jsonl
	"$MEMTRACE" explain --json "$FIXTURES/logs/linux-6.12.log" | jq -c 'select(.kind | . == null or . == "oom_kill")' >log.jsonl
	jq -c --arg name "$HOSTILE"$'\e\n\u202e' 'walk(if type == "object" then with_entries(
		if (.value | type) == "string" and (.key | IN("type", "time", "severity", "kind", "id", "caused_by") | not)
			and (.value | startswith("0x") | not) then .value = $name + .value else . end) else . end)
		| .evidence[$name] = $name' use_after_unmap.jsonl oom_kill.jsonl log.jsonl >hostile.jsonl
	for name in *.jsonl; do "$MEMTRACE" report "$name" -o "${name%.jsonl}.html"; done
	sed "s|<main>|&<img src='elsewhere.png'>|" healthy.html >control.html
	timeout -k 5 300 node "$E2E/browser.js" ./*.html 3>&-
}

# shows NAME FILTER: the page loaded cleanly, and the jq filter is true of what browser.js saw.
shows() {
	jq -e --arg hostile "$HOSTILE" '
		def shapes($figure; $class): [.figures[$figure].shapes[] | select(.class | index($class))];
		def titled($text): map(select(.title | contains($text)));
		def near($wanted): . > $wanted * 0.97 and . < $wanted * 1.03;
		.problems == [] and .requests == [] and (.overflows | not) and ('"$2)" "$BATS_FILE_TMPDIR/$1.seen" && return
	echo "not true: $2"
	jq -r '({problems, requests, overflows} | tojson), .text[:4000]' "$BATS_FILE_TMPDIR/$1.seen"
	return 1
}

report() {
	"$MEMTRACE" report "$@" -o page.html
}

verdicts() {
	grep -c '<h2>' page.html
}

@test "a leak's page: the verdict, the climb to the limit, the full space and its holder" {
	shows leak '.verdicts | length == 1 and (.[0] | test("^leak32.*crashed: out of 32-bit address space"))'
	shows leak '.text | test("Held by\\s+interop_copy_frame.*from 25. calls") and test("Crashed in\\s+drv_fence_create")
		and test("Next Release what") and test("libdrv32.so\\s+[0-9a-f]{40}") and (test("incomplete|Not drawn") | not)'
	shows leak '(.figures.timeline.text | contains("limit 4 GiB")) and (shapes("timeline"; "pin")
		| (titled("failed to mmap") | any(.title | endswith(" times)"))) and (last.title | contains("crashed"))
		and map(.x) == (map(.x) | sort))'
	shows leak '(shapes("map"; "track") | map(.width) | add) as $all
		| (shapes("map"; "h0") | titled("interop_copy_frame") | map(.width) | add | near($all))
		and (shapes("map"; "wanted") | map(.width) | add | near($all / 256))'
	shows leak '(shapes("flame"; "fill") | titled("interop_copy_frame")[0]) as $cell
		| $cell.width > 900 and $cell.colour == shapes("map"; "h0")[0].colour'
}

@test "fragmentation's page draws the request to scale against the largest gap, and blames no holder" {
	shows fragmentation '(.verdicts[0] | contains("too fragmented for 1 GiB")) and (.text | contains("Held by") | not)'
	shows fragmentation '(shapes("map"; "gap") | map(.width) | max) as $gap
		| shapes("map"; "wanted")[0].width | near(2 * $gap)'
	shows fragmentation '(.figures.map.text | contains("bbolt"))
		and (shapes("request"; "fill") | .[0].width / .[1].width | near(2))'
}

@test "a gap below the stack is too small by the kernel's guard, though it looks large enough" {
	local finding='{schema: 1, type: "finding", severity: "warning", cause: "fragmentation",
		evidence: {requested_bytes: 16777216, largest_gap_bytes: 15728640},
		layout: {ranges: [{start: "0x0", end: "0xf0000000"}, {start: "0xf1000000", end: "0xf1021000", name: $name}]}}'
	jq -nc --arg name '[stack]' "$finding" | report -
	says "16 MiB wanted" page.html
	jq -nc --arg name other "$finding" | report -
	run ! grep -q "16 MiB wanted" page.html
}

@test "a use after unmap's page puts the address inside the released range, with all three stacks" {
	shows use_after_unmap '.text | test("Mapped in\\s+create_buffer") and test("Released in\\s+release_buffer")
		and test("Crashed in\\s+libvendor.so\\+0x") and test("by munmap on thread cleanup")'
	shows use_after_unmap 'shapes("near"; "released")[0] as $range | shapes("near"; "mark")[0].x
		| . >= $range.x - 2 and . < $range.x + $range.width / 50'
	shows use_after_unmap '[.figures.map.text | scan("main, line [0-9]+")] | unique | length == 2'
	shows use_after_unmap 'shapes("timeline"; "pin") | map(.title) | (.[0] | contains("mapped by create_buffer"))
		and (.[1] | contains("released by release_buffer")) and (.[2] | contains("crashed"))'
}

@test "an OOM kill's page: what filled the cgroup, who touched it, and what is estimated" {
	shows oom_kill '(.verdicts[0] | contains("OOM killer")) and (.figures.usage.text | test("Anonymous memory\\s+128 MiB"))'
	shows oom_kill '(.figures.timeline.text | contains("limit 128 MiB") and contains("estimates"))
		and (shapes("timeline"; "estimated") | length == 1)'
	shows oom_kill '.figures.map.text | contains("fill < fill_huge_pages") and contains("fill < fill_pool")'
	shows oom_kill '(.figures.flame.text | contains("Who first touched") and contains("estimated")) and (shapes("flame"; "pale")
		| titled("fill_huge_pages")[0].width / titled("run_scenario")[0].width | near(70 / 128))'
}

@test "a GPU fault's page: the Xid, the range that was freed or overrun, and the death that followed" {
	shows gpu_fault '.text | test("Xid\\s+31") and contains("NVRM: Xid") and test("Released in\\s.*drop_tensor")'
	shows gpu_fault 'shapes("near"; "released")[0] as $range
		| (shapes("near"; "mark")[0].x - $range.x) / $range.width | near(1 / 4)'
	shows gpu_deaths '(.figures.timeline.text | startswith("GPU memory")) and (shapes("timeline"; "pin") | map(.title)
		| length == 2 and (.[0] | contains("a GPU write through a null pointer")) and (.[1] | contains("crashed")))'
	shows gpu_deaths '(.figures.near.text | contains("the first byte past the range"))
		and (.text | contains("The GPU\u0027s address space") and test("Held by\\s+make_managed"))'
}

@test "a healthy run's page has its peaks and holders; explain's has the biggest tasks, and says what is absent" {
	shows healthy '(.verdicts[0] | endswith("exited with status 0.")) and (.text | contains("Peak resident"))
		and (.figures | keys == ["flame"])'
	shows log '(.figures | keys == ["tasks", "usage"]) and (.figures.tasks.text | test("pressure\\[173\\], killed"))
		and (.text | contains("What filled the machine") and contains("no map of the address space"))'
}

@test "a process that grew with no finding: the page leads with its keeper, and has the curve" {
	expect 'findings == [] and (summaries | one | has_sound_history and .history.measure == "resident_bytes"
		and (levels | length > 10) and (levels | first) == .growth.start_bytes and (levels | last) == .growth.end_bytes)' \
		"$BATS_FILE_TMPDIR/grew.jsonl"
	shows grew '(.verdicts[0] | test("^keeps.* grew from .*: remember .keeps.c:[0-9]+. kept"))
		and (.text | test("Kept by\\s+.* samples.\\s+remember") and contains("still running") and (contains("Heap grown by") | not))'
	shows grew '(.figures.timeline.text | contains("Resident memory")) and shapes("timeline"; "curve")[0].width > 800
		and (shapes("keepers"; "fill") | titled("remember")[0].width > 650)'
}

@test "a first toucher is never called a keeper, and a census is drawn to scale" {
	shows oom_kill '.text | test("First touched by\\s+fill.*may be innocent") and (test("Kept by|Who keeps") | not)'
	shows census '(.figures.census.text | contains("<byte[]>")) and (.text | test("Heap has.*\\s+57.2 MiB .60%.\\s+Order"))
		and (shapes("census"; "fill") | .[0].width / .[1].width | near(3))'
}

@test "folded stacks and a profile have the keepers, where there are some" {
	local trace=$BATS_FILE_TMPDIR/grew.jsonl bytes
	bytes=$(jq 'select(.keepers).keepers[0].bytes' "$trace")
	"$MEMTRACE" report --folded "$trace" | grep -E "^kept bytes;keeps.*;steady;remember.* $bytes$"
	"$MEMTRACE" report "$trace" --pprof -o kept.pb.gz
	gzip -t kept.pb.gz
	go tool pprof -top -unit=B kept.pb.gz | tee top
	says 'Type: inuse_space' top
	grep -E "^ *${bytes}B .* remember$" top
	go tool pprof -top -sample_index=samples kept.pb.gz |
		grep -E "^ *$(jq 'select(.keepers).keepers[0].samples' "$trace") .* remember$"
	go tool pprof -list remember -unit=B -source_path="$E2E/../.." kept.pb.gz | grep -E "^ *${bytes}B .*// at remember$"
}

@test "a profile of the first release's file has its holders, and is never written to a terminal" {
	"$MEMTRACE" report --pprof - <"$LEAK" >held.pb.gz
	go tool pprof -top -lines held.pb.gz | grep -E '^ *3.97GB .* interop_copy_frame .*leak32.c:10$'
	go tool pprof -tags held.pb.gz | grep -E '3.97?GB|4.0GB' | grep -F 'leak32['
	for to in '' '-o /dev/stdout' '-o /dev/tty'; do
		run -2 script -qec "'$MEMTRACE' report --pprof '$LEAK' $to" /dev/null </dev/null
		[[ $output == *'a profile is binary'*'-o FILE.pb.gz'* ]]
	done
	run -2 "$MEMTRACE" report --pprof --folded "$LEAK"
	run -1 "$MEMTRACE" report --pprof "$BATS_FILE_TMPDIR/log.jsonl" -o none.pb.gz
	[ ! -e none.pb.gz ]
}

@test "the page follows a dark theme but prints in dark ink, and its policy refuses to load anything" {
	shows leak '.ink.dark != .ink.light and .ink.print == .ink.light'
	jq -e '.problems | any(contains("Content Security Policy"))' "$BATS_FILE_TMPDIR/control.seen"
}

@test "65,000 mappings give a small page, and count as mappings" {
	[ "$(cat "$BATS_FILE_TMPDIR/max_map_count")" -le 1048576 ] || skip "vm.max_map_count is too high to reach"
	shows many_mappings '(.verdicts[0] | contains("out of mappings")) and (.figures.flame.text | contains("gc_remap"))'
	[ "$(stat -c %s "$BATS_FILE_TMPDIR/many_mappings.html")" -lt 2000000 ]
	"$MEMTRACE" report --folded "$BATS_FILE_TMPDIR/many_mappings.jsonl" |
		awk '/^mappings;.*;main;gc_remap;/ { sum += $NF } END { exit !(sum > 65000) }'
}

@test "hostile names stay text, in the page and in folded stacks" {
	shows hostile '(.verdicts | length == 4 and all(startswith($hostile + "\\x1b\\x0a")))
		and (.tags - ["img", "script"] == .tags) and (shapes("flame"; "fill") | titled($hostile) != [])
		and (shapes("map"; "hover") | titled($hostile) != [])'
	jq -c '(.sites[]?.stack[]? | select(.function == "main")).function = "a;b\nc 12"' "$LEAK" >names.jsonl
	"$MEMTRACE" report --folded names.jsonl >folded
	says ';a:b\x0ac_12;interop_copy_frame;' folded
}

@test "folded stacks count each process once, outermost frame first" {
	"$MEMTRACE" report --folded - <"$LEAK" >folded
	grep -E '^mapped bytes;leak32\[[0-9]+\];_start;.*;main;interop_copy_frame;.* 4261412864$' folded
	cat "$LEAK" "$LEAK" | "$MEMTRACE" report --folded - | cmp - folded
	cat "$LEAK" "$FIXTURES/traces/oom_kill.jsonl" | "$MEMTRACE" report --folded - 2>errors | cmp - folded
	says "leave out 1 process measured otherwise" errors
}

@test "the holders from SIGUSR1 are no incident of their own" {
	jq -c 'select(.type == "process") | del(.signal)' "$LEAK" >running.jsonl
	sed '/"kind":"near_limit"/r running.jsonl' "$LEAK" | sed '1r running.jsonl' >asked.jsonl
	report asked.jsonl
	[ "$(verdicts)" -eq 1 ]
	"$MEMTRACE" report --folded asked.jsonl | cmp - <("$MEMTRACE" report --folded "$LEAK")
}

@test "a trace opens without history or layout, and gives the same page however it was saved" {
	local form
	jq -c 'del(.history, .layout)' "$LEAK" | report -
	says "no history of usage, no map of the address space." page.html
	report - <"$LEAK"
	says "not out of RAM. (3 times)" page.html
	mv page.html plain.html
	for form in "sed 's/\$/\\r/; 1s/^/\\xef\\xbb\\xbf/'" gzip 'iconv -t UTF-16' "jq -c '{type} + .'" 'head -c -1' \
		"sed 's/^/Dec 25 memtrace[1]: /'" "jq -c '.later = {schema: 2}, {schema: 1, type: \"later\"}'"; do
		eval "$form" <"$LEAK" | report -
		cmp page.html plain.html
	done
}

@test "a cut file, with another run appended, keeps both and says what it lacks" {
	head -c -200 "$LEAK" >cut.jsonl
	report cut.jsonl
	says "cut off in the middle of a line" page.html
	grep -q '<h2>leak32.* crashed' page.html
	cat cut.jsonl "$FIXTURES/traces/oom_kill.jsonl" "$LEAK" | report -
	[ "$(verdicts)" -eq 3 ]
	says "3 runs" page.html
	says "1 run had no closing line" page.html
}

@test "unknown kinds, wrong types and huge lines cost only themselves" {
	{
		echo '{"schema":1,"type":"finding","kind":"later","severity":"dire","summary":"New.","evidence":{"new_bytes":2048}}'
		echo '{"schema":1,"type":"finding","process":[],"stack":7,"sites":{},"history":{"samples":[1]},"layout":"x"}'
		printf '{"schema":1,"type":"finding","summary":"%s"}\n' "$(head -c 3000000 /dev/zero | tr '\0' x)"
		echo '{"schema":2,"type":"finding"}'
		cat "$LEAK"
	} | report -
	grep -q '<h2>leak32.* crashed' page.html
	grep -E '>new<dd[^>]*>2 KiB' page.html
	says "1 line went past the length limit. 1 line came from a later memtrace" page.html
}

@test "among thousands of findings the death comes first, and the rest are counted" {
	jq -nc 'range(3000) | {schema: 1, type: "finding", kind: "near_limit", severity: "warning", summary: "Near.",
		process: {pid: (. + 1)}}' >warnings.jsonl
	cat "$LEAK" warnings.jsonl | report -
	grep -m 1 '<h2>' page.html | grep 'leak32.*crashed'
	[ "$(verdicts)" -eq 20 ]
	says "Left out: 2,781 more, with 0 deaths" page.html
	jq -sc '. as $run | range(60) | $run[]' "$BATS_FILE_TMPDIR/leak.jsonl" | report -
	[ "$(stat -c %s page.html)" -lt 2000000 ]
}

@test "each refusal names its cure, and spares the trace and the old page" {
	cp "$LEAK" trace.jsonl
	cp "$FIXTURES/logs/gpus.log" "$BATS_FILE_TMPDIR/log.jsonl" .
	ln -s trace.jsonl link.html
	echo old >page.html
	refuses 2 'is the trace.*another file' <<<'"$M" report trace.jsonl -o link.html'
	refuses 1 'cannot read absent.*check its name' <<<'"$M" report absent -o page.html'
	refuses 1 'is empty; record' <<<'"$M" report /dev/null -o page.html'
	refuses 1 'not what memtrace --json writes.*explain --json' <<<'"$M" report gpus.log -o page.html'
	refuses 1 'jq -c undoes indenting' <<<'jq . trace.jsonl | "$M" report - -o page.html'
	refuses 1 'no sites.*--detail full' <<<'"$M" report --folded log.jsonl -o page.html'
	refuses 1 'cannot write to page.html.*with room' <<<'prlimit --fsize=4096 "$M" report trace.jsonl -o page.html'
	cmp trace.jsonl "$LEAK"
	[ "$(cat page.html)" = old ]
	run ! compgen -G '.memtrace-*'
	run ! compgen -G 'page.html?*'
}

@test "a line of very many small values is refused in little memory, and costs only itself" {
	local value
	for value in '{}' '[]' 0; do
		jq -nc "{schema: 1, type: \"finding\", later: [range(660000) | $value]}"
	done >dense.jsonl
	cat "$LEAK" >>dense.jsonl
	# The sanitizers reserve terabytes.
	prlimit --data=50000000 "$BUILD/memtrace" report dense.jsonl -o page.html
	says "3 lines went past the length limit" page.html
	grep -q '<h2>leak32.* crashed' page.html
}

@test "30 MiB of the first release's findings are all kept" {
	jq -c 'select(.kind == "crash") | . as $crash | range(30 * 1048576 / (tojson | length) | floor) as $pid
		| $crash | .process.pid = $pid + 1 | .id = "\($pid)"' "$E2E/../fixtures/schema-1.jsonl" >many.jsonl
	"$MEMTRACE" report --folded many.jsonl >folded
	[ "$(cut -d';' -f2 folded | sort -u | wc -l)" -eq "$(wc -l <many.jsonl)" ]
}

@test "the address of MAP_FAILED gets no close-up, as a wild pointer's does" {
	local cause
	for cause in wild_pointer map_failed_used; do
		jq -nc --arg cause $cause '{schema: 1, type: "finding", kind: "crash", cause: $cause, severity: "critical",
			evidence: {address: "0xffffffff"},
			layout: {address: "0xffffffff", near: [{start: "0xfffdd000", end: "0xffffe000", name: "[stack]"}]}}' | report -
		mv page.html $cause.html
	done
	says "Around the faulting address" wild_pointer.html
	run ! grep -q "Around the" map_failed_used.html
}
