# Turns the head's port to HTTPS, for the workers and Prometheus too. To use it, put this line in .env:
#   COMPOSE_FILE=compose.yaml:compose.tls.yaml
#
# The head makes its own certificate, in the volume `tls`. If FARM_TLS_NAME is set, the folder ./tls takes that volume's
# place, and holds your certificate.pem for that name, its key.pem, and its issuer's authority.crt.
x-trust: &trust "${FARM_TLS_NAME:+./}tls:/etc/farm/tls:ro"

x-worker: &worker
  command: >-
    join https://${FARM_TLS_NAME:-${FARM_LISTEN:-127.0.0.1}}:8470 --token-file /run/farm/token ${WORKER_FLAGS:-}
  environment:
    SSL_CERT_FILE: /etc/farm/tls/authority.crt
  volumes: [*trust]

services:
  head:
    command: >-
      serve --no-adapters --listen ${FARM_LISTEN:-127.0.0.1} --port 8470 --tls
      ${FARM_TLS_NAME:+--tls-cert /var/lib/farm/tls/certificate.pem --tls-key /var/lib/farm/tls/key.pem}
    volumes:
      - "${FARM_TLS_NAME:+./}tls:/var/lib/farm/tls"
    healthcheck:
      # It sends no secret and stays on this machine, so it need not check the certificate.
      test: [CMD, python, -c, "import httpx; httpx.get('https://head:8470/healthz', trust_env=False, verify=False).raise_for_status()"]

  prometheus:
    command:
      - --config.file=/etc/prometheus/prometheus-tls.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=${PROMETHEUS_RETENTION:-1y}
      - --web.listen-address=127.0.0.1:9090
    volumes: [*trust]
    configs:
      - {source: head-target, target: /etc/farm/head.json}
    # The issuer's file has to be there when Prometheus starts.
    depends_on:
      head: {condition: service_healthy}

  worker-nvidia: *worker
  worker-nvidia-cdi: *worker
  worker-mesa: *worker

configs:
  head-target:
    content: '[{"targets": ["${FARM_TLS_NAME:-${FARM_LISTEN:-127.0.0.1}}:8470"]}]'

volumes:
  tls:
