"""The source of grafana/dashboards/. `python -m scripts.dashboards` writes the JSON."""
