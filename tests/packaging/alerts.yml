rule_files: [../../packaging/alerts.yml]
evaluation_interval: 1m
tests:
  - name: the first death of a series
    interval: 1m
    input_series:
      - series: 'memtrace_last_death_timestamp_seconds{instance="n1",kind="oom_kill",cause="cgroup",workload="db.service"}'
        values: _x20 1190+0x30
    alert_rule_test:
      - {eval_time: 19m, alertname: MemtraceDeath}
      - eval_time: 21m
        alertname: MemtraceDeath
        exp_alerts:
          - exp_labels: {instance: n1, kind: oom_kill, cause: cgroup, workload: db.service, severity: critical}
            exp_annotations:
              summary: "db.service on n1 died: oom_kill, cgroup"
              description: "For the report, run on n1, or in its memtrace pod: memtrace show --kind oom_kill --workload 'db.service'"
      - {eval_time: 36m, alertname: MemtraceDeath}

  - name: a death's alert has its limit, and a command that is safe to paste
    interval: 1m
    input_series:
      - series: memtrace_last_death_timestamp_seconds{instance="n1",kind="crash",cause="abort",workload="a';b"}
        values: 1+0x5
      - series: memtrace_last_death_info{instance="n1",kind="crash",cause="abort",workload="a';b",limit="rlimit_as"}
        values: 1+0x5
      - series: memtrace_last_death_limit_bytes{instance="n1",kind="crash",cause="abort",workload="a';b"}
        values: 536870912+0x5
    alert_rule_test:
      - eval_time: 2m
        alertname: MemtraceDeath
        exp_alerts:
          - exp_labels: {instance: n1, kind: crash, cause: abort, workload: "a';b", severity: critical}
            exp_annotations:
              summary: "a';b on n1 died: crash, abort, at its rlimit_as limit of 512MiB"
              description: "For the report, run on n1, or in its memtrace pod: memtrace show --kind crash --workload 'a*b'"

  - name: growth pages, and a level or a single peak does not
    interval: 1m
    input_series:
      - series: 'memtrace_limit_usage_ratio{instance="n1",limit="map_count",comm="leak",workload="db.service"}'
        values: 0.5+0.02x24
      - series: 'memtrace_limit_usage_ratio{instance="n1",limit="map_count",comm="level",workload="db.service"}'
        values: 0.9+0x30
      - series: 'memtrace_limit_usage_ratio{instance="n1",limit="map_count",comm="peak",workload="db.service"}'
        values: 0.5+0x18 0.9 0.5+0x10
      - series: 'memtrace_limit_usage_ratio{instance="n1",limit="map_count",comm="started",workload="db.service"}'
        values: _x15 0.3 0.7 0.87+0x20
    alert_rule_test:
      - {eval_time: 17m, alertname: MemtraceLimitSoon}
      - {eval_time: 19m, alertname: MemtraceLimitSoon}
      - eval_time: 23m
        alertname: MemtraceLimitSoon
        exp_alerts:
          - exp_labels: {instance: n1, limit: map_count, comm: leak, workload: db.service, severity: critical}
            exp_annotations:
              summary: "leak of db.service on n1 has used 96% of its map_count limit, and is growing"

  - name: a slow leak pages well ahead
    interval: 1m
    input_series:
      - series: 'memtrace_limit_usage_ratio{instance="n1",limit="map_count",comm="slow",workload="db.service"}'
        values: 0.84+0.003x30
    alert_rule_test:
      - {eval_time: 10m, alertname: MemtraceLimitSoon}
      - eval_time: 20m
        alertname: MemtraceLimitSoon
        exp_alerts:
          - exp_labels: {instance: n1, limit: map_count, comm: slow, workload: db.service, severity: critical}
            exp_annotations:
              summary: "slow of db.service on n1 has used 90% of its map_count limit, and is growing"

  - name: little headroom for long
    interval: 1m
    input_series:
      - series: 'memtrace_limit_usage_ratio{instance="n1",limit="map_count",comm="full",workload="db.service"}'
        values: 0.97+0x30
      - series: 'memtrace_limit_usage_ratio{instance="n1",limit="map_count",comm="level",workload="db.service"}'
        values: 0.9+0x30
    alert_rule_test:
      - {eval_time: 10m, alertname: MemtraceLittleHeadroom}
      - {eval_time: 20m, alertname: MemtraceLimitSoon}
      - eval_time: 20m
        alertname: MemtraceLittleHeadroom
        exp_alerts:
          - exp_labels: {instance: n1, limit: map_count, comm: full, workload: db.service, severity: warning}
            exp_annotations:
              summary: "full of db.service on n1 stays at 97% of its map_count limit"

  - name: a hardware Xid pages once, and a program's own not at all
    interval: 1m
    input_series:
      - series: 'memtrace_xid_last_timestamp_seconds{instance="n1",pci="0000:3b:00",xid="79"}'
        values: _x5 290+0x80
      - series: 'memtrace_xid_last_timestamp_seconds{instance="n1",pci="0000:3b:00",xid="31"}'
        values: 0+60x80
      - series: 'memtrace_findings_total{instance="n1",kind="gpu_error",cause="hardware",severity="critical"}'
        values: 0+0x4 1+0x80
    alert_rule_test:
      - {eval_time: 4m, alertname: MemtraceGpuHardware}
      - eval_time: 6m
        alertname: MemtraceGpuHardware
        exp_alerts:
          - exp_labels: {instance: n1, pci: "0000:3b:00", xid: "79", severity: critical}
            exp_annotations:
              summary: "GPU 0000:3b:00 on n1 had a hardware error, Xid 79"
      - {eval_time: 6m, alertname: MemtraceGpuInterconnect}
      - {eval_time: 70m, alertname: MemtraceGpuHardware}

  - name: a fatal error of an NVSwitch
    interval: 1m
    input_series:
      - series: 'memtrace_findings_total{instance="n2",kind="gpu_error",cause="hardware",severity="critical"}'
        values: 0+0x4 1+0x10
    alert_rule_test:
      - eval_time: 6m
        alertname: MemtraceGpuInterconnect
        exp_alerts:
          - exp_labels: {instance: n2, kind: gpu_error, cause: hardware, severity: critical}
            exp_annotations:
              summary: "A GPU, NVLink or NVSwitch on n2 had a fatal error"

  - name: steady loss, and not one burst
    interval: 1m
    input_series:
      - series: 'memtrace_events_lost_total{instance="n1"}'
        values: 0+10x30
      - series: 'memtrace_events_lost_total{instance="n2"}'
        values: 0+0x15 500+0x15
    alert_rule_test:
      - eval_time: 18m
        alertname: MemtraceLostEvents
        exp_alerts:
          - exp_labels: {instance: n1, severity: warning}
            exp_annotations:
              summary: "memtrace on n1 keeps losing events, so its reports may have gaps"

  - name: a stale file
    interval: 1m
    input_series:
      - series: 'node_textfile_mtime_seconds{instance="n1",file="/t/memtrace.prom"}'
        values: 0+60x10 600+0x20
      - series: 'node_textfile_mtime_seconds{instance="n1",file="/t/apt.prom"}'
        values: 0+0x30
    alert_rule_test:
      - {eval_time: 14m, alertname: MemtraceStale}
      - eval_time: 25m
        alertname: MemtraceStale
        exp_alerts:
          - exp_labels: {instance: n1, file: /t/memtrace.prom, severity: warning}
            exp_annotations:
              summary: "memtrace on n1 has stopped writing its metrics"

  - name: a machine that fills pages once, though its biggest process changes, and one that stays level does not
    interval: 1m
    input_series:
      - series: 'memtrace_limit_usage_ratio{instance="n1",limit="machine_memory",comm="db",workload="db.service"}'
        values: 0.7+0.01x14 stale
      - series: 'memtrace_limit_usage_ratio{instance="n1",limit="machine_memory",comm="leak",workload="api.service"}'
        values: _x15 0.85+0.01x14
      - series: 'memtrace_limit_usage_ratio{instance="n2",limit="machine_memory",comm="db",workload="db.service"}'
        values: 0.3 0.9+0x30
    alert_rule_test:
      - {eval_time: 14m, alertname: MemtraceMachineMemory}
      - eval_time: 17m
        alertname: MemtraceMachineMemory
        exp_alerts:
          - exp_labels: {instance: n1, limit: machine_memory, comm: leak, workload: api.service, severity: critical}
            exp_annotations:
              summary: "n1 has used 87% of its memory; the biggest process is leak of api.service"
      - {eval_time: 28m, alertname: MemtraceLimitSoon}

  - name: thrashing
    interval: 1m
    input_series:
      - series: 'memtrace_findings_total{instance="n1",kind="thrashing",cause="memory_high",severity="warning"}'
        values: 0+0x9 1+0x30
    alert_rule_test:
      - {eval_time: 9m, alertname: MemtraceThrashing}
      - eval_time: 11m
        alertname: MemtraceThrashing
        exp_alerts:
          - exp_labels: {instance: n1, kind: thrashing, cause: memory_high, severity: warning}
            exp_annotations:
              summary: "A process on n1 is stalled for want of memory: memory_high"
              description: "For the report, run on that machine, or in its memtrace pod: memtrace show --kind thrashing"
      - {eval_time: 26m, alertname: MemtraceThrashing}
