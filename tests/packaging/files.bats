#!/usr/bin/env bats
# What is installed beside the program. No root is needed.
load ../e2e/helpers

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")

options() {
	local command
	for command in '' explain list show report top doctor; do "$MEMTRACE" ${command:+"$command"} --help; done | grep -oE -- '--[a-z][a-z-]+' | sort -u
}

@test "the alert rules pass promtool's tests" {
	tools=$("$ROOT/scripts/debian-package" bookworm main amd64 prometheus)
	"$tools/usr/bin/promtool" test rules "$BATS_TEST_DIRNAME/alerts.yml"
}

@test "the alert's Xids are those that memtrace calls critical for the hardware, whatever their text" {
	for xid in {1..255}; do
		printf '[%d.0] NVRM: Xid (PCI:0000:%02x:00): %d, UNIT Nonfatal XC0\n' $((xid * 100)) "$xid" "$xid"
	done >log
	listed=$(explain_json log |
		jq -rs 'map(select(.cause == "hardware" and .severity == "critical").evidence.xid) | sort | join("|")')
	[ "$(grep -o 'xid=~"[^"]*"' "$ROOT/packaging/alerts.yml" | sort -u)" = "xid=~\"$listed\"" ]
}

@test "make install follows PREFIX and DESTDIR, and keeps settings that are there" {
	install=(make -s -C "$ROOT" install "BUILD=$BUILD" -o "$BUILD/memtrace" "DESTDIR=$PWD" PREFIX=/opt/m)
	"${install[@]}"
	opt/m/bin/memtrace --version
	says 'ExecStart=/opt/m/bin/memtrace ' opt/m/lib/systemd/system/memtrace.service
	ls opt/m/share/{man/man8/memtrace.8,bash-completion/completions/memtrace,memtrace/alerts.yml}
	echo mine >etc/default/memtrace
	"${install[@]}"
	[ "$(cat etc/default/memtrace)" = mine ]
}

@test "the man page and the completion have every option" {
	# shellcheck source=/dev/null
	. "$ROOT/packaging/completion.bash"
	COMP_WORDS=(memtrace --) COMP_CWORD=1
	_memtrace
	diff <(options) <(printf '%s\n' "${COMPREPLY[@]}" | sort)
	diff <(options) <(sed 's/\\-/-/g' "$ROOT/packaging/memtrace.8" | grep -oE -- '--[a-z][a-z-]+' | sort -u)
}
