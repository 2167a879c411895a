apiVersion: 1
providers:
  - name: farm
    folder: Farm
    type: file
    allowUiUpdates: false
    options:
      path: /etc/grafana/farm-dashboards
