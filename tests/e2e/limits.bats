#!/usr/bin/env bats
# Why a call failed, and who holds what ran out.
load helpers

setup_file() {
	local name lines=()
	if [[ $MEMTRACE == */sanitized/* ]] && [ "$(cat /proc/sys/vm/max_map_count)" -gt 100000 ]; then
		skip "vm.max_map_count is too high here for the sanitized build to keep up"
	fi
	for name in jemalloc_fixed jemalloc_munmap madvise_splits dotnet mremap_count node go mprotect_data brk_data \
		mremap_as shmat_as safetensors map_32bit oversize heap_blocked dynamorio mlock_limit mlock_forbidden \
		mlockall_limit mlock_inaccessible soft_data_zero high_addresses map_locked hugetlb hole asserts; do
		lines+=("$name \$W/limits $name")
	done
	for name in proton bbolt shmat_as brk_data oversize hole; do lines+=("${name}32 \$W/limits32 $name"); done
	record <<-EOF
		$(printf '%s\n' "${lines[@]}")
		leak32 \$W/leak32
		direct \$W/leak32 direct
		split \$W/split
		arena prlimit --as=102400000 python3 \$W/healthy_arena.py
		storm \$W/calls storm 50000
		churn \$W/calls churn_then_leak 3000
		inherits \$W/calls child_inherits
	EOF
}

at_map_count() {
	expect "failure(\"map_count\") | .evidence.call == \"$1\" and .evidence.errno == \"$2\" and .severity == \"warning\"
		and .confidence == \"certain\" and .evidence.limit_mappings == $(cat "$BATS_FILE_TMPDIR/max_map_count")
		and held_by(\"$3\") and .sites[0].mappings > 0.98 * .evidence.used_mappings
		and .sites[0].mappings <= .evidence.used_mappings"
}

@test "leak32: the address space is full, the leaker holds it, and the library only crashed" {
	recorded leak32 139
	expect 'behind_death | .cause == "address_space" and .severity == "warning" and .confidence == "certain"
		and .process.bits == 32 and held_by("interop_copy_frame") and .sites[0].mappings >= 250
		and .sites[0].bytes == .sites[0].mappings * 16777216
		and (.evidence | .call == "mmap" and .errno == "ENOMEM" and .requested_bytes == 16777216
			and .largest_gap_bytes < 16777216 and .used_bytes > 0.98 * .limit_bytes)'
	expect 'death | .cause == "null_pointer" and .stack[0].function == "drv_fence_create"
		and (.evidence | .address == "0x4" and .access == "write" and (.module | endswith("/libdrv32.so")))'
}

@test "leak32: one warning comes before the first failure" {
	recorded leak32 139
	expect 'findings[0] | .kind == "near_limit" and .cause == "address_space" and held_by("interop_copy_frame")
		and .evidence.used_bytes / .evidence.limit_bytes < 0.86'
	expect 'findings("near_limit") | length == 1'
}

@test "leak32: the history climbs to the limit, and the layout agrees with the kernel's figures" {
	recorded leak32 139
	expect 'behind_death | .history.measure == "virtual_bytes" and .history.limit == .evidence.limit_bytes
		and levels[0] < 10e6 and levels[-1] == .evidence.used_bytes'
	expect 'behind_death | mapped_bytes == .evidence.used_bytes and drawn_for(0) == .sites[0].bytes and .layout.partial == null'
	expect 'death | .layout.address == "0x4" and .layout.start == "0x0" and at_address == [] and levels[-1] == mapped_bytes'
}

@test "leak32 direct: the crash writes to MAP_FAILED itself" {
	recorded direct 139
	expect 'death.cause == "map_failed_used" and behind_death.cause == "address_space"'
}

@test "split: mprotect reaches the mapping limit, and the abort follows from it" {
	recorded split 134
	at_map_count mprotect ENOMEM gc_remap
	expect 'death.cause == "abort" and behind_death.cause == "map_count"'
	expect 'findings("near_limit"; "map_count") | one | held_by("gc_remap")'
}

@test "split: the layout counts every mapping in a few ranges, and the history counts mappings" {
	recorded split 134
	expect 'behind_death | .history.measure == "mappings" and levels[0] < 100 and levels[-1] == .evidence.used_mappings
		and (([.layout.ranges[].mappings] | add) - .evidence.used_mappings | fabs < 8)
		and (.layout.ranges | length < 50 and (max_by(.mappings) | .site == 0 and .bytes == .mappings * 4096))
		and (at_address | one | .permissions == "---")'
}

@test "jemalloc: MAP_FIXED over every second page is map_count, not overcommit" {
	recorded jemalloc_fixed 0
	at_map_count mmap ENOMEM decommit
	expect no_death
}

@test "jemalloc: freeing fails at the mapping limit" {
	recorded jemalloc_munmap 0
	at_map_count munmap ENOMEM purge
}

@test "madvise fails at the mapping limit, with whichever errno the kernel picks" {
	recorded madvise_splits 0
	expect 'failure("map_count") | .evidence.call == "madvise" and held_by("advise")'
}

@test "mremap fails three short of the mapping limit" {
	recorded mremap_count 0
	expect 'failure("map_count").evidence | .call == "mremap" and .used_mappings == .limit_mappings - 3'
}

@test ".NET: a null pointer caused by the mapping limit" {
	recorded dotnet 139
	expect 'death.cause == "null_pointer" and death.evidence.address == "0x440"
		and (behind_death | .cause == "map_count" and held_by("commit_or_null"))'
}

@test "a death is put down to the first failure, not to one in the code that reports it" {
	recorded asserts 134
	expect 'behind_death.evidence.call == "mprotect" and failure("map_count").evidence.call == "mmap"'
}

@test "Node: gives up after a reservation that needed no RAM" {
	recorded node 1
	expect 'death | .cause == "gave_up" and .confidence == "likely" and (.reading | contains("needed no RAM"))'
	expect 'behind_death | .cause == "rlimit_as" and .evidence.requested_bytes == 10737418240
		and .evidence.limit_bytes == 2147483648'
}

@test "Go: the call that fails at RLIMIT_DATA is innocent" {
	recorded go 0
	expect 'failure("rlimit_data") | .evidence.requested_bytes == 262144 and held_by("map_arena")
		and (.reading | contains("innocent"))'
	expect 'failure("rlimit_data") | .history.measure == "data_bytes" and levels[-1] == .evidence.used_bytes'
}

@test "mprotect to writable counts against RLIMIT_DATA" {
	recorded mprotect_data 0
	expect 'failure("rlimit_data") | .evidence.call == "mprotect" and .confidence == "certain"'
}

@test "a refused brk has a cause but no errno, from both ABIs" {
	for name in brk_data brk_data32; do
		recorded $name 0
		expect 'failure("rlimit_data") | .evidence.call == "brk" and .evidence.errno == null
			and .evidence.limit_bytes == 33554432 and .sites[0].grew_heap'
		expect 'findings("near_limit"; "rlimit_data") | length == 1'
	done
}

@test "mremap grows past RLIMIT_AS" {
	recorded mremap_as 0
	expect 'failure("rlimit_as").evidence.call == "mremap"'
}

@test "shmat is held to RLIMIT_AS by its segment's size, from both ABIs" {
	for name in shmat_as shmat_as32; do
		recorded $name 0
		expect 'failure("rlimit_as") | .evidence.call == "shmat" and .evidence.requested_bytes == 8388608
			and held_by("attach")'
	done
}

@test "safetensors: overcommit, with the flags that made a file count" {
	[ -n "${GUEST:-}" ] || [ "$(cat /proc/sys/vm/overcommit_memory)" -ne 1 ] || skip "this machine always overcommits"
	recorded safetensors 0
	expect 'failure("overcommit") | .confidence == "certain" and (.reading | contains("PROT_WRITE with MAP_PRIVATE"))
		and .evidence.requested_bytes > .evidence.limit_bytes'
}

@test "Proton: holders include files and libraries" {
	recorded proton32 0
	expect 'failure("address_space") | held_by("map_chunk")
		and (.sites[1] | through("map_texture") and .name == "memfd:texture" and .bytes == 6 * 67108864)
		and any(.sites[]; .name == "libc.so.6")'
}

@test "bbolt: fragmentation, with the request, the largest gap and the total free" {
	recorded bbolt32 0
	expect 'failure("fragmentation").evidence | .requested_bytes == 1073741824
		and .largest_gap_bytes <= 536870912 and .largest_gap_bytes > 500000000 and .free_bytes > 4200000000'
	expect 'failure("fragmentation") | (gaps | max) == .evidence.largest_gap_bytes'
}

@test "MAP_32BIT is judged by its own window, and only what lies in it is blamed" {
	recorded map_32bit 0
	expect 'failure("address_space") | .evidence.limit_bytes == 1073741824 and held_by("map_low")'
	expect 'failure("address_space") | .layout.start == "0x40000000" and .layout.end == "0x80000000" and .history.limit == null'
}

@test "an impossible size is a notice, from both ABIs" {
	for name in oversize oversize32; do
		recorded $name 0
		expect '(findings | one) | .cause == "oversize" and .severity == "notice"'
	done
}

@test "a blocked heap is a notice that names the neighbour" {
	recorded heap_blocked 0
	expect '(findings | one) | .cause == "heap_blocked" and .severity == "notice"
		and .evidence.neighbour.bytes == 4096 and (.evidence.mapped | through("map_above_break"))'
}

@test "DynamoRIO: a null pointer caused by the blocked heap" {
	recorded dynamorio 139
	expect 'death.cause == "null_pointer" and behind_death.cause == "heap_blocked"'
}

@test "RLIMIT_MEMLOCK, whichever call and errno meets it" {
	recorded mlock_limit 0
	expect 'failure("rlimit_memlock") | .evidence.errno == "ENOMEM" and .evidence.used_bytes == 65536
		and .severity == "warning" and held_by("lock_secret")'
	recorded mlock_forbidden 0
	expect 'failure("rlimit_memlock").evidence | .errno == "EPERM" and .limit_bytes == 0'
	recorded mlockall_limit 0
	expect 'failure("rlimit_memlock").evidence.call == "mlockall"'
	recorded map_locked 0
	expect 'failure("rlimit_memlock").evidence | .call == "mmap" and .errno == "EAGAIN"'
}

@test "no huge pages" {
	recorded hugetlb 0
	expect '(findings | one) | .cause == "hugetlb" and .severity == "notice"'
}

@test "mprotect over a hole names the code that unmapped it, from both ABIs" {
	for name in hole hole32; do
		recorded $name 134
		expect 'death.cause == "abort"
			and (behind_death | .cause == "unmapped_range" and (.evidence.freed | through("purge")))'
	done
}

@test "Python that does without arenas: one folded finding, nothing critical" {
	recorded arena 0
	expect 'no_death and (findings("map_failed") | one | .cause == "rlimit_as")'
	expect 'total(failure("rlimit_as").id) > 100 and (findings("near_limit") | length <= 1)'
}

@test "a storm of failures is one finding with an exact count" {
	recorded storm 0
	expect 'total((findings | one).id) == 50000 and length < 12'
}

@test "threads that map and unmap at once are not blamed for another's leak" {
	recorded churn 0
	expect 'failure("rlimit_as") | held_by("leak_block") and all(.sites[]; through("use_block") | not)'
}

@test "a child inherits its parent's holders" {
	recorded inherits 0
	expect 'findings("map_failed"; "rlimit_as") | map(select(.evidence.limit_bytes == 380 * 1048576)) | one
		| held_by("leak_block") and .sites[0].mappings == 6000' "$BATS_FILE_TMPDIR/all.json"
}

@test "every history and layout of these is in order" {
	expect has_sound_pictures "$BATS_FILE_TMPDIR/all.json"
}

@test "nothing was lost in all of these" {
	[ "${GUEST:-}" != newest ] || skip "with lazy preemption these many threads hold up both a stub and its relay, and some calls count as lost"
	expect 'last | .type == "end" and .lost == 0 and .events > 10000' "$BATS_FILE_TMPDIR/all.json"
}

@test "an mlock of pages that cannot be read is not put down to the limit" {
	recorded mlock_inaccessible 0
	expect 'findings | one | .cause == "unknown" and (.summary | contains("PROT_NONE")) and (.advice | contains("MLOCK_ONFAULT"))'
}

@test "a soft data limit of 0 stops brk alone" {
	recorded soft_data_zero 0
	expect 'alarms == [] and (failure("rlimit_data") | .evidence.call == "brk" and (.summary | contains("but not mmap")))'
	expect 'failure("rlimit_as") | .evidence.call == "mmap" and .confidence == "certain"'
}

@test "with five-level paging, high addresses count against all that there are" {
	[ "$(cat "$BATS_FILE_TMPDIR/high_addresses.status")" -ne 77 ] || skip "this machine has four levels"
	recorded high_addresses 0
	expect 'findings | one | .cause == "rlimit_data" and .confidence == "certain"'
}
