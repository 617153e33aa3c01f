# `docker compose up` trains a model of a simulated pump, serves it, and sends it readings that
# start to drift after ten minutes. Ports are published on loopback only.
#
#   http://localhost:9090/consoles/farpoint.html    the dashboard, from Prometheus
#   http://localhost:3000                           the same in Grafana
name: farpoint

x-demo: &demo
  build: {context: ., dockerfile: deploy/Dockerfile, target: demo}
  entrypoint: [bash, -o, pipefail, -c]
  init: true

services:
  trainer:
    <<: *demo
    command:
      - sensors --rows 4000 | farpoint train - --target power_kw --out /models/pump.farpoint
    volumes: ["models:/models"]

  server:
    build: {context: ., dockerfile: deploy/Dockerfile, target: server}
    depends_on:
      trainer: {condition: service_completed_successfully}
    volumes: ["models:/models:ro"]
    ports: ["127.0.0.1:50051:50051"]
    read_only: true
    restart: unless-stopped
    stop_grace_period: 15s

  traffic:
    <<: *demo
    command:
      - >
        sensors --seed 1 --per-second 100 --drift-after 60000
        | farpoint predict pump - --server server:50051 > /dev/null
    depends_on: [server]
    restart: on-failure

  prometheus:
    image: prom/prometheus:v2.53.4
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --web.console.templates=/etc/prometheus/consoles
      - --storage.tsdb.path=/prometheus
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/farpoint.json
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    volumes: ["./deploy/grafana:/etc/grafana/provisioning:ro"]
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

volumes:
  models:
