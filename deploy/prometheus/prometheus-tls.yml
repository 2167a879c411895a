# As prometheus.yml, for a head that serves HTTPS.
global:
  scrape_interval: 60s
  scrape_timeout: 30s
  evaluation_interval: 60s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: farm
    scheme: https
    tls_config:
      ca_file: /etc/farm/tls/authority.crt
    # compose.tls.yaml writes the name or address that the certificate is for into this file.
    file_sd_configs:
      - files: [/etc/farm/head.json]
