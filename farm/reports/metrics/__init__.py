"""Prometheus metrics, read from the store so that a restart loses nothing."""
