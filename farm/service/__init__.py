"""The head's HTTP API, schedules and Prometheus exporter."""
