#!/usr/bin/env bats
# Files and names that a user has tampered with. Stalled filesystems are in guest/once/.
# bats file_tags=any_kernel
load helpers

damaged() {
	cp "$program" "$1"
	python3 "$BUILD/workloads/damage_elf.py" "$@"
}

# A stripped program in a folder of its own, whose names are in .debug/app.debug.
stripped() {
	mkdir -p "$1/.debug"
	objcopy --only-keep-debug "$program" "$1/.debug/app.debug"
	objcopy --strip-all --add-gnu-debuglink="$1/.debug/app.debug" "$program" "$1/app"
}

# A program whose functions are named only in the file "shared" beside it.
deduplicated() {
	mkdir "$1"
	cp "$program" "$1/app"
	cp "$program" "$1/twin"
	(cd "$1" && dwz -m shared -M shared app twin && objcopy --strip-all --keep-section='.debug*' \
		--keep-section=.gnu_debugaltlink app)
}

make_files() {
	local name program=$BUILD/workloads/hostile
	cp "$program" plain
	install -o 65534 "$program" shrinking
	damaged bad_dwarf noise .debug_info .debug_line .debug_abbrev
	damaged bad_tables noise .eh_frame .eh_frame_hdr .symtab .shstrtab
	damaged huge_dwarf sparse .debug_info
	damaged huge_symbols sparse .symtab .debug_info
	damaged unended unended .debug_str .debug_line_str
	damaged bomb bomb .debug_info
	for name in readable closed_file closed_folder link_to_closed fifo device; do stripped $name; done
	chmod 711 closed_file/.debug/app.debug
	chmod 700 closed_folder/.debug
	ln -sf ../../closed_folder/.debug/app.debug link_to_closed/.debug/app.debug
	ln -sf /dev/zero device/.debug/app.debug
	for name in dwz closed_dwz fifo_dwz; do deduplicated $name; done
	chmod 600 closed_dwz/shared
	rm fifo/.debug/app.debug fifo_dwz/shared
	mkfifo fifo/.debug/app.debug fifo_dwz/shared
	mkdir maps
	chown 65534 maps
	cat >with_map <<-'EOF'
		#!/bin/sh -e
		cd "${0%/*}/maps"
		map=/tmp/perf-$$.map
		echo $map >>made
		echo '10000000 100 compiled' >$$
		eval "$1"
		exec ../plain jit
	EOF
	chmod 755 with_map
}

setup_file() {
	PLACE=$(mktemp -d /tmp/hostile.XXXXXX)
	export PLACE USER_RUNS="setpriv --reuid=65534 --regid=65534 --clear-groups"
	chmod 755 "$PLACE"
	(umask 022 && cd "$PLACE" && make_files)
	record <<-'EOF'
		bad_dwarf $PLACE/bad_dwarf null
		bad_tables $PLACE/bad_tables null
		unended $PLACE/unended null
		huge_dwarf $PLACE/huge_dwarf null
		huge_symbols $PLACE/huge_symbols null
		shrinking $USER_RUNS /lib64/ld-linux-x86-64.so.2 $PLACE/shrinking truncate_self $PLACE/shrinking
		closed_to_others $PLACE/closed_folder/app null
		readable $USER_RUNS $PLACE/readable/app null
		closed_file $USER_RUNS $PLACE/closed_file/app null
		closed_folder $USER_RUNS $PLACE/closed_folder/app null
		link_to_closed $USER_RUNS $PLACE/link_to_closed/app null
		fifo $USER_RUNS $PLACE/fifo/app null
		device $USER_RUNS $PLACE/device/app null
		dwz $USER_RUNS $PLACE/dwz/app null
		closed_dwz $USER_RUNS $PLACE/closed_dwz/app null
		fifo_dwz $USER_RUNS $PLACE/fifo_dwz/app null
		huge_map $USER_RUNS $PLACE/with_map 'truncate -s 1T $map; { echo; cat $$; } >>$map'
		fifo_map $USER_RUNS $PLACE/with_map 'mkfifo $map'
		device_map $PLACE/with_map 'mknod $map c 1 5'
		symlink_map $PLACE/with_map 'ln -s $PWD/$$ $map'
		hard_link_map $PLACE/with_map 'ln $$ $map'
		plain $USER_RUNS $PLACE/plain null
	EOF
}

teardown_file() {
	xargs rm -f <"$PLACE/maps/made"
	rm -r "$PLACE"
}

# innermost_is NAME FILTER: that command's crash was reported, and the filter is true of its first frame.
innermost_is() {
	recorded "$1" 139
	expect "death | .cause == \"null_pointer\" and (.stack[0] | $2)"
}

NAMED='.function == "secret_function" or .function == "poke"'
UNNAMED='.function == null and .file == null and .offset != null'

@test "corrupt or huge debug information costs only the lines" {
	innermost_is bad_dwarf '.function == "secret_function"'
	innermost_is huge_dwarf '.function == "secret_function"'
}

@test "corrupt or huge symbol and unwind tables cost only that program's names" {
	innermost_is bad_tables "$UNNAMED"
	innermost_is huge_symbols "$UNNAMED"
	innermost_is plain "($NAMED) and .line > 0"
}

@test "a name without an end stops at the end of its section" {
	innermost_is unended '(.function | test("^A+$")) and (.file | test("^[A/]+$"))'
	size=$(size -A "$PLACE/unended" | awk '$1 == ".debug_line_str" { print $2 }')
	expect "death.stack[0].file | split(\"/\") | all(length < $size)"
}

@test "a program that is truncated while it is mapped" {
	recorded shrinking 135
	expect 'death | .cause == "file_truncated" and (.evidence.file | endswith("/shrinking"))'
}

@test "a compression bomb is not unpacked" {
	there <<-'EOF'
		python3 - "$M" --json -o out.json -- "$PLACE/bomb" null >peak_kib <<-'PYTHON'
			import resource, subprocess, sys
			assert subprocess.call(sys.argv[1:]) == 139
			print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
		PYTHON
	EOF
	expect 'death | through("secret_function") and through("main")'
	[ "$(cat peak_kib)" -lt $((1 << 20)) ]
}

@test "a debug file is shown only if the program's user could read it" {
	innermost_is readable "($NAMED) and .line > 0"
	innermost_is closed_to_others "($NAMED) and .line > 0"
	for name in closed_file closed_folder link_to_closed; do innermost_is $name "$UNNAMED"; done
}

@test "a FIFO or a device in place of a debug file is passed over" {
	innermost_is fifo "$UNNAMED"
	innermost_is device "$UNNAMED"
	run ! grep 'no answer' "$BATS_FILE_TMPDIR/errors"
}

@test "dwz's shared file is used, but not if it is closed to the user or is a FIFO" {
	innermost_is dwz "$NAMED"
	innermost_is closed_dwz '.function == null and .line > 0'
	innermost_is fifo_dwz '.function == null and .line > 0'
}

@test "a huge perf map is read from its end, and a FIFO, a device or a link is not read" {
	innermost_is huge_map '.function == "compiled"'
	for name in fifo_map device_map symlink_map hard_link_map; do
		innermost_is $name '.function == null and .address != null'
	done
}

@test "an execute-only program is not read for a user's file with its path, size and inode number" {
	there <<-'EOF'
		mkdir "$PLACE/twins"
		mkfifo cue
		cat >inside <<-'INSIDE'
			. "$E2E/there.bash"
			mount -t tmpfs real "$PLACE/twins"
			install -m 711 "$W/hostile" "$PLACE/twins/app"
			stat -c '%i %s' "$PLACE/twins/app" >real
			(read -r <cue; unshare -m sh -ec 'mount -t tmpfs fake "$PLACE/twins"
				sed s/secret_function/public_function/ "$W/hostile" >"$PLACE/twins/app"
				chmod 755 "$PLACE/twins/app"
				stat -c "%i %s" "$PLACE/twins/app" >fake
				exec $USER_RUNS "$PLACE/twins/app" null') &
			target=$!
			watch -p $target
			kill -STOP $tracer
			echo >cue
			ends_with 139 wait $target
			kill -CONT $tracer
			wait $tracer
		INSIDE
		unshare -m bash inside
	EOF
	cmp real fake
	expect 'death | .stack_end == "unreadable_file" and functions == [null]'
}

@test "escapes, direction overrides and stray bytes in any name stay text, in every output" {
	there <<-'EOF'
		odd=$'\e[2J\xe2\x80\xae\xff\xc2\x9b\n'
		mkdir "dir$odd"
		touch "data$odd"
		LC_ALL=C sed 's|scenario\.h|\x1b[2J\xffrio.h|g' "$W/hostile" >draft
		objcopy --redefine-sym "secret_function=fn$odd" draft "dir$odd/p$odd"
		chmod +x "dir$odd/p$odd"
		command=("$PWD/dir$odd/p$odd" named "data$odd" "t$odd")
		"$M" --events -v -o out.txt --textfile live.prom --interval 1 -- "${command[@]}" &
		until_true grep -q 'comm="p' live.prom
		cp live.prom out.prom
		touch go
		ends_with 139 wait $!
		ends_with 139 "$M" --events --json -o out.json -- "${command[@]}"
	EOF
	for file in out.txt out.prom out.json; do
		iconv -f UTF-8 -t UTF-8 $file >/dev/null
		run -1 env LC_ALL=C grep -P '[\x00-\x09\x0b-\x1f\x7f]|\xe2\x80\xae|\xc2\x9b|\\u00[01]|\\u202e' $file
	done
	odd='\x1b[2J\xe2\x80\xae\xff\xc2\x9b\x0a'
	for name in p t fn data; do says "$name$odd" out.txt; done
	says '\x1b[2J\xffrio.h' out.txt
	says "comm=\"p${odd//\\/\\\\}\"" out.prom
	export odd
	expect 'death | .process.comm == "p" + env.odd and .process.thread == "t" + env.odd
		and (.process.exe | contains("/dir" + env.odd)) and through("fn" + env.odd)
		and any(.stack[]; .file // "" | endswith("\\x1b[2J\\xffrio.h"))'
}

@test "a worker that is killed or stops answering is replaced, and is not itself traced" {
	there <<-'EOF'
		watch -p $$ 2>errors
		worker=$(pgrep -P $tracer)
		kill -KILL "$worker"
		until_true test ! -e "/proc/$worker"
		ends_with 139 "$PLACE/plain" null
		until_true grep -q '"kind":"crash"' out.json
		kill -STOP "$(pgrep -P $tracer)"
		ends_with 139 $USER_RUNS "$PLACE/readable/app" null
		until_true grep -q '"kind":"crash".*readable/app' out.json
		stop_watching
	EOF
	says 'there is no answer' errors
	expect 'findings("crash") | length == 2 and (first | through("secret_function"))'
	expect 'all(.[]; .process.comm // "" | startswith("memtrace") | not)'
}
