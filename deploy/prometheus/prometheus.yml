global:
  # Results change by the sweep, not by the second. Grafana's data source states the same interval.
  scrape_interval: 60s
  scrape_timeout: 30s
  evaluation_interval: 60s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: farm
    static_configs:
      - targets: ["head:8470"]
