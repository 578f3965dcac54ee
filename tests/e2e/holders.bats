#!/usr/bin/env bats
# Holders that are easy to misread, in the text that a user sees by default.
load helpers

# trace COMMAND: leaves the text in out.txt, with its prose on one line in prose.txt.
trace() {
	there <<<"\"\$M\" -o out.txt -- $1 || true"
	tr -s ' \n' ' ' <out.txt >prose.txt
	cat out.txt
}

@test "many threads under RLIMIT_AS: their arenas are one holder, and the cause" {
	trace 'env MALLOC_ARENA_MAX=32 $W/holders many_threads'
	grep -E "crashed: .*RLIMIT_AS.*; malloc's per-thread arenas reserve [678].. MiB of it" out.txt
	grep -E 'Held by +[678].. MiB in 1. arenas +\(reserved by malloc for threads, and unused\)' out.txt
	says 'Next Set MALLOC_ARENA_MAX=2' prose.txt
	run ! grep -E 'MiB of heap|heaptrack' out.txt
	there <<<'ends_with 134 env MALLOC_ARENA_MAX=32 "$M" --json -o out.json -- $W/holders many_threads'
	expect 'death | (.sites | map(select(.malloc_arenas)) | one | .grew_heap == null and .bytes > 600 * 1048576)
		and ([.sites[].bytes] | add) <= .sites_total.bytes and drawn_for(0) > 600 * 1048576'
}

@test "a thread's arenas that are full are its heap, and no reservation" {
	trace '$W/holders leaking_thread'
	grep -E '(Held|Kept) by .*fill_arena \(holders.c' out.txt
	run ! grep MALLOC_ARENA_MAX out.txt
}

@test "holders never come to more than is used, though an allocator got more after it was refused" {
	local command
	for command in '$W/holders asks_for_less' \
		'prlimit --data=400000000 env LD_PRELOAD=libjemalloc.so.2 python3 -c "a = []
while True: a.append(bytes(300000))"'; do
		trace "$command"
		sed -n '/crashed:\|gave up:/,/Failed/p' out.txt | awk '
			$1 == "Used" { used = $2 }
			match($0, /^ +(Held by)? +(about )?[0-9.]+ MiB/) { sub(/^[^0-9]*/, ""); held += $1 }
			END { exit !(used > 300 && held <= used + 1) }'
	done
}

@test "a death has the holders of a failure that was only a notice, without -v" {
	trace '$W/holders tidies_up'
	grep -E 'Held by +160 MiB from 1 call .*map_dictionary' out.txt
	says 'the holders are those at the failed call' prose.txt
	run ! grep -F unattributed out.txt
}

@test "holders count calls and not mappings, and /dev/zero is named as a file" {
	trace '$W/holders zero_and_neighbours'
	says '120 MiB from 3 calls' out.txt
	says '50 MiB of /dev/zero from 1 call' out.txt
}

@test "a negative size, or a pointer taken for one, is likely corrupt; a huge reservation is not" {
	trace '$W/holders maps_size -8192'
	says 'it asked for 16 EiB, a likely corrupt size' out.txt
	says 'which is -8,192 as a signed number' prose.txt
	there <<<'ends_with 139 "$M" --json -o out.json -- $W/holders maps_size -8192'
	expect 'behind_death.evidence.corrupt_size'
	trace '$W/holders32 maps_size -8192'
	says 'a likely corrupt size' out.txt
	says 'The size is 0xffffe000, which is -8,192' prose.txt
	trace 'prlimit --as=1000000000 $W/holders maps_size 0x55d0c0de1000'
	says 'it asked for 85.8 TiB, a likely corrupt size' out.txt
	run ! grep -F 'ulimit' out.txt
	trace '$W/holders reserves_size 0x1000000000000'
	says 'more than the whole address space' out.txt
}
