# Filters that write a log as dmesg prints it again in each form that people bring.
# shellcheck disable=SC2034
LOG_FORMS=(kmsg syslog french japanese rfc3339 journal_short journal_iso journal_unix journal_json journal_pretty
	grep mail wrapped ticket colour crlf utf8_mark utf16 utf16_big gzip reversed no_stamps
	grep_context grep_no_stamps levels wrapped_prefix)

# restamp FORMAT: for printf, with the hour, minute and second of the uptime, and then the message.
# A record's later lines have no stamp, and are indented.
restamp() {
	awk -v format="$1" '!match($0, /^\[ *[0-9]+\.[0-9]+\] /) { print; next }
		{ s = int(substr($0, 2, RLENGTH - 3)); printf format "\n", s / 3600, s / 60 % 60, s % 60, substr($0, RLENGTH + 1) }'
}

# One line a record, with SEPARATOR for the newlines inside it.
join_records() {
	SEPARATOR=$1 awk 'NR > 1 && /^ / { sub(/^ +/, ""); printf "%s%s", ENVIRON["SEPARATOR"], $0; next }
		{ printf "%s%s", (NR > 1 ? "\n" : ""), $0 } END { print "" }'
}

as_kmsg() {
	join_records '\x0a' | sed -E 's/^\[ *([0-9]+)\.([0-9]{6})\] /4,77,\1\2,-;/'
}
as_syslog() { join_records '#012' | restamp 'Mar  3 %02d:%02d:%02d gpu-7 kernel: %s'; }
as_french() { restamp '[mer. févr. 28 %02d:%02d:%02d 2024] %s'; }
as_japanese() { restamp ' 2月 28 %02d:%02d:%02d gpu-7 kernel: %s'; }
as_rfc3339() { restamp '2024-02-28T%02d:%02d:%02d.123456+01:00 gpu-7 kernel: %s'; }
as_journal_short() { restamp 'Feb 28 %02d:%02d:%02d gpu-7 kernel: %s'; }
as_journal_iso() { restamp '2024-02-28T%02d:%02d:%02d+0100 gpu-7 kernel: %s'; }
as_journal_unix() { sed -E 's/^\[ *([0-9]+)\./[0000\1./; s/^\[0*([0-9]{5})\.([0-9]+)\]/17090\1.\2 gpu-7 kernel:/'; }

as_journal_json() {
	join_records $'\x01' | jq -Rc 'capture("^\\[ *(?<seconds>[0-9]+)\\.(?<fraction>[0-9]+)\\] (?<text>.*)")
		| {MESSAGE: (.text | gsub("\u0001"; "\n")), _TRANSPORT: "kernel", SYSLOG_FACILITY: "0", _HOSTNAME: "gpu-7",
			__REALTIME_TIMESTAMP: "\(1709078400 + (.seconds | tonumber))\(.fraction)"}'
}
as_journal_pretty() { as_journal_json | jq --tab .; }

as_grep() { as_syslog | grep -n '' | sed 's|^|/var/log/kern.log.1:|'; }
as_grep_context() { as_syslog | grep -H --label=/var/log/messages-20240303 -n -C 999 -E 'oom|Kill|Xid|fault'; }
as_grep_no_stamps() { as_no_stamps | sed 's/^/dmesg.txt:/'; }
as_levels() { as_syslog | sed 's/ kernel: / <kern.err> kernel: /'; }
as_wrapped_prefix() { as_syslog | sed 's/ kernel: / kernel:\n/'; }
as_mail() {
	printf 'On Monday, a colleague wrote:\n> > It died again:\n> >\n'
	sed 's/^/> > /'
	printf '> Any ideas?\n\nNone.\n'
}
# As a mail program wraps: at spaces only. Nobody mails the tables of an OOM report that way and expects them whole.
as_wrapped() {
	awk '!/Xid|segfault|traps:|amdgpu|Killed process/ { print; next }
		{ for (line = $0; length(line) > 76 && match(substr(line, 1, 77), /.*[^ ] [^ ]/); line = substr(line, RLENGTH))
			print substr(line, 1, RLENGTH - 2)
		print line }' | as_mail
}
as_ticket() {
	printf '## Logs\n\n```\n'
	sed 's/^/    /; s/\] /]\xc2\xa0/'
	printf '```\nThanks!'
}
as_colour() { sed -E 's/^(\[[^]]*\] )([^:]*: )?(.*)/\x1b[32m\1\x1b[0m\x1b[33m\2\x1b[0m\x1b[31m\3\x1b[0m/; s/Xid/\x1b[01;31m\x1b[K&\x1b[m\x1b[K/'; }
as_crlf() { sed 's/$/\r/'; }
as_utf8_mark() { printf '\xef\xbb\xbf' && cat; }
as_utf16() { as_crlf | iconv -f UTF-8 -t UTF-16; }
as_utf16_big() { as_utf8_mark | iconv -f UTF-8 -t UTF-16BE; }
as_gzip() { gzip; }
as_reversed() { join_records $'\x01' | tac | sed 's/\x01/\n  /g' | as_journal_short; }
as_no_stamps() { sed -E 's/^\[[^]]*\] //'; }
