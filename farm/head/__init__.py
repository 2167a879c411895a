"""The head: its HTTP API, its web pages and its sweeps; and the machines that join it."""
