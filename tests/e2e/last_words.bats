#!/usr/bin/env bats
# The message that an abort comes with, and all that must not be taken for one.
load helpers

setup_file() {
	local name
	for name in double_free corrupt_top bad_pointer smash fortified assertion uncaught bad_alloc in_pieces chatty \
		closed unfinished handled own_message moved_on relay; do
		echo "$name \$W/last_words $name"
	done >"$BATS_FILE_TMPDIR/lines"
	echo "narrow \$W/endings32 double_free" >>"$BATS_FILE_TMPDIR/lines"
	record <"$BATS_FILE_TMPDIR/lines"
}

# said NAME REASON WORDS [STATUS]
said() {
	recorded "$1" "${4:-134}"
	expect "death | .cause == \"abort\" and .evidence.reason == \"$2\" and (.evidence.last_words | contains(\"$3\"))"
}

@test "glibc's checks are told apart, each with its message and its caller" {
	said double_free double_free 'free(): double free detected'
	expect 'death | through("double_free") and .confidence == "certain"'
	said corrupt_top heap_corruption 'malloc(): corrupted top size'
	expect 'death.reading | contains("may be innocent")'
	said bad_pointer heap_corruption 'free(): invalid pointer'
	said smash stack_smashing '*** stack smashing detected ***'
	said fortified buffer_overflow '*** buffer overflow detected ***'
	said assertion assertion 'too_long < 16'
}

@test "a 32-bit program's message is heard too" {
	said narrow double_free 'free(): double free detected'
}

@test "an uncaught exception has its type, and bad_alloc the refusal behind it" {
	said uncaught uncaught_exception std::runtime_error
	said bad_alloc allocation_failed std::bad_alloc
	expect 'behind_death | .cause == "oversize" and through("bad_alloc")'
}

@test "a message is found in pieces, before a long report, after much else, and on a closed descriptor" {
	said in_pieces allocation_failed 'memory allocation of 4096 bytes failed'
	said handled double_free 'double free' 1
	said chatty double_free 'double free'
	said closed double_free 'double free'
	said unfinished assertion 'too_long < 16'
}

@test "a message of an unknown form, or one that was not the last, is not kept" {
	for name in own_message moved_on; do
		recorded $name 134
		expect 'death | .cause == "abort" and .evidence.last_words == null and .evidence.reason == null'
	done
	says hunter2 "$BATS_FILE_TMPDIR/uncaught.log"
	run ! grep hunter2 "$BATS_FILE_TMPDIR/all.json"
}

@test "a program that passes on the messages of others has not died of them" {
	recorded relay 2
	expect 'findings == []'
}
