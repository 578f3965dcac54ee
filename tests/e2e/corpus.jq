# Over explain's lines for the case $c of the public corpus. Prints nothing if the first finding states what is expected.
map(select(.type == "finding")) as $findings
| ($findings[0] // {}) as $finding
| ($finding.evidence // {}) + ($finding.process // {}) + {constraint: $finding.cause, error: $finding.evidence.error_code}
| if $c.kind == "segfault" then .pid = .tid | .comm = .thread else . end
| . as $got
| ({oom: "oom_kill", segfault: "crash", amdgpu: "gpu_fault"}[$c.kind] // if $c.expect.xid == 31 then "gpu_fault" else "gpu_error" end) as $kind
| ([$c.text | scan("Killed process ([0-9]+)")] | unique | [length, 1] | max) as $events
| [($c.expect | to_entries[] | select($got[.key] != .value) | "\(.key) is \($got[.key]), not \(.value)"),
	(select($finding.kind != $kind) | "the kind is \($finding.kind)"),
	(select(($findings | length) != $events) | "\($findings | length) findings"),
	(("pid", "comm") | select($c.expect[.] == null and $got[.] != null) | "\(.) is made up")]
| select(length > 0)
| "\($c.id): \(join("; "))"
