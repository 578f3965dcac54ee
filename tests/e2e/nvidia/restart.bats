#!/usr/bin/env bats
load ../helpers
load driver

setup_file() {
	load_driver
}

@test "a restart neither repeats an Xid nor misses one that came while it was down" {
	with_xids <<-'EOF'
		xid 63 "" "Row Remapper: New row marked for remapping, reset gpu to activate."
		watch --all --state state
		xid 92 "" "High single-bit ECC error rate"
		until_true grep -q '"xid":92' out.json
		sleep 1.5
		kill -9 "$tracer"
		ends_with 137 wait "$tracer"
		mv out.json first.json
		xid 79 "" "GPU has fallen off the bus."
		watch --all --state state --textfile m.prom
		stop_watching
	EOF
	expect '[findings[].evidence.xid] == [92]' first.json
	expect '[findings[].evidence.xid] == [79]'
	[ "$(grep -c '^memtrace_xid_errors_total' m.prom)" -eq 1 ]
}
