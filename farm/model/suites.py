"""The names of the suites, apart from the models so that `farm --help` can list them at once."""

SUITES = ("all", "smoke", "edge", "stress", "primary", "conformance")
