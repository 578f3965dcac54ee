#!/usr/bin/env bats
# For `make test-gpu`, on a machine with an NVIDIA GPU. It traces only its own program.
load ../e2e/helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	nvidia-smi -L 2>/dev/null | grep -q '^GPU ' || echo "this machine has no NVIDIA GPU" >obstacle
	[ -e obstacle ] || command -v "${NVCC:-nvcc}" || echo "nvcc is not installed; set NVCC" >obstacle
	[ -e obstacle ] || "${NVCC:-nvcc}" -arch=native -g -O1 "$BATS_TEST_DIRNAME/program.cu" -o program -lcuda
}

# trace SCENARIO STATUS
trace() {
	[ ! -e "$BATS_FILE_TMPDIR/obstacle" ] || skip "$(cat "$BATS_FILE_TMPDIR/obstacle")"
	[ "$1" = healthy ] || [ "${FAULTS:-}" = 1 ] || skip "it provokes an Xid; the card's owner may set FAULTS=1"
	there <<<"ends_with $2 \"\$M\" --json --events -o out.json -- '$BATS_FILE_TMPDIR/program' $1 >addresses"
}

# calls_behind NAME FILTER: the filter gets the last block that was made before that buffer's mapping, and then
# the calls at its address.
calls_behind() {
	local address earlier
	address=$(sed -n "s/^$1 //p" addresses)
	earlier=$(sed "/^$1 /,\$d" addresses | grep -c " $address\$" || true)
	expect "[events[] | select(.call | startswith(\"gpu_\"))] | \"$address\" as \$address
		| (map(.call == \"gpu_map\" and .address == \$address) | indices(true)[$earlier]) as \$mapped
		| [(.[:\$mapped] | map(select(.call | IN(\"gpu_allocate\", \"gpu_pin\"))) | last),
			(.[\$mapped:][] | select(.address == \$address))] | map(.call) | $2"
}

@test "each way to allocate makes a block, maps it and ends the mapping, and a healthy program raises no alarm" {
	trace healthy 0
	calls_behind buffer '.[:3] == ["gpu_allocate", "gpu_map", "gpu_free"]'
	calls_behind pinned '.[:3] == ["gpu_pin", "gpu_map", "gpu_free"]'
	calls_behind segment '.[:2] == ["gpu_allocate", "gpu_map"] and (.[2] | IN("gpu_unmap", "gpu_free"))'
	calls_behind pool '.[:2] == ["gpu_allocate", "gpu_map"]'
	expect 'alarms | length == 0'
}

@test "a null write" {
	trace null_write 1
	expect '(findings("gpu_fault") | one | .cause == "null_pointer" and .evidence.uuid)
		and findings("crash")[0].caused_by == findings("gpu_fault")[0].id'
}

@test "a use after cudaFree" {
	trace after_free 1
	expect 'findings("gpu_fault") | one | .cause == "use_after_unmap"
		and any(.evidence.freed | functions[]; . // "" | startswith("drop_buffer"))'
}

@test "an overrun" {
	trace overrun 1
	expect 'findings("gpu_fault") | one | .cause == "out_of_bounds"'
}
