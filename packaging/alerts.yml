groups:
  - name: memtrace
    rules:
      # By its time: increase() cannot see the first death of a series, or one across a restart.
      - alert: MemtraceDeath
        expr: time() - memtrace_last_death_timestamp_seconds < 900
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} died: {{ $labels.kind }}, {{ $labels.cause }}
            {{- $same := printf "{instance=%q,workload=%q,kind=%q,cause=%q}" $labels.instance $labels.workload $labels.kind $labels.cause }}
            {{- with print "memtrace_last_death_info" $same | query }}, at its {{ . | first | label "limit" }} limit{{ end }}
            {{- with print "memtrace_last_death_limit_bytes" $same | query }} of {{ . | first | value | humanize1024 }}B{{ end }}
          # A workload's name is its owner's choice, and the reader will paste this into a root shell.
          description: >-
            For the report, run on {{ $labels.instance }}, or in its memtrace pod:
            memtrace show --kind {{ $labels.kind }} --workload '{{ reReplaceAll "[^A-Za-z0-9_./@:-]+" "*" $labels.workload }}'

      # Minutes from a limit, or near it for ten minutes and bound for it within the hour.
      # Neither holds for a service that fills up as it starts and then stays level.
      - alert: MemtraceLimitSoon
        expr: >-
          memtrace_limit_usage_ratio{limit!="machine_memory"} > 0.95 and predict_linear(memtrace_limit_usage_ratio[2m], 300) > 1
          or memtrace_limit_usage_ratio{limit!="machine_memory"} > 0.85 and memtrace_limit_usage_ratio offset 10m > 0.85
          and predict_linear(memtrace_limit_usage_ratio[10m], 3600) > 1
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.comm }} of {{ $labels.workload }} on {{ $labels.instance }} has used
            {{ $value | humanizePercentage }} of its {{ $labels.limit }} limit, and is growing

      - alert: MemtraceLittleHeadroom
        expr: memtrace_limit_usage_ratio{limit!="machine_memory"} > 0.95
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.comm }} of {{ $labels.workload }} on {{ $labels.instance }} stays at
            {{ $value | humanizePercentage }} of its {{ $labels.limit }} limit

      # The machine's series bears the name of its biggest process, which can change at any time.
      - alert: MemtraceMachineMemory
        expr: >-
          memtrace_limit_usage_ratio{limit="machine_memory"} > 0.95
          or memtrace_limit_usage_ratio{limit="machine_memory"} > 0.85 and on (instance)
          predict_linear((max by (instance) (memtrace_limit_usage_ratio{limit="machine_memory"}))[10m:1m], 1800) > 1
          and on (instance) memtrace_limit_usage_ratio{limit="machine_memory"} offset 10m > 0.75
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} has used {{ $value | humanizePercentage }} of its memory; the biggest process is
            {{ $labels.comm }} of {{ $labels.workload }}

      # A process that goes on thrashing is told of every ten minutes.
      - alert: MemtraceThrashing
        expr: increase(memtrace_findings_total{kind="thrashing"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A process on {{ $labels.instance }} is stalled for want of memory: {{ $labels.cause }}"
          description: "For the report, run on that machine, or in its memtrace pod: memtrace show --kind thrashing"

      # The Xids that memtrace calls a failure of the hardware.
      - alert: MemtraceGpuHardware
        expr: time() - memtrace_xid_last_timestamp_seconds{xid=~"48|58|64|74|79|94|95|110|136|140|143|155|167|171|172|173|175"} < 3600
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.pci }} on {{ $labels.instance }} had a hardware error, Xid {{ $labels.xid }}"

      # For NVLink and NVSwitch errors the number does not say whether they are fatal.
      - alert: MemtraceGpuInterconnect
        expr: >-
          increase(memtrace_findings_total{kind="gpu_error",cause="hardware",severity="critical"}[1h]) > 0
          unless on (instance) time() - memtrace_xid_last_timestamp_seconds{xid=~"48|58|64|74|79|94|95|110|136|140|143|155|167|171|172|173|175"} < 3900
        labels: {severity: critical}
        annotations:
          summary: "A GPU, NVLink or NVSwitch on {{ $labels.instance }} had a fatal error"

      - alert: MemtraceLostEvents
        expr: rate(memtrace_events_lost_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "memtrace on {{ $labels.instance }} keeps losing events, so its reports may have gaps"

      - alert: MemtraceStale
        expr: time() - node_textfile_mtime_seconds{file=~".*memtrace.prom"} > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "memtrace on {{ $labels.instance }} has stopped writing its metrics"
