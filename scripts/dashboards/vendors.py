from scripts.dashboards.parts import (
    ADAPTER,
    PLAIN,
    ROOF,
    RUNTIME,
    Column,
    bars,
    choice,
    colours,
    dashboard,
    matrix,
    stat,
    table,
    variable,
)

CHOSEN = '{op=~"$op", vendor=~"$vendor"}'


def _chosen(metric: str) -> str:
    return f"(farm_case_{metric}{CHOSEN} and on ({ADAPTER}) (farm_adapter_current >= $drivers))"


def _logs(metric: str, side: str) -> str:
    """By `side`, which is a label's value, with the runtime unless that is wgpu."""
    joined = f'label_join({_chosen(metric)}, "side", " under ", "{side}", "runtime")'
    named = f'label_replace({joined}, "side", "$1", "side", "(.*) under wgpu")'
    return f"avg by (side, op, case) (ln({named}))"


def _shared(side: str) -> str:
    """The cases that every side has timed."""
    timed = _logs("duration_seconds", side)
    return f"(count by (op, case) ({timed}) == scalar(count(count by (side) ({timed}))))"


def _mean(metric: str, side: str = "$by", per: str = "side") -> str:
    """As `farm compare --by` does: over a side's adapters for each case, then over the shared cases."""
    return f"exp(avg by ({per}) ({_logs(metric, side)} and on (op, case) {_shared(side)}))"


TIME = _mean("duration_seconds")
TIMED = f"count by (side) ({_logs('duration_seconds', '$by')})"
ALL_CASES = f"count(count by (op, case) ({_chosen('measured_timestamp_seconds')}))"
SLOWDOWN = colours("green", (1.25, "yellow"), (2, "orange"), (4, "red"))

DASHBOARD = dashboard(
    "farm-vendors",
    "Vendors",
    "Who is fastest, over the cases that all sides have timed? The figures are those of `farm compare --by`.",
    [
        choice("by", "Rank by", {"vendor": "vendor", "device": "device", "driver": "driver", "back end": "backend"}),
        choice("drivers", "Drivers", {"installed": "1", "replaced too": "0"}),
        variable("op", "Operator", "farm_case_duration_seconds", many=True),
        variable("vendor", "Vendor", "farm_case_duration_seconds", many=True),
        RUNTIME,
    ],
    [
        stat(
            "Shared cases",
            "The cases that every side has timed. Only these are ranked.",
            f"count({_shared('$by')})",
            width=8,
        ),
        stat("Known cases", "The cases that any side has attempted.", ALL_CASES, width=8),
        stat(
            "Ways of timing",
            "Combinations of cache mode and timer. Above 1, the share of the roof is the fairer figure.",
            f"count(count by (cache, timer) ({_chosen('duration_seconds')}))",
            style=colours("green", (2, "orange")),
            width=8,
        ),
        bars(
            "Time against the fastest",
            "Geometric mean time over the shared cases, over the fastest side's. Shorter is better.",
            f"sort({TIME} / scalar(min({TIME})))",
            "{{side}}",
            "suffix:×",
            {**SLOWDOWN, "decimals": 2},
        ),
        bars(
            "Share of the roof",
            "How close each side comes to its own roof, as a geometric mean. Longer is better.",
            f"sort_desc({_mean('roof_ratio')})",
            "{{side}}",
            "percentunit",
            ROOF,
        ),
        table(
            "Ranking",
            "Geometric means over the shared cases. Coverage is the share of known cases that the side has timed.",
            "side",
            [
                Column("Mean time", TIME, "s"),
                Column("Share of roof", _mean("roof_ratio"), "percentunit", ROOF),
                Column(
                    "Coverage",
                    f"{TIMED} / scalar({ALL_CASES})",
                    "percentunit",
                    colours("orange", (1, "green")),
                ),
            ],
            descending=False,
        ),
        bars(
            "Best arithmetic",
            "The highest rate that any case reached on each device.",
            f"sort_desc(max by (device, runtime) ({_chosen('flops_per_second')}))",
            "{{device}} {{runtime}}",
            "flops",
            PLAIN,
        ),
        matrix(
            "Operator by device",
            "Share of the roof, as a geometric mean over the operator's cases that every device has timed.",
            _mean("roof_ratio", "device", "op, side"),
            "op",
            "side",
            "percentunit",
            ROOF,
        ),
    ],
)
