# Over explain's lines for the case $c of the public corpus. Prints nothing if the first finding states what is expected.
def kinds: {oom: "oom_kill", no_killable: "oom_kill", segfault: "crash", fatal_signal: "crash", arm64_fault: "crash",
	hwpoison: "crash/hardware_error", vsyscall: "crash/vsyscall", amdgpu: "gpu_fault", xe: "gpu_fault",
	oomd: "killed/signal_sent", earlyoom: "killed/signal_sent", page_alloc: "map_failed/kernel_memory", overcommit: "map_failed/overcommit",
	nvrm_no_memory: "map_failed/gpu_memory", pids: "map_failed/pids_limit", data_ulimit: "map_failed/rlimit_data"};

# Of a process, a case states only some parts.
def part_like($expected): if ($expected | type) == "object" then (. // {}) | with_entries(select($expected[.key] != null)) else . end;

map(select(.type == "finding")) as $findings
| ($findings[0] // {}) as $finding
| ($finding.evidence // {}) + ($finding.process // {}) + {constraint: $finding.cause, error: $finding.evidence.error_code}
| if $c.kind == "segfault" then .pid = .tid | .comm = .thread else . end
| . as $got
| (kinds[$c.kind] // if $c.expect.xid == 31 then "gpu_fault" else "gpu_error" end) as $kind
| ([$c.text | scan("Killed process ([0-9]+)")] | unique | [length, 1] | max) as $events
| [($c.expect | to_entries[] | .value as $value | select(($got[.key] | part_like($value)) != $value) | "\(.key) is \($got[.key]), not \($value)"),
	(select($finding.kind != $kind and "\($finding.kind)/\($finding.cause)" != $kind) | "it is \($finding.kind)/\($finding.cause)"),
	(select(($findings | length) != $events) | "\($findings | length) findings"),
	(("pid", "comm") | select($c.expect[.] == null and $got[.] != null) | "\(.) is made up")]
| select(length > 0)
| "\($c.id): \(join("; "))"
