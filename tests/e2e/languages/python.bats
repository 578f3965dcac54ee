#!/usr/bin/env bats
# CPython's frames: Debian's stripped build and the newest, or with ALL_VERSIONS=1 every release.
load ../helpers
load marks

SOURCES=$E2E/../workloads/python

# embed PREFIX NAME: an interpreter whose code is in libpython.
embed() {
	echo 'int Py_BytesMain(int, char **); int main(int n, char **words) { return Py_BytesMain(n, words); }' |
		cc -x c - -x none "$1"/lib/libpython3.*.so.1.0 "-Wl,-rpath,$1/lib" -o "$2"
}

setup_file() {
	local versions=(3.14 3.15) version prefix name scenario
	local -A commands=([debian]=/usr/bin/python3)
	[ -z "${ALL_VERSIONS:-}" ] || versions=(3.{9..15})
	cd "$BATS_FILE_TMPDIR" || return
	for version in "${versions[@]}"; do
		prefix=$("$E2E/../lab/runtime" "python-$version")
		commands[$version]=$prefix/bin/python
		# From 3.15 the library is a package of its own.
		[ "$version" != 3.15 ] || continue
		embed "$prefix" "shared-$version"
		commands[$version-shared]="env PYTHONHOME=$prefix ./shared-$version"
	done
	export BUILDS=${!commands[*]} PYTHON=${commands[3.14]}
	for name in $BUILDS; do
		for scenario in refused parse in_thread through_c killed two_callers rare exception; do
			echo "$name-$scenario ${commands[$name]} $SOURCES/failures.py $scenario"
		done
	done >lines
	cat >>lines <<-EOF
		array $PYTHON $SOURCES/failures.py array
		cleans_up env FORCE_COLOR=1 $PYTHON -u $SOURCES/failures.py cleans_up
		forked $PYTHON $SOURCES/failures.py forked
	EOF
	record <lines
}

# each SCENARIO STATUS FILTER: of every build.
each() {
	local name
	for name in $BUILDS; do
		recorded "$name-$1" "$2"
		expect "$3"
	done
}

@test "a MemoryError is joined to the refusal behind it, which has the user's lines" {
	each refused 1 "(death | .cause == \"gave_up\" and .evidence.last_words == \"MemoryError\")
		and (behind_death | .cause == \"rlimit_as\" and $(leads_to größe too_large) and $(leads_to refused)
			and ([.stack[] | select(.runtime == \"python\").function] == [\"größe\", \"refused\", \"<module>\"]))"
}

@test "a MemoryError is still joined after the program has cleaned up for seconds, and in colour" {
	recorded cleans_up 1
	expect "behind_death | $(leads_to größe too_large)"
}

@test "advice names the user's line, and not the library that it called" {
	each parse 1 "(behind_death | $(leads_to parse) and through(\"raw_decode\"))
		and all(findings[]; .advice | test(\"decode|_Py\") | not)"
}

@test "a crash in C has the Python lines of its own thread" {
	each in_thread 139 "death | .cause == \"null_pointer\" and $(leads_to crash) and through(\"Thread.run\") != through(\"run\")
		and (through(\"in_thread\") | not)"
}

@test "Python's frames stand among the native ones, in the order of the calls" {
	each through_c 139 "death | [.stack[] | if .runtime then .function else \"-\" end] | join(\" \")
		| test(\"^-[- ]* string_at[- ]* crash[- ]* [^ ]*<lambda> -[- ]* through_c[- ]* <module> -\")"
}

@test "a holder has its line though the process is killed at once" {
	each killed 137 "summaries[0].sites[0] | .mappings == 50 and $(leads_to hoard) and $(leads_to serve)"
}

# The interpreter may take one arena for its own objects wherever it happens to be.
@test "two callers of one function share its blame by what each keeps, and one that frees gets none" {
	each two_callers 0 "summaries[0].sites | all(.[] | select(through(\"borrow\")); .mappings <= 1)
		and (.[0] | $(leads_to serve) and .mappings == 3000)
		and (.[1] | $(leads_to two_callers second_caller) and .mappings == 1000)"
}

@test "one large call among thousands of small ones has its own line" {
	each rare 0 "summaries[0].sites[0] | .bytes == 1073741824 and .estimated == null and $(leads_to rare)"
}

@test "an ordinary exception is no finding, even after a MemoryError that was handled" {
	each exception 1 'findings == []'
}

@test "a forked child has its lines" {
	expect "findings(\"crash\") | any(.[]; through(\"forked\") and $(leads_to crash))" "$BATS_FILE_TMPDIR/all.json"
}

@test "under NumPy, text leads with the user's line and folds the rest into a word" {
	recorded array 1
	expect "(behind_death | $(leads_to array) and any(.stack[]; .module // \"\" | contains(\"numpy\")))
		and (death.evidence.last_words | contains(\"Unable to allocate 2.00 GiB\"))"
	there <<<"ends_with 1 \$M -o text -- $PYTHON $SOURCES/failures.py array"
	grep -E '^ +in array \(failures.py:[0-9]+\) < <module> \(failures.py:[0-9]+\), via numpy$' text
}

@test "-p finds the frames of an interpreter in other namespaces, whose file is nowhere else" {
	there <<-EOF
		mkdir private
		unshare -mpf --kill-child sh -c 'mount -t tmpfs private private && cp /usr/bin/python3 private/app &&
			PYTHONHOME=/usr private/app $SOURCES/failures.py attached' &
		target=\$!
		until_true test -e waiting
		watch -p \$target
		touch go
		wait \$tracer
	EOF
	expect "any(summaries[]; .process.comm == \"app\" and any(.sites[]?; .mappings == 50 and $(leads_to hoard)))"
}

@test "a build that is not known gets native frames, and a line that says so" {
	there <<<"ends_with 139 \$M --json -o out.json -- $("$E2E/../lab/runtime" python-3.14t)/bin/python $SOURCES/failures.py crash 2>errors"
	expect 'death | all(.stack[]; .runtime == null) and (.stack | length > 3) and (.missing | test("Python 3.14.*only its native frames"))'
	[ "$(grep -c 'only its native frames' errors)" -eq 1 ]
}
