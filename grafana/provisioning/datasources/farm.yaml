apiVersion: 1
datasources:
  - name: Farm
    # The dashboards name their data source by this uid.
    uid: farm-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    editable: false
    jsonData:
      # Prometheus's scrape_interval.
      timeInterval: 60s
      httpMethod: POST
