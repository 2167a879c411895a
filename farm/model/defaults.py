"""Choices and defaults that `--help` shows. It imports nothing, so that help is instant."""

SUITES = ("all", "founding", "smoke", "edge", "stress", "model", "primary", "conformance")
# The first built-in operators. Their bench.json files are the founding suite, and never change.
FOUNDING = ("CumSum", "Equal", "ReduceMin", "Slice", "SpaceToDepth")

# Those that a machine can start itself. The first is the default.
RUNTIMES = ("wgpu", "dawn", "chromium", "firefox")
# Those that can be chosen. Only a guest has one of the last two.
ALL_RUNTIMES = (*RUNTIMES, "safari", "browser")

# As a side of `ab`: the kernels that come with the farm.
BUILT_IN = "builtin"
# The longest that an `ab` job keeps sampling for a clear verdict.
AB_BUDGET_S = 3.0
# How long `tune` searches for each case where there are too many candidates to try them all.
SEARCH_S = 20.0
# One job tries every candidate of its case.
TUNING_TIMEOUT_S = 900
