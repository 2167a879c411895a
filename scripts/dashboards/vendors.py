from scripts.dashboards.layout import dashboard
from scripts.dashboards.panels import Column, bars, matrix, stat, table
from scripts.dashboards.queries import ADAPTER, SERIES
from scripts.dashboards.styles import PLAIN, ROOF, colours
from scripts.dashboards.variables import RUNTIME, choice, variable

CHOSEN = '{op=~"$op", vendor=~"$vendor"}'


def _on_chosen_drivers(series: str) -> str:
    return f"({series} and on ({ADAPTER}) (farm_adapter_current >= $drivers))"


def _chosen(metric: str) -> str:
    return _on_chosen_drivers(f"farm_case_{metric}{CHOSEN}")


def _logs_by_side(series: str, side: str) -> str:
    """A side is named by the label `side`'s value, and by its runtime unless that is wgpu."""
    joined = f'label_join({series}, "side", " under ", "{side}", "runtime")'
    named = f'label_replace({joined}, "side", "$1", "side", "(.*) under wgpu")'
    return f"avg by (side, op, case) (ln({named}))"


def _logs(metric: str, side: str) -> str:
    return _logs_by_side(_chosen(metric), side)


def _of_whole_models(metric: str) -> str:
    whole = 'farm_model_duration_seconds{extent="whole", vendor=~"$vendor"}'
    series = _on_chosen_drivers(f"(farm_model_{metric} and on ({SERIES}) {whole})")
    return f"exp({_logs_by_side(series, '$by')})"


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
        table(
            "Models",
            "Each side's total for the models that it covers in full. Totals are no part of the ranking.",
            "op, case, side",
            [
                Column("Total", _of_whole_models("duration_seconds"), "s"),
                Column("Arithmetic", _of_whole_models("flops_per_second"), "flops"),
            ],
            descending=False,
        ),
    ],
)
