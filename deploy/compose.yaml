# A head, Prometheus and Grafana on one Linux machine:
#   GRAFANA_PASSWORD=... docker compose up --build --wait
# Add `--profile nvidia`, `nvidia-cdi` or `mesa` before `up` to measure this machine's cards too.
# compose.tls.yaml adds HTTPS.
#
# Ray's nodes call one another at their own addresses, which a bridge network would hide, so the services share
# the host's network. Each listens on loopback unless FARM_LISTEN or GRAFANA_LISTEN says otherwise.
name: farm

x-service: &service
  network_mode: host
  restart: unless-stopped
  init: true
  extra_hosts:
    head: ${FARM_LISTEN:-127.0.0.1}
    prometheus: 127.0.0.1

x-checks: &checks
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 90s

x-worker: &worker
  <<: *service
  command: join head:8470 --token-file /run/farm/token ${WORKER_FLAGS:-}
  shm_size: 1gb
  environment:
    # The host's own folder of card locks, so that a `farm run` outside the container takes its turn.
    FARM_LOCK_DIR: /host-tmp/farm-locks
  volumes:
    - farm:/run/farm:ro
    - /tmp:/host-tmp
  depends_on:
    head: {condition: service_healthy}

x-worker-build: &worker-build
  context: ..
  dockerfile: deploy/Dockerfile
  args:
    RUNTIMES: ${RUNTIMES:-}

services:
  head:
    <<: *service
    image: farm-head:0.1.0
    build: {context: .., dockerfile: deploy/Dockerfile, target: head}
    command: [serve, --no-adapters, --listen, "${FARM_LISTEN:-127.0.0.1}", --port, "8470"]
    shm_size: 1gb
    stop_grace_period: 1m
    environment:
      FARM_WEBHOOK: ${FARM_WEBHOOK:-}
      FARM_KEEP_SAMPLES_DAYS: ${FARM_KEEP_SAMPLES_DAYS:-}
    volumes:
      - farm:/var/lib/farm
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import httpx; httpx.get('http://head:8470/healthz', trust_env=False).raise_for_status()"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.13.4
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=${PROMETHEUS_RETENTION:-1y}
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *checks
      test: [CMD, promtool, check, ready, "--url=http://127.0.0.1:9090"]

  grafana:
    <<: *service
    image: grafana/grafana:13.2.3
    environment:
      GF_SERVER_HTTP_ADDR: ${GRAFANA_LISTEN:-127.0.0.1}
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the Grafana user admin}
      GF_USERS_ALLOW_SIGN_UP: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/farm-dashboards/fleet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      # The image carries the Prometheus plug-in, so its tag pins that too, as long as Grafana fetches no plug-ins.
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/farm-dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://${GRAFANA_LISTEN:-127.0.0.1}:3000/api/health"]
    depends_on:
      prometheus: {condition: service_healthy}

  # Under Docker's default runtime, a container may get the card without its Vulkan driver. Either of these brings both.
  worker-nvidia:
    <<: *worker
    profiles: [nvidia]
    image: farm-nvidia:0.1.0
    build: {<<: *worker-build, target: nvidia}
    runtime: nvidia

  worker-nvidia-cdi:
    <<: *worker
    profiles: [nvidia-cdi]
    image: farm-nvidia:0.1.0
    build: {<<: *worker-build, target: nvidia}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: cdi, device_ids: [nvidia.com/gpu=all], capabilities: [gpu]}

  worker-mesa:
    <<: *worker
    profiles: [mesa]
    image: farm-mesa:0.1.0
    build: {<<: *worker-build, target: mesa}
    devices: [/dev/dri]
    # The number that `stat -c %g /dev/dri/renderD128` prints on the host.
    group_add: ["${RENDER_GID:-video}"]

volumes:
  farm:
  prometheus:
  grafana:
