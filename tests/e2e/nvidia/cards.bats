#!/usr/bin/env bats
# Who holds a full card. The cards, libcuda and NVML are played: see tests/lab/nvidia/played/card.h.
load ../helpers
load driver

# One memtrace watches it all, from after the first holder has started.
setup_file() {
	load_driver played
	there <<-'EOF'
		mkdir -p /sys/fs/cgroup/system.slice/jupyter.service
		# holding COMMAND...: as $holder, once it has its memory.
		holding() {
			rm -f holding
			(echo $BASHPID >/sys/fs/cgroup/system.slice/jupyter.service/cgroup.procs && exec "$@") &
			holder=$!
			until_true test -e holding
		}
		end() { kill "$@" && { wait "$@" || true; }; }
		# fails NAME STATUS COMMAND...
		fails() {
			"${@:3}" 2>"$1.log" &
			echo $! >"$1.pid"
			ends_with "$2" wait $!
			echo "$2" >"$1.status"
			until_true grep -q "\"type\":\"finding\".*\"pid\":$!," out.json
		}
		export LD_LIBRARY_PATH=$W/played
		holding "$W/card" hold 0 7000
		watch --all --textfile m.prom --interval 200ms
		fails older 1 "$W/card" fill 0 512
		end $holder

		holding "$W/card" hold 1 7000
		bystander=$holder
		holding python3 "$W/train.py" notebook
		echo $holder >notebook.pid
		fails crowded 1 python3 -u "$W/train.py" plain
		rewritten 2 m.prom && cp m.prom crowded.prom
		"$M" top --duration 1s >top.txt
		notebook=$holder
		holding "$W/card" hold 0 1500
		fails no_context 1 "$W/card" fill 0 512
		end $notebook $holder $bystander

		for scenario in rank fragmented other_error; do fails $scenario 1 python3 "$W/train.py" $scenario; done
		fails copes 0 python3 "$W/train.py" copes
		fails too_large 1 "$W/card" fill 0 100000
		fails pinned 1 "$W/card" pin_too_much
		fails freed_pinned 0 "$W/card" copy late

		holding "$W/card" reset
		others=("$holder")
		holding "$W/card" segments
		echo $holder >segments.pid
		others+=("$holder")
		holding "$W/card" share $holder
		fails beside_segments 1 "$W/card" fill 0 1024
		end $holder "${others[@]}"
		rewritten 2 m.prom
		stop_watching
		mv out.json all.json

		rm holding
		"$W/card" orphan >child
		until_true test -e holding
		NVML_SECONDS=1 ends_with 1 "$M" --json -o orphaned.json -- python3 "$W/train.py" plain 2>log
		kill "$(cat child)"
		until_true eval '! grep -q . /proc/driver/nvidia/played'
		holding python3 "$W/train.py" notebook
		ends_with 1 "$M" --json -o untraced.json -- python3 "$W/train.py" plain 2>log
		MEMTRACE_NO_NVML=1 ends_with 1 "$M" --json -o no_nvml.json -- python3 "$W/train.py" plain 2>log
		end $holder
	EOF
}

# of NAME FILTER: `held` is the death's holders in MiB, and `card` its card.
of() {
	if [ -e "$BATS_FILE_TMPDIR/$1.json" ]; then
		cp "$BATS_FILE_TMPDIR/$1.json" out.json
	else
		recorded "$1" "$(cat "$BATS_FILE_TMPDIR/$1.status")"
	fi
	expect "def holders: death.evidence.filled_by; def held: [holders[].bytes / 1048576]; def card: death.evidence.card;
		def line(\$name): [.stack[] | select(.function == \$name) | .line] | one; $2"
}

@test "a forgotten notebook is named with its workload and its Python line, and another card's holder is not" {
	of crowded "held == [6400, 1792] and (holders[0] | .pid == $(cat "$BATS_FILE_TMPDIR/notebook.pid")
			and .workload == \"jupyter.service\" and (.sites[0] | .bytes == 6442450944 and line(\"load_model\") == 27))
		and (card | .pci == \"0000:07:00\" and .unaccounted_bytes == 67108864)
		and (behind_death | .cause == \"gpu_memory\" and (.evidence.filled_by | map(.bytes)) == [6710886400, 1879048192])
		and (death | (.advice | startswith(\"Stop python3\"))
			and .evidence.last_words == \"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 512.00 MiB\")"
}

@test "a stored finding shows the same holders" {
	of crowded 'death'
	"$MEMTRACE" show out.json >shown
	says 'in jupyter.service' shown
	says 'load_model (train.py:27)' shown
}

@test "a card that is too full for a context is known by the context" {
	of no_context 'held == [6400, 1756] and (card | .pci == "0000:07:00" and .inferred)'
}

@test "NVML gives the holders from before the trace, and those outside it" {
	of older 'held == [7256, 768] and holders[0].sites[0].before_trace'
	of untraced 'held == [6400, 1792] and (holders[0] | .untraced and .comm == "python3" and .workload == "jupyter.service")'
}

@test "what nobody is known to hold is unaccounted for, and the process is not blamed" {
	local name
	for name in orphaned no_nvml; do
		of $name 'held == [1792] and card.unaccounted_bytes >= 6442450944
			and (death | (.summary | contains("unaccounted")) and (.advice | contains("fuser")))'
	done
}

@test "a process that fills the card itself gets its own line, or the cure for PyTorch's cache" {
	of rank 'held == [7936] and (holders[0].sites[0] | line("keep_activations") == 32)
		and (death | .evidence.last_words == "CUDA out of memory" and (.advice | contains("train.py:22")))'
	of fragmented 'card.cached_bytes == 2684354560 and (death.advice | contains("expandable_segments"))'
}

@test "a shortage that was handled is no alarm, even if another error follows" {
	of copes 'failure("gpu_memory") and (alarms | length == 0)'
	of other_error 'failure("gpu_memory") and (alarms | length == 0)'
}

@test "no holder is blamed for a request larger than the card, or for memory that cannot be pinned" {
	of too_large 'death.summary | contains("of a GPU that has")'
	of pinned 'holders == null and card == null and behind_death.evidence.call == "gpu_pin"
		and (death | held_by("pin_staging") and (.summary | contains("RAM")))'
}

@test "memory counts from cuMemCreate until it is released and unmapped, and only for its maker" {
	of beside_segments "held == [4352, 3328, 256] and (holders[1] | .pid == $(cat "$BATS_FILE_TMPDIR/segments.pid")
		and (.sites[0] | .bytes == 3221225472 and through(\"grow_segment\")))"
}

@test "a GPU's read of a pinned buffer that was freed" {
	of freed_pinned 'findings("gpu_fault") | one | .cause == "use_after_unmap" and (.evidence | .range.memory == "pinned"
		and (.mapped | through("pin_staging")) and (.freed | through("drop_staging")))'
}

@test "each workload's share of each card is exported, and top shows it" {
	cd "$BATS_FILE_TMPDIR"
	diff - <(sed -n 's/^memtrace_gpu_memory_bytes{pci="\(.*\)",uuid.*workload="\(.*\)"}/\1 \2/p' crowded.prom) <<-'EOF'
		0000:07:00 jupyter.service 6710886400
		0000:08:00 jupyter.service 7608467456
	EOF
	grep -q '^memtrace_gpu_memory_size_bytes{pci="0000:07:00".* 8657043456$' crowded.prom
	[ "$(grep -c '^memtrace_gpu_memory_bytes' m.prom)" -eq 0 ]
	cat top.txt
	grep -E 'python3 .* 6.25?G 0000:07:00 jupyter.service' top.txt
}
