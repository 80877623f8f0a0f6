global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: sluice
    # It holds the key from: sluice keys create --name prometheus --permissions metrics
    authorization: {credentials_file: sluice.key}
    # For one node, use static_configs: [{targets: ["127.0.0.1:7480"]}]
    dns_sd_configs:
      - names: [_http._tcp.sluice-nodes.default.svc.cluster.local]
