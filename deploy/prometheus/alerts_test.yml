# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a busy, healthy node raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="sluice", instance="a"}', values: 1x40}
      - {series: 'sluice_ready{instance="a"}', values: 1x40}
      - {series: 'sluice_lag_records{instance="a", group="decide.actions"}', values: 50+9x9 50+9x9 50+9x9 50+9x9}
      - {series: 'sluice_http_requests_total{instance="a", route="POST /v1/evaluate", code="200"}', values: 0+6000x40}
      - {series: 'sluice_http_requests_total{instance="a", route="POST /v1/evaluate", code="503"}', values: 0+1x40}
      - {series: 'sluice_http_requests_total{instance="a", route="/a2a/", code="502"}', values: 0+6000x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 39m, exp_samples: []}

  - name: a node that has lost its brokers and its sink
    interval: 1m
    input_series:
      - {series: 'sluice_ready{instance="a"}', values: 0x40}
      - {series: 'sluice_lag_records{instance="a", group="clickhouse.actions"}', values: 0+1x40}
      - {series: 'sluice_http_requests_total{instance="a", route="POST /v1/evaluate", code="503"}', values: 0+60x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SluiceNoNodeReady"}', value: 1}
          - {labels: '{alertname="SluiceNodeNotReady"}', value: 1}
          - {labels: '{alertname="SluiceErrors"}', value: 1}
          - {labels: '{alertname="SluiceJobStalled"}', value: 1}
