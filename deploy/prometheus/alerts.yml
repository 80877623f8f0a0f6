groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up{job="sluice"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus can't scrape {{ $labels.instance }}."
          description: "The node is down, or Prometheus's key no longer works."
      - alert: SluiceNoNodeReady
        expr: absent(sluice_ready == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node can give verdicts, so every guarded agent is refused."
          description: "Run sluice status on a node, and check the brokers."
      - alert: SluiceNodeNotReady
        expr: sluice_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} can't give verdicts."
          description: "Run sluice status on it."
      - alert: SluiceLogDamaged
        expr: sluice_log_damaged == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} found that the log is not what was written."
          description: "Treat it as tampering until shown otherwise, and run sluice verify log."
      - alert: SluiceErrors
        expr: sum(rate(sluice_http_requests_total{route=~".* /v1/.*",code=~"5.."}[5m])) / sum(rate(sluice_http_requests_total{route=~".* /v1/.*"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API requests fail."
          description: "The nodes' logs name the cause."
      - alert: SluiceOverloaded
        expr: sum by (instance, limit) (rate(sluice_http_shed_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps reaching its limit on {{ $labels.limit }}."
          description: "Add nodes or memory, or find the caller."
      - alert: SluiceSlowVerdicts
        expr: histogram_quantile(0.99, sum by (le, stream) (rate(sluice_verdict_latency_seconds_bucket{door="http"}[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The slowest 1% of verdicts on {{ $labels.stream }} take over {{ $value | humanizeDuration }}."
          description: "Check the brokers' disks and the nodes' CPU."
      - alert: SluiceJobBehind
        expr: max by (group) (sluice_lag_records) > 100000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is {{ $value | humanize }} records behind."
          description: "Add nodes with that job's role, or check what it writes to."
      - alert: SluiceJobStalled
        expr: max by (group) (sluice_lag_records > 0 and resets(sluice_lag_records[15m]) == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} has work, and its lag has not fallen for a quarter of an hour."
          description: "Check that some node has that job's role."
      - alert: SluiceJobFailing
        expr: sum by (instance, group) (rate(sluice_job_failures_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} keeps failing on {{ $labels.instance }}."
          description: "Run sluice status on it."
      - alert: SluiceSQLDown
        expr: sluice_sql_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} can't reach ClickHouse."
          description: "Verdicts go on, and the tables catch up when it is back."
      - alert: SluiceRejections
        expr: sum by (stream, code) (rate(sluice_rejections_total{code=~"malformed|unknown_schema|unknown_tenant|too_large|invalid|internal"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Inputs to {{ $labels.stream }} keep being rejected as {{ $labels.code }}."
          description: "The table rejected has each one's position and cause."
      - alert: SluiceWebhookBacklog
        expr: sum(sluice_webhook_backlog) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} webhook deliveries are waiting."
          description: "The table deliveries shows which receiver fails."
      - alert: SluiceWebhooksGivenUp
        expr: sum(increase(sluice_webhook_attempts_total{status="dead"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Webhook deliveries were given up."
          description: "Mend the receiver, and then use sluice webhooks redeliver."
      - alert: SluiceDiskLow
        expr: sluice_data_free_bytes < 2^30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left."
          description: "On the embedded broker, verdicts stop when it is full."
      - alert: SluiceMemoryNearLimit
        expr: go_gc_heap_live_bytes{job="sluice"} / go_gc_gomemlimit_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds {{ $value | humanizePercentage }} of its memory limit."
          description: "Raise the container's limit."
